"""What is particular to the CPU kernels: instruction sets, threads, memory and the search's estimates."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from numerics import DEFAULT_OPTIONS, assert_agree, assert_close, assert_twins_agree, leaf, random_ids, sharpen, twins

from opinsum import fused, ops
from opinsum.ops import cpu, linear, loss, lstm, search, topk
from opinsum.special_ids import PAD, START

WILD = torch.tensor([-(2**63), -1, 3, 2**31, 2**63 - 1])


def batch(vocab_size):
    return *random_ids([40, 0, 13, 1, 29], vocab_size, "cpu", separators=0.1), *random_ids([5, 2, 0, 7, 1], 60, "cpu")


def test_an_unknown_instruction_set_is_refused():
    with pytest.raises(ValueError, match=cpu.instruction_sets()[0]):
        cpu.use_instruction_set("mmx")


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("sizes", [(1, 1, 1), (7, 65, 33), (100, 333, 401), (1024, 17, 5), (3, 4, 0), (0, 3, 4)])
def test_products_in_every_layout(instruction_set, sizes, exact):
    def layouts(x):
        return x, x.T.contiguous().T, x.repeat_interleave(2, 1)[:, ::2]

    rows, columns, depth = sizes
    a, b = torch.randn(rows, depth), torch.randn(depth, columns)
    for left in layouts(a):
        for right in layouts(b):
            assert_close(linear.multiply(left, right, exact), a.double() @ b.double(), 2e-6 if exact else 2e-2)


@pytest.mark.parametrize("peephole", ["full", "diagonal", "none"])
def test_lstm(instruction_set, peephole):
    layers = twins("PeepholeLSTM", "cpu", 5, 37, batch_first=True, bidirectional=True, peephole=peephole)
    lengths = torch.randint(10, (53,))
    assert_twins_agree(*layers, leaf(53, 9, 5, device="cpu"), call=lambda layer, x: layer(x, lengths=lengths))


@pytest.mark.parametrize("scale", [1, 1.9, 8, 60])
def test_attention_below_and_beyond_the_range_of_its_exponentials(instruction_set, scale):
    def run(*inputs):
        return ops.additive_attention(*inputs, torch.tensor([600, 0, 257]), return_weights=True)

    query, keys = leaf(3, 7, 19, device="cpu", scale=scale), leaf(3, 600, 19, device="cpu", scale=scale)
    assert_agree(run, run, [query, keys, leaf(3, 600, 21, device="cpu"), leaf(19, device="cpu", scale=0.3)])


def test_topk_with_ties_and_impossible_rows(instruction_set):
    logits = torch.randn(3, 1, 1003).mul(2).round().repeat(1, 4, 1)
    logits[1, 0] = logits[2, :, 3:] = -torch.inf
    got, want = (run(logits, torch.zeros(3, 4), 20) for run in (ops.beam_topk, topk.reference))
    torch.testing.assert_close(got, want)


@pytest.mark.parametrize("options", [{}, DEFAULT_OPTIONS], ids=["paper", "default"])
def test_training_and_search(instruction_set, options):
    model, reference = (sharpen(model) for model in twins("Seq2Seq", "cpu", 1100, 21, 19, 11, **options))
    inputs = batch(60)
    assert_twins_agree(model, reference, *inputs)
    got, want = (m.generate(*inputs[:2], 6, 2, 6, no_repeat_ngram=2) for m in (model, reference))
    assert torch.equal(got.tokens, want.tokens)
    assert_close(got.scores, want.scores)


@pytest.mark.parametrize("scale", [1, 1000])
def test_words_closer_than_the_estimates_error_are_told_apart(instruction_set, scale):
    features = torch.rand(1, 1, 150) * 2 - 1
    weight = torch.randn(2000, 150) * 0.3 * scale
    # The bias cancels each word's logit, and leaves them a random order in steps far below the estimates' error.
    bias = (torch.randperm(2000) * 2e-5 * scale - weight.double() @ features[0, 0].double()).float()
    beams = search.Beams(torch.full((1, 1, 1), START), torch.zeros(1, 1), torch.zeros(1, 1, dtype=torch.int64))
    rules = search.Rules(torch.zeros(1, 2000), 0, 5, 0, None)
    chosen = cpu.WordChooser(weight, bias, torch.full((1, 1), PAD), rules, 20, True).extend(beams, features, None)
    want = F.linear(features.double(), weight.double(), bias.double()).log_softmax(-1)[0].topk(20)
    assert torch.equal(chosen.tokens[..., 1], want.indices)
    assert_close(chosen.scores, want.values, 2e-5 + 3e-7 * scale)  # float32 itself rounds large logits


def test_results_are_the_same_bits_in_any_batch_and_on_any_threads(set_threads):
    model = sharpen(fused.Seq2Seq(1100, 40, 70, 30))
    source, lengths, *_ = batch(1100)
    set_threads(3)
    together = model.generate(source, lengths, max_length=4)
    set_threads(1)
    alone = model.generate(source[2:3, :13], lengths[2:3], max_length=4)
    assert torch.equal(alone.tokens[0], together.tokens[2])
    assert torch.equal(alone.scores[0], together.scores[2])


def test_python_threads_may_call_at_once():
    model, inputs = sharpen(fused.Seq2Seq(1100, 40, 70, 30)), batch(1100)

    def work(_):
        gradients = torch.autograd.grad(model(*inputs), list(model.parameters()))
        return *gradients, *model.generate(*inputs[:2], max_length=3)

    want = work(None)
    with ThreadPoolExecutor(3) as pool:
        for got in pool.map(work, range(6)):
            torch.testing.assert_close(got, want)


def test_wild_lengths_and_starts_are_clamped():
    gates, weights = torch.randn(6, 2, 12), lstm.Recurrent(torch.randn(2, 12, 3), torch.randn(2, 9, 3))
    for start in WILD:
        for length in WILD:
            first = start.clamp(0, 6)
            tame = lstm.Spans(first[None], length.clamp(0, 6 - first)[None])
            got, want = (lstm.lstm(gates, weights, s, None)[0] for s in (lstm.Spans(start[None], length[None]), tame))
            assert torch.equal(got, want)
    inputs = torch.randn(5, 2, 3), torch.randn(5, 4, 3), torch.randn(5, 4, 3), torch.randn(3)
    got, want = (ops.attention.attend(*inputs, lengths, None) for lengths in (WILD, WILD.clamp(0, 4)))
    torch.testing.assert_close(got, want)


def test_a_kernel_refuses_a_tensor_that_it_would_misread():
    logits, scores = torch.randn(1, 2, 3), torch.zeros(1, 2)
    with pytest.raises(TypeError, match="float32"):
        torch.ops.opinsum.topk(logits.half(), scores, 1)


def test_the_callers_denormals_survive():
    linear.multiply(torch.randn(3, 3), torch.randn(3, 3), True)
    assert (torch.tensor(1e-38) / 4).item() > 0


def test_saved_logits_are_recycled_only_once_free(monkeypatch):
    monkeypatch.setattr("opinsum.ops.cpu.memory.SMALLEST_KEPT", 0)
    arguments = torch.randn(4, 5), torch.randn(9, 5), torch.randn(9), torch.arange(4), True
    first, second = (torch.ops.opinsum.loss_forward(*arguments)[2][1:] for _ in range(2))
    address = first.data_ptr()
    assert second.data_ptr() != address
    del first
    log_probs, _, third = torch.ops.opinsum.loss_forward(*arguments)
    assert third[1:].data_ptr() == address
    assert_close(log_probs, loss.reference(*arguments[:4]))


def test_adagrad_rows(instruction_set):
    parameter, squares, grads = torch.randn(9, 21), torch.rand(9, 21), torch.randn(8, 21)
    ids = torch.tensor([7, 2, 7, 8, 7, PAD, -1, 9])
    dense = torch.zeros(9, 21).index_add_(0, ids[:5], grads[:5])
    want = parameter - 0.1 * dense / (squares + dense**2).sqrt(), squares + dense**2
    cpu.adagrad_rows(parameter, squares, ids, grads, 0.1, 1e-10, PAD)
    torch.testing.assert_close((parameter, squares), want)
