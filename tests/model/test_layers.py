import numpy as np
import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numerics import assert_agree, assert_close, assert_twins_agree, check_ragged, leaf, twins
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence

from opinsum import eager, fused


def test_the_cell_is_equation_5():
    cell, (x, h, c) = eager.PeepholeLSTMCell(3, 3).double(), torch.randn(3, 3).double()
    i, f, g, o = (cell.weight_ih @ x + cell.bias_ih + cell.weight_hh @ h + cell.bias_hh).chunk(4)
    peep_i, peep_f, peep_o = cell.weight_ch.chunk(3)
    new_c = (f + peep_f @ c).sigmoid() * c + (i + peep_i @ c).sigmoid() * g.tanh()
    new_h = (o + peep_o @ new_c).sigmoid() * new_c.tanh()
    assert_close(torch.stack(cell(x, (h, c))), torch.stack([new_h, new_c]), 1e-12)


@pytest.mark.parametrize("peephole", ["full", "diagonal", "none"])
def test_ragged_in_both_directions(recurrence_device, peephole):
    check_ragged(recurrence_device, [3, 0, 1], 7, bidirectional=True, peephole=peephole)


def test_more_sequences_and_units_than_one_block_holds(recurrence_device):
    check_ragged(recurrence_device, [2, 1] * 9, 70)


@pytest.mark.parametrize("hidden", [1, 64, 100, 129, 161, 256, 257, 600])
def test_any_hidden_size(device, hidden):
    check_ragged(device, [9, 4, 9, 1, 6], hidden, bidirectional=True)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=12)
@given(st.lists(st.integers(0, 12), max_size=300), st.integers(1, 70), st.integers(1, 2), st.booleans())
def test_any_shape(device, lengths, hidden, layers, bidirectional):
    check_ragged(device, [3, *lengths], hidden, num_layers=layers, bidirectional=bidirectional)


@pytest.mark.parametrize("sizes", [(1, 128), (32, 128), (250, 12), (2, 400)])
def test_the_papers_sizes(device, sizes):
    pair = twins("PeepholeLSTM", device, 300, 150, batch_first=True, bidirectional=True)
    assert_twins_agree(*pair, leaf(*sizes, 300, device=device))


@pytest.mark.parametrize("scale", [1e-20, 1e15])
def test_gradients_of_any_magnitude(device, scale):
    layer, reference = twins("PeepholeLSTM", device, 5, 150)
    x = leaf(20, 3, 5, device=device)
    got, want = (torch.autograd.grad(m(x.to(m.bias_ih_l0))[0].sum() * scale, x)[0] for m in (layer, reference))
    assert_close(got / scale, want / scale)


@pytest.mark.parametrize("steps", [2, 9])
def test_gradients_accumulate_over_calls(device, steps):
    layer, x = fused.PeepholeLSTM(5, 7, bidirectional=True).to(device), leaf(steps, 1, 5, device=device)
    once = torch.autograd.grad(layer(x)[0].sum(), list(layer.parameters()))
    for _ in range(2):
        layer(x)[0].sum().backward()
    for (name, parameter), gradient in zip(layer.named_parameters(), once, strict=True):
        assert_close(parameter.grad, 2 * gradient, name=name)


def test_cell(recurrence_device):
    inputs = [leaf(3, size, device=recurrence_device) for size in (5, 9, 9)]
    assert_twins_agree(*twins("PeepholeLSTMCell", recurrence_device, 5, 9), *inputs, call=lambda m, x, *hx: m(x, hx))


@pytest.mark.parametrize(
    "options", [{}, {"num_layers": 2, "bidirectional": True, "batch_first": True}, {"bias": False}]
)
@pytest.mark.parametrize("form", ["padded", "packed", "unbatched"])
def test_agrees_with_torch_without_peepholes(device, options, form):
    layer, rival = fused.PeepholeLSTM(5, 6, **options, peephole="none").to(device), nn.LSTM(5, 6, **options).to(device)
    layer.load_state_dict(rival.state_dict())
    layers, batch = layer.num_layers * (1 + layer.bidirectional), () if form == "unbatched" else (4,)

    def bound(module):
        def run(x, h, c):
            x = pack_padded_sequence(x, [2, 4, 2, 3], module.batch_first, False) if form == "packed" else x
            output, state = module(x, (h, c))
            return output.data if form == "packed" else output, state

        return run

    inputs = [leaf(4, *batch, 5, device=device), *(leaf(layers, *batch, 6, device=device) for _ in "hc")]
    assert_agree(bound(layer), bound(rival.double()), inputs, layer.parameters(), rival.parameters())


def test_the_cell_agrees_with_torch_without_peepholes(device):
    cell, rival = fused.PeepholeLSTMCell(5, 6, peephole="none").to(device), nn.LSTMCell(5, 6).to(device)
    cell.load_state_dict(rival.state_dict())
    assert_twins_agree(cell, rival.double(), leaf(5, device=device))


