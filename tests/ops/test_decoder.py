import pytest
import torch
from numerics import assert_agree, leaf

from opinsum.ops import decoder


def check(device, lengths, steps, hidden, width):
    batch, positions, depth = len(lengths), max(lengths), 2 * hidden
    source = [leaf(batch, positions, size, device=device) for size in (width, depth)]
    shapes = [(width, hidden), (width,), (4 * hidden, depth), (4 * hidden, hidden), (3 * hidden, hidden)]
    weights = [leaf(*shape, device=device, scale=shape[-1] ** -0.5) for shape in shapes]

    def bound(decode):
        return lambda gates, keys, values, lengths, *weights: decode(
            gates, decoder.Memory(keys, values, lengths), decoder.DecoderWeights(*weights)
        )

    inputs = [leaf(batch, steps, 4 * hidden, device=device), *source, torch.tensor(lengths, device=device), *weights]
    assert_agree(bound(decoder.decode), bound(decoder.reference), inputs)


def test_small(recurrence_device):
    check(recurrence_device, [9, 0, 4], steps=3, hidden=7, width=5)


@pytest.mark.parametrize(
    ("batch", "positions", "hidden", "width"),
    [(1, 500, 150, 100), (32, 128, 150, 100), (7, 90, 256, 128), (50, 30, 100, 33), (600, 5, 20, 40)],
)
def test_ragged_batches(device, batch, positions, hidden, width):
    check(device, [positions, *torch.randint(positions, (batch - 1,)).tolist()], 6, hidden, width)
