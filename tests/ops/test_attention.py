from functools import partial

import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numerics import assert_agree, assert_close, leaf

from opinsum.ops import additive_attention

with_weights = partial(additive_attention, return_weights=True)


def arguments(batch, queries, positions, width, depth, device, scale=1.0):
    return [
        leaf(batch, queries, width, device=device, scale=scale),
        leaf(batch, positions, width, device=device, scale=scale),
        leaf(batch, positions, depth, device=device),
        leaf(width, device=device, scale=width**-0.5),
    ]


def test_the_reference_is_the_equation():
    query, keys, values, weight = (x.double() for x in arguments(1, 1, 3, 4, 2, "cpu"))
    scores = torch.stack([weight @ torch.tanh(key + query[0, 0]) for key in keys[0]]).exp()
    assert_close(additive_attention(query, keys, values, weight)[0, 0], scores @ values[0] / scores.sum(), 1e-12)


@pytest.mark.parametrize("sizes", [(2, 1, 7, 5, 3), (2, 2, 150, 12, 70), (2, 13, 131, 6, 9), (1, 35, 9, 130, 4)])
def test_awkward_sizes(kernel_device, sizes):
    lengths, bias = torch.tensor([sizes[2], 3][: sizes[0]]), leaf(sizes[0], sizes[2], device=kernel_device)
    assert_agree(with_weights, with_weights, [*arguments(*sizes, kernel_device), lengths, bias])


@pytest.mark.parametrize("sizes", [(4, 1, 300), (8, 20, 300), (1, 20, 2500), (1, 2, 100_000)])
def test_the_papers_sizes(device, sizes):
    assert_agree(additive_attention, additive_attention, arguments(*sizes, 100, 300, device))


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(st.integers(1, 30), st.lists(st.integers(0, 300), min_size=1, max_size=6), st.sampled_from([(3, 17), (33, 8)]))
def test_any_shape(device, queries, lengths, widths):
    inputs = arguments(len(lengths) + 1, queries, max(*lengths, 9), *widths, device)
    assert_agree(with_weights, with_weights, [*inputs, torch.tensor([9, *lengths])])


@pytest.mark.parametrize("queries", [1, 200])
def test_huge_keys_and_queries_that_cancel(kernel_device, queries):
    query, keys, values, weight = arguments(2, queries, 20, 8, 4, kernel_device)
    offset = torch.tensor([0, 0, 50, -50, 64, -64, 25, -25], device=kernel_device)
    keys.data += offset
    query.data -= offset
    query.data[0, 0, 0] = 1e4
    assert_agree(with_weights, with_weights, [query, keys, values, weight], tolerance=5e-5)


def test_empty_and_fully_masked_sources_give_zeros(kernel_device):
    inputs = arguments(3, 4, 140, 8, 4, kernel_device)
    bias = torch.zeros(3, 140, device=kernel_device)
    bias[1], bias[2, :135] = -torch.inf, -torch.inf
    context, weights = with_weights(*inputs, torch.tensor([0, 140, 140]), bias)
    gradients = torch.autograd.grad(context.sum() + weights.square().sum(), inputs)
    for tensor in (context, weights, *gradients[:3]):
        assert not tensor[:2].any() and tensor[2].any() and tensor.isfinite().all()
    assert not weights[2, :, :135].any()


@pytest.mark.parametrize("sizes", [(0, 2, 3), (2, 0, 3), (2, 2, 0)])
def test_empty_tensors(kernel_device, sizes):
    inputs = arguments(*sizes, 8, 4, kernel_device)
    assert_agree(with_weights, with_weights, inputs)


def test_nan_in_the_padding_has_no_effect(kernel_device):
    query, keys, values, weight = arguments(2, 12, 140, 8, 4, kernel_device)
    bias = leaf(2, 140, device=kernel_device)
    for padded in (keys, values, bias):
        padded.data[1, 5:] = torch.nan
    assert_agree(with_weights, with_weights, [query, keys, values, weight, torch.tensor([140, 5]), bias])


def test_strided_inputs_and_expanded_gradients(kernel_device):
    def strided(query, keys, values, weight):
        return additive_attention(query.transpose(0, 1), keys[:, ::2], values.expand(3, -1, -1), weight[::2]).sum()

    shapes = [(2, 3, 8), (3, 10, 8), (1, 5, 4), (16,)]
    assert_agree(strided, strided, [leaf(*shape, device=kernel_device) for shape in shapes])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_16_bit_inputs(device, dtype):
    inputs = [x.detach().to(dtype).requires_grad_() for x in arguments(16, 20, 200, 100, 300, device)]
    assert additive_attention(*inputs).dtype == dtype
    assert_agree(with_weights, with_weights, inputs, tolerance=2e-2)


def test_gradcheck():
    inputs = [x.detach().double().requires_grad_() for x in arguments(2, 2, 3, 3, 2, "cpu")]
    assert torch.autograd.gradcheck(lambda *xs: with_weights(*xs, torch.tensor([3, 1])), inputs)


@pytest.mark.parametrize(
    ("position", "replacement", "error", "message"),
    [
        (1, torch.zeros(2, 5, 9), ValueError, r"keys must have shape \[B=2, S=5, A=8\]"),
        (2, torch.zeros(2, 5), ValueError, "values must have shape"),
        (2, torch.zeros(2, 5, 4).double(), TypeError, "values has dtype torch.float64"),
        (0, torch.zeros(2, 3, 8).long(), TypeError, "floating-point"),
        (3, torch.zeros(8, device="meta"), ValueError, "on device meta"),
        (4, torch.tensor([6, 1]), ValueError, "between 0 and 5, but holds 6"),
        (4, torch.tensor([-1, 1]), ValueError, "holds -1"),
        (4, torch.ones(2), TypeError, "int64"),
    ],
)
def test_bad_arguments(position, replacement, error, message):
    inputs = [*arguments(2, 3, 5, 8, 4, "cpu"), None]
    inputs[position] = replacement
    with pytest.raises(error, match=message):
        additive_attention(*inputs)
