import pytest
import torch
from numerics import check_decoder


def test_small(recurrence_device):
    check_decoder(recurrence_device, [9, 0, 4], steps=3, hidden=7, width=5)


@pytest.mark.parametrize(
    ("batch", "positions", "hidden", "width"),
    [(1, 500, 150, 100), (32, 128, 150, 100), (7, 90, 256, 128), (50, 30, 100, 33), (600, 5, 20, 40)],
)
def test_ragged_batches(device, batch, positions, hidden, width):
    check_decoder(device, [positions, *torch.randint(positions, (batch - 1,)).tolist()], 6, hidden, width)
