import copy
import pickle

import pytest
import torch
from numerics import DEFAULT_OPTIONS, assert_close, random_ids, sharpen, twins
from torch import nn

from opinsum import eager, fused
from opinsum.ops import cpu
from opinsum.ops.lstm import Spans
from opinsum.special_ids import END

pytestmark = pytest.mark.usefixtures("no_grad")


@pytest.fixture
def no_grad():
    with torch.no_grad():
        yield


def assert_quantized(got, want, tolerance=0.02):
    assert_close(got, want, tolerance)
    assert not torch.allclose(got.double(), want.double(), rtol=5e-6, atol=2e-6), "this ran in float32"


@pytest.mark.parametrize("peephole", ["full", "diagonal", "none"])
@pytest.mark.parametrize(("size", "hidden", "batch"), [(300, 150, 1), (33, 37, 53), (128, 64, 7)])
def test_inference_in_float32_and_int8(instruction_set, peephole, size, hidden, batch):
    layer, reference = twins("PeepholeLSTM", "cpu", size, hidden, bidirectional=True, peephole=peephole)
    x, state, lengths = torch.randn(60, batch, size), torch.randn(2, 2, batch, hidden), torch.randint(61, (batch,))
    want, final = reference(x.double(), tuple(state.double()), lengths)
    for module, check in (layer, assert_close), (fused.quantize(layer), assert_quantized):
        got, got_final = module(x, tuple(state), lengths)
        check(got, want)
        check(torch.stack(got_final), torch.stack(final))


@pytest.mark.parametrize("peephole", ["full", "diagonal", "none"])
def test_cells_and_stacks_within_another_module(peephole):
    parts = fused.PeepholeLSTMCell(40, 50, peephole=peephole), fused.PeepholeLSTM(40, 50, 2, False, peephole=peephole)
    quantized, x = fused.quantize(nn.ModuleList(parts)), torch.randn(30, 40)
    for part, own in zip(parts, quantized, strict=True):
        assert_quantized(own(x)[0], part(x)[0])
        assert "int8" in repr(own) and "int8" not in repr(part)


@pytest.mark.parametrize("size", [1, 2, 5, 32, 70, 300])
def test_no_sum_overflows_when_a_state_lines_up_with_the_weights(instruction_set, size):
    """Only the candidate gate reads the state, by rows that are flat, or spiked, just as the states are."""
    signs, spikes = torch.randn(size, size).sign(), (torch.rand(size, size) < torch.rand(size, 1)).float()
    spikes[:, :2] = 1
    cell, zeros = fused.PeepholeLSTMCell(1, size, peephole="none"), torch.zeros(size, size)
    cell.bias_hh.zero_()
    cell.bias_ih.fill_(30).view(4, -1)[2] = 0
    for h in signs, spikes, -spikes, signs * spikes:
        cell.weight_hh.zero_().view(4, size, size)[2] = h / h.square().sum(1, keepdim=True)
        got, want = (module(zeros[:, :1], (h, zeros))[1].diag() for module in (fused.quantize(cell), cell))
        torch.testing.assert_close(got, want, rtol=0.02, atol=0)


@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_inputs_and_states_of_any_magnitude(instruction_set, scale):
    """Each input has a scale of its own, as raw measurements do, and one of them has no weights."""
    cell, scales = fused.PeepholeLSTMCell(70, 20, bias=False), scale * 10 ** (6 * torch.rand(70))
    x, state = torch.randn(9, 70) * scales, (torch.randn(9, 20) * scale, torch.randn(9, 20))
    cell.weight_ih.div_(scales)[:, 0] = 0
    cell.weight_hh /= scale
    assert_quantized(fused.quantize(cell)(x, state)[0], cell(x, state)[0])


@pytest.mark.parametrize("prepare", [lambda layer: layer, fused.quantize], ids=["float32", "int8"])
def test_a_span_is_the_same_bits_whatever_lies_beside_it(instruction_set, set_threads, prepare):
    layer = prepare(fused.PeepholeLSTM(70, 45, bidirectional=True))
    lengths = torch.randint(1, 20, (110,))
    starts, rows = lengths.cumsum(0) - lengths, torch.randn(int(lengths.sum()), 70)
    rows[starts[0]] *= 1e6
    rows[starts[1], 69] = torch.nan
    set_threads(3)
    together = layer.over_spans(rows, Spans(starts, lengths, True))[0].split(lengths.tolist())
    set_threads(1)
    assert together[1][0].isnan().all()
    for span in 0, 2, 50, 109:
        assert torch.equal(together[span], layer(rows.split(lengths.tolist())[span])[0])


@pytest.mark.parametrize("batch_first", [True, False])
@pytest.mark.parametrize(("batch", "steps"), [(5, 4), (0, 4), (5, 0)])
def test_inference_agrees_with_training_in_either_layout(batch_first, batch, steps):
    layer = fused.PeepholeLSTM(5, 6, 2, batch_first=batch_first, bidirectional=True)
    x, state = torch.randn(batch, steps, 10)[..., ::2], tuple(torch.randn(2, 4, batch, 6))
    x = x if batch_first else x.transpose(0, 1)
    for arguments in (), (state, torch.randint(steps + 1, (batch,), dtype=torch.int32)):
        with torch.enable_grad():
            want = layer(x, *arguments)
        torch.testing.assert_close(layer(x, *arguments), want)
    with pytest.raises(ValueError, match="h_0"):
        layer(x, (state[0][:2], state[1][:2]))