def test_agrees_with_onnxruntime_with_diagonal_peepholes(device):
    onnx, runtime = pytest.importorskip("onnx"), pytest.importorskip("onnxruntime")
    layer, x = fused.PeepholeLSTM(5, 6, bidirectional=True, peephole="diagonal"), torch.randn(7, 3, 5)
    lengths = torch.tensor([7, 2, 4], dtype=torch.int32)

    def reordered(name, order):  # ONNX orders the gates i, o, f, g
        both = [getattr(layer, f"{name}_l0{suffix}").detach().chunk(len(order)) for suffix in ("", "_reverse")]
        return np.stack([torch.cat([gates[index] for index in order]) for gates in both])

    w, r, *biases = (reordered(name, [0, 3, 1, 2]) for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"))
    feed = {
        "X": x.numpy(),
        "W": w,
        "R": r,
        "B": np.hstack(biases),
        "L": lengths.numpy(),
        "P": reordered("weight_ch", [0, 2, 1]),
    }
    helper = onnx.helper
    node = helper.make_node("LSTM", [*"XWRBL", "", "", "P"], [*"YHC"], hidden_size=6, direction="bidirectional")
    inputs = [
        helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in feed.items()
    ]
    outputs = [helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in "YHC"]
    graph = helper.make_graph([node], "lstm", inputs, outputs)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)
    y, h, c = map(torch.from_numpy, runtime.InferenceSession(model.SerializeToString()).run(None, feed))

    output, state = layer.to(device)(x.to(device), lengths=lengths)
    assert_close(output, y.transpose(1, 2).flatten(2))
    assert_close(torch.stack(state), torch.stack([h, c]))


def test_a_short_row_ignores_its_neighbour_and_nan_padding(recurrence_device):
    layer = fused.PeepholeLSTM(5, 6, batch_first=True, bidirectional=True).to(recurrence_device)
    x = torch.randn(2, 5, 5, device=recurrence_device)
    x[0, 2:] = torch.nan
    together, (h, _) = layer(x, lengths=torch.tensor([2, 5]))
    alone, (h_alone, _) = layer(x[:1, :2])
    assert_close(together[:1, :2], alone, 1e-6)
    assert_close(h[:, :1], h_alone, 1e-6)
    assert not together[0, 2:].any()
    assert all(gradient.isfinite().all() for gradient in torch.autograd.grad(together.sum(), layer.parameters()))


@pytest.mark.parametrize("pick", [lambda out: out[0].sum(), lambda out: out[1][0].sum(), lambda out: out[1][1].mT])
def test_backward_from_one_output_and_strided_inputs(device, pick):
    pair = twins("PeepholeLSTM", device, 5, 6, bidirectional=True)
    assert_twins_agree(*pair, leaf(10, 3, 4, device=device), call=lambda m, x: pick(m(x.permute(2, 1, 0)[..., ::2])))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_autocast_and_16_bit_weights(device, dtype):
    def under_autocast(layer, x):
        with torch.autocast(device.type, dtype):
            return layer(x)

    layer, reference = twins("PeepholeLSTM", device, 300, 150, bidirectional=True)
    x = leaf(30, 40, 300, device=device)
    assert under_autocast(layer, x)[0].dtype == dtype
    assert_twins_agree(layer, reference, x, call=under_autocast, tolerance=2e-2)
    assert_twins_agree(layer.to(dtype), reference, x.detach().to(dtype).requires_grad_(), tolerance=2e-2)


def test_an_empty_batch(device):
    output, (h, _) = fused.PeepholeLSTM(5, 6).to(device)(torch.zeros(4, 0, 5, device=device))
    assert output.shape == (4, 0, 6) and h.shape == (1, 0, 6)


def test_gradcheck():
    layer, x = fused.PeepholeLSTM(2, 3, bidirectional=True).double(), torch.randn(3, 2, 2).double().requires_grad_()
    assert torch.autograd.gradcheck(lambda x: layer(x, lengths=torch.tensor([3, 1]))[0], [x])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fused.PeepholeLSTM(5, 6, proj_size=2), ValueError, "proj_size"),
        (lambda: fused.PeepholeLSTM(5, 6, peephole="half"), ValueError, "peephole must be"),
        (lambda: fused.PeepholeLSTM(5, 6)(torch.zeros(2, 3, 4)), ValueError, "input_size=5"),
        (lambda: fused.PeepholeLSTM(5, 6)(torch.zeros(2, 3, 5).double()), TypeError, "dtype"),
        (lambda: fused.PeepholeLSTM(5, 6)(torch.zeros(2, 3, 5), [torch.zeros(1, 2, 6)] * 2), ValueError, "h_0"),
        (lambda: fused.PeepholeLSTM(5, 6)(torch.zeros(2, 1, 5), lengths=torch.tensor([3])), ValueError, "holds 3"),
        (lambda: fused.PeepholeLSTMCell(5, 6)(torch.zeros(2, 3, 5)), ValueError, "input must have shape"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()
