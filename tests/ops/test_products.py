import pytest
import torch
import torch.nn.functional as F
from numerics import assert_agree, assert_close, leaf

from opinsum.ops import dispatch, linear, loss


@pytest.fixture
def never_cublas(kernel_device, monkeypatch):
    if dispatch.BACKENDS[kernel_device.type] == "opinsum.ops.gpu":
        monkeypatch.setattr("opinsum.ops.gpu.products.SMALL_PRODUCT", 1)
    return kernel_device


@pytest.mark.parametrize("sizes", [(1, 1, 1), (5, 70, 3), (131, 33, 66), (70, 12, 132), (0, 4, 4)])
def test_linear_at_awkward_sizes(never_cublas, sizes):
    rows, depth, columns = sizes
    inputs = [leaf(*shape, device=never_cublas) for shape in [(rows, depth), (columns, depth), (columns,)]]
    assert_agree(linear.linear, F.linear, inputs, tolerance=1e-6)


def test_long_sums_keep_float32_accuracy(device):
    inputs = [leaf(*shape, device=device) for shape in [(20_000, 300), (600, 300)]]
    inputs[0].data.abs_()  # sums that only grow show a truncating accumulator
    assert_agree(linear.linear, F.linear, inputs, tolerance=2e-6)


def test_rows_of_any_magnitude(never_cublas):
    scales = torch.logspace(-25, 25, 70)[:, None]
    rows, weight = (torch.randn(70, 40) * scales).to(never_cublas), torch.randn(9, 40).to(never_cublas)
    assert_close(linear.linear(rows, weight).cpu() / scales, (rows.double() @ weight.double().T).cpu() / scales, 1e-6)


def test_batches_of_strided_matrices(never_cublas):
    a, b = leaf(90, 2, 20, device=never_cublas), leaf(90, 2, 30, device=never_cublas)

    def operands(a, b):
        return a.permute(1, 2, 0)[:, 3:], b.transpose(0, 1)[..., 1:12]

    assert_agree(lambda *x: linear.multiply(*operands(*x), True), lambda *x: torch.bmm(*operands(*x)), [a, b])


def loss_arguments(rows, width, words, device):
    targets = torch.randint(words, (rows,)).masked_fill(torch.rand(rows) < 0.3, loss.IGNORED).to(device)
    return [
        leaf(rows, width, device=device),
        leaf(words, width, device=device, scale=0.3),
        leaf(words, device=device),
        targets,
    ]


@pytest.mark.parametrize("sizes", [(3, 5, 7), (70, 66, 301)])
def test_loss_at_awkward_sizes(kernel_device, sizes):
    assert_agree(loss.target_log_probs, loss.reference, loss_arguments(*sizes, kernel_device))


def test_loss_at_the_papers_sizes(device):
    assert_agree(loss.target_log_probs, loss.reference, loss_arguments(200, 150, 20_000, device))


def test_a_target_outside_the_vocabulary_is_ignored(kernel_device):
    *inputs, targets = loss_arguments(4, 5, 7, kernel_device)
    log_probs = loss.target_log_probs(*inputs, targets.new_tensor([2, 7, 2**40, -9]))
    assert log_probs[0] < 0 and not log_probs[1:].any()
    assert not torch.autograd.grad(log_probs.sum(), inputs[0])[0][1:].any()