@pytest.mark.parametrize("prepare", [lambda layer: layer, fused.quantize], ids=["float32", "int8"])
def test_threads_that_share_each_step_of_a_wide_layer_give_the_same_bits(set_threads, prepare):
    layer, x = prepare(fused.PeepholeLSTM(9, 411)), torch.randn(4, 2, 9)
    results = [set_threads(threads) or layer(x, lengths=torch.tensor([4, 2]))[0] for threads in (1, 3)]
    assert torch.equal(*results)


@pytest.mark.parametrize("options", [{}, DEFAULT_OPTIONS, {"context_output": True}], ids=["paper", "default", "wide"])
def test_a_quantized_search_scores_its_sentences_as_float32_does(instruction_set, set_threads, options):
    model = sharpen(fused.Seq2Seq(1100, 40, 70, 30, **options))
    quantized, (source, lengths) = fused.quantize(model), random_ids([40, 0, 13, 29], 1100, "cpu", separators=0.1)
    bonus = torch.rand(4, 1100).masked_fill(torch.rand(4, 1100) < 0.8, -torch.inf).index_fill(1, torch.tensor(END), 0)
    set_threads(3)
    best = quantized.generate(source, lengths, 5, 2, 6, word_bonus=bonus)
    set_threads(1)
    assert bonus.gather(1, best.tokens.flatten(1).where(best.tokens.flatten(1) > 0, END)).isfinite().all()
    for rank in 0, 4:
        want = model.score(source, lengths, best.tokens[:, rank], best.lengths[:, rank])
        assert_quantized(best.scores[:, rank], want, 0.01)
    for row in 2, 3:
        alone = quantized.generate(source[row, None], lengths[row, None], 5, 2, 6, word_bonus=bonus[row])
        assert torch.equal(alone.tokens[0], best.tokens[row]) and torch.equal(alone.scores[0], best.scores[row])


def test_a_quantized_search_follows_weights_that_are_loaded_later():
    first, second = (fused.quantize(sharpen(fused.Seq2Seq(50, 8, 9, 7, **DEFAULT_OPTIONS))) for _ in range(2))
    inputs = *random_ids([9, 4], 50, "cpu"), 3, 1, 4
    first.generate(*inputs)
    first.load_state_dict(second.state_dict())
    assert torch.equal(first.generate(*inputs).scores, second.generate(*inputs).scores)


def swap_first_rows(weight):
    weight.data[:2] = weight.data[:2].flip(0)


EDITS = [
    lambda w: w.mul_(2),
    lambda w: w.data.add_(1),
    lambda w: w.data.neg_(),
    lambda w: w.data.view(-1)[-1].add_(1),
    swap_first_rows,
    lambda w: w.detach().numpy().fill(0.1),
]


def test_float32_sees_every_kind_of_update(instruction_set):
    layer, x = fused.PeepholeLSTM(5, 7, bidirectional=True), torch.randn(4, 2, 5) / 10
    for weight in layer.parameters():
        original = weight.clone()
        for edit in EDITS:
            weight.copy_(original)
            before = layer(x)[0]
            edit(weight)
            assert torch.equal(layer(x)[0], copy.deepcopy(layer)(x)[0])
            assert not torch.equal(layer(x)[0], before)
        weight.copy_(original)


def test_the_smallest_change_to_any_weight_changes_the_fingerprint(instruction_set):
    weight, seen = torch.zeros(150), set()
    for place in range(len(weight)):
        for bit in 1, -(2**31):
            changed = weight.clone()
            changed.view(torch.int32)[place] = bit
            seen.add(str(cpu.fingerprint([changed])))
    assert len(seen - {str(cpu.fingerprint([weight]))}) == 2 * len(weight)


@pytest.mark.parametrize("prepare", [fused.quantize, copy.deepcopy])
def test_a_layer_packs_once_and_again_after_loading(monkeypatch, prepare):
    packed, pack = [], cpu.Layer
    monkeypatch.setattr(cpu, "Layer", lambda *arguments, **options: packed.append(1) or pack(*arguments, **options))
    other, x = fused.PeepholeLSTM(20, 30), torch.randn(4, 2, 20)
    with torch.inference_mode(prepare is fused.quantize):  # whose copy must still count changes
        layer = prepare(fused.PeepholeLSTM(20, 30))
    with torch.inference_mode():
        assert torch.equal(layer(x)[0], layer(x)[0]) and len(packed) == 1
    layer.load_state_dict(other.state_dict())
    want = prepare(other)(x)[0]
    for same in layer, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        assert torch.equal(same(x)[0], want)


def test_a_gradient_runs_on_the_float_weights():
    layer, x = fused.PeepholeLSTM(5, 6), torch.randn(4, 2, 5, requires_grad=True)
    with torch.enable_grad():
        got, want = (torch.autograd.grad(module(x)[0].sum(), x)[0] for module in (fused.quantize(layer), layer))
    assert torch.equal(got, want) and layer.training and layer.weight_ih_l0.requires_grad


def test_bad_arguments():
    for module in nn.LSTM(2, 3), eager.PeepholeLSTM(2, 3):
        with pytest.raises(TypeError, match=r"holds no opinsum\.fused"):
            fused.quantize(module)
    with pytest.raises(ValueError, match="CPU"):
        fused.quantize(fused.PeepholeLSTM(2, 3, device="meta"))
    with pytest.raises(TypeError, match="float64"):
        fused.quantize(fused.PeepholeLSTM(2, 3).double())
    with pytest.raises(ValueError, match="input size"):
        fused.quantize(fused.PeepholeLSTM(2, 3)).over_spans(torch.zeros(4, 5), Spans.of_padded(2, 2, None, "cpu"))
