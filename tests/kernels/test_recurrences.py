"""Both recurrences, in each kernel that a card may be given. These need nothing beyond torch, Triton and pytest."""

from collections import Counter

import pytest
import torch
from numerics import assert_close, check_decoder, check_ragged, leaf, random_ids
from torch.utils._python_dispatch import TorchDispatchMode

from opinsum import fused
from opinsum.ops import additive_attention

ON_A_CARD = pytest.mark.parametrize("card_device", ["gpu", "gpu-triton"], indirect=True)


@pytest.fixture
def teams(interpreter, monkeypatch):
    """Call it with the number of multiprocessors that the interpreter should pretend to have."""
    from together import run_teams_in_threads

    return lambda multiprocessors: run_teams_in_threads(monkeypatch, multiprocessors)


@pytest.mark.parametrize("peephole", ["full", "none"])
def test_an_interpreted_team_takes_one_group_after_another(interpreter, teams, peephole):
    teams(2)
    check_ragged(interpreter, [2, 0, 1] * 5 + [1, 3], 20, peephole=peephole)


def test_interpreted_teams_with_streamed_weights(interpreter, teams):
    teams(2)
    check_ragged(interpreter, [1, 0], 130)


def test_an_interpreted_decoder_keeps_its_teams_from_word_to_word(interpreter, teams):
    teams(2)
    check_decoder(interpreter, [130, 3], 3, 17, 5)


@pytest.mark.gpu
@ON_A_CARD
@pytest.mark.parametrize("hidden", [7, 100, 150, 256, 300])
@pytest.mark.parametrize("peephole", ["full", "none"])
def test_lstm(card_device, hidden, peephole):
    for lengths in ([200], [9, 0, 4] * 11, [3, 1] * 400):
        check_ragged(card_device, lengths, hidden, bidirectional=True, peephole=peephole)


@pytest.mark.gpu
@ON_A_CARD
@pytest.mark.parametrize(("hidden", "width"), [(150, 100), (256, 128)])
def test_decoder(card_device, hidden, width):
    for lengths in ([500], [128, 0, 77] * 11, [5, 2] * 300):
        check_decoder(card_device, lengths, 6, hidden, width)


class Launches(TorchDispatchMode):
    """Counts Triton's kernels, which do not run, and the ops of torch that write memory, inside our ops too."""

    def __init__(self, monkeypatch):
        from triton.runtime.interpreter import InterpretedFunction

        super().__init__()
        self.counts = Counter()
        monkeypatch.setattr(
            InterpretedFunction, "run", lambda kernel, *_, **__: self.counts.update([kernel.fn.__name__])
        )

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "opinsum":
            with self:
                return op._op_dk(torch._C.DispatchKey.CompositeExplicitAutograd, *args, **(kwargs or {}))
        if not op.is_view and "empty" not in op.__name__:
            self.counts[op.__name__] += 1
        return op(*args, **(kwargs or {}))


@pytest.mark.parametrize(("positions", "launches"), [(128, 6), (300, 7)])
def test_launches_a_word_when_interpreted(interpreter, monkeypatch, positions, launches):
    model, counts = fused.Seq2Seq(20, 8, 6, 5), []
    for words in (4, 14):
        batch = *random_ids([positions, 9], 20, "cpu"), *random_ids([words, 2], 20, "cpu")
        with Launches(monkeypatch) as trace:
            torch.autograd.grad(model(*batch), list(model.parameters()))
        counts.append(trace.counts)
    assert (counts[1] - counts[0]).total() == 10 * launches
    # The keys' gradient is one launch for all words, and the values' is a product outside the loop.
    assert counts[1]["_through_scores"] == 1 and not counts[1]["_through_softmax"]


def test_a_backward_pass_inside_autocast_keeps_float32(kernel_device):
    inputs = [leaf(*shape, device=kernel_device) for shape in [(2, 3, 4), (2, 5, 4), (2, 5, 6), (4,)]]
    context = additive_attention(*inputs)
    want = torch.autograd.grad(context, inputs, context, retain_graph=True)
    with torch.autocast(kernel_device.type, torch.bfloat16):
        got = torch.autograd.grad(context, inputs, context)
    for pair in zip(got, want, strict=True):
        assert_close(*pair, 1e-6)
