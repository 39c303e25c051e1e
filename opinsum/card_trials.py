"""The child process of a card's check: runs one kernel against its reference, and prints the result.

    python -m opinsum.card_trials DEVICE OP KERNEL ASSUMED_RESULTS

An op runs its reference on float64, so the same call gives both sides. The sizes are those of the paper's model and
the bundled one, with others that reach each form of a kernel. Inputs are drawn on the CPU, alike on every card.
"""

import copy
import dataclasses
import faulthandler
import json
import logging
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opinsum import eager, fused
from opinsum.ops import additive_attention, beam_topk, card, decoder, linear, loss, lstm
from opinsum.ops.adagrad import adagrad
from opinsum.ops.card.check import SECONDS_A_TRIAL
from opinsum.ops.card.verdict import CUDA, KERNELS, REPLAY, WIDEST_CUDA, Result, Verdict
from opinsum.special_ids import FIRST_WORD, SEG
from opinsum.training.step import TrainStep

REPEATS = 3  # a race may be lost only now and then; and a graph is run, recorded and then replayed
FLOAT32, ROUNDED = 5e-5, 2e-2
DEFAULT_OPTIONS: dict[str, Any] = dict.fromkeys(("separate_units", "copy", "tied_output", "share_embeddings"), True)


class Case(NamedTuple):
    """`work` maps the inputs to tensors. With `gradients`, those of the floating-point inputs are compared too."""

    work: Callable[..., Sequence[Tensor]]
    inputs: Sequence[Any]
    tolerance: float = FLOAT32
    gradients: bool = True


def _weights(*shape: int) -> Tensor:
    return torch.randn(shape) * shape[-1] ** -0.5


def _lengths(batch: int, longest: int) -> Tensor:
    return torch.cat([torch.tensor([longest, 0]), torch.randint(longest + 1, (batch - 2,))])


def _lstm(batch: int, steps: int, hidden: int, peepholes: bool = True, exact: bool = True) -> Case:
    def work(gates: Tensor, hh: Tensor, ch: Tensor | None, h: Tensor, c: Tensor, lengths: Tensor) -> list[Tensor]:
        spans = lstm.Spans.of_padded(batch, steps, lengths, gates.device)
        output, state = lstm.lstm(gates, lstm.Recurrent(hh, ch), spans, (h, c), exact)
        return [output, *(state or ())]

    weights = _weights(2, 4 * hidden, hidden), _weights(2, 3 * hidden, hidden) if peepholes else None
    inputs = torch.randn(batch * steps, 2, 4 * hidden), *weights, *torch.randn(2, 2, batch, hidden)
    return Case(work, [*inputs, _lengths(batch, steps)], FLOAT32 if exact else ROUNDED)


def _lstm_cases(kernel: str) -> Iterator[Case]:
    yield from (_lstm(300, 12, 150), _lstm(3, 40, 40), _lstm(19, 5, 100, exact=False))
    yield _lstm(19, 5, WIDEST_CUDA, peepholes=False)
    yield _lstm(19, 5, WIDEST_CUDA if kernel == CUDA else 300)


def _decoder(batch: int, positions: int, words: int, hidden: int, width: int) -> Case:
    def work(gates: Tensor, *rest: Tensor) -> tuple[Tensor, Tensor]:
        return decoder.decode(gates, decoder.Memory(*rest[:3]), decoder.DecoderWeights(*rest[3:]))

    source = torch.randn(batch, positions, width), torch.randn(batch, positions, 2 * hidden), _lengths(batch, positions)
    shapes = [(width, hidden), (width,), (4 * hidden, 2 * hidden), (4 * hidden, hidden), (3 * hidden, hidden)]
    return Case(work, [torch.randn(batch, words, 4 * hidden), *source, *(_weights(*shape) for shape in shapes)])


def _decoder_cases(kernel: str) -> Iterator[Case]:
    yield from (_decoder(19, 90, 4, 150, 100), _decoder(3, 300, 4, 192, 96))
    if kernel == CUDA:  # its smaller clusters
        yield from (_decoder(19, 20, 3, 40, 24), _decoder(19, 20, 3, 100, 64))


def _attention_cases(kernel: str) -> Iterator[Case]:
    for batch, queries, positions in [(3, 1, 4200), (12, 20, 300)]:
        shapes = [(batch, queries, 100), (batch, positions, 100), (batch, positions, 300)]
        inputs = [*map(torch.randn, shapes), _weights(100), _lengths(batch, positions), torch.randn(batch, positions)]
        yield Case(partial(additive_attention, return_weights=True), inputs)


def _linear(rows: int, exact: bool = True) -> Case:
    def work(inputs: Tensor, weight: Tensor, bias: Tensor) -> list[Tensor]:
        with torch.autocast(inputs.device.type, torch.float16, enabled=not exact):
            return [linear.linear(inputs, weight, bias)]

    return Case(work, [torch.randn(rows, 300), _weights(1200, 300), torch.randn(1200)], FLOAT32 if exact else ROUNDED)


def _loss_cases(kernel: str) -> Iterator[Case]:
    targets = torch.randint(loss.IGNORED, 9000, (130,)).index_fill(0, torch.tensor(7), loss.IGNORED)
    inputs = [torch.randn(130, 192), _weights(9000, 192), torch.randn(9000), targets]
    yield Case(lambda *inputs: [loss.target_log_probs(*inputs)], inputs)


def _topk_cases(kernel: str) -> Iterator[Case]:
    yield Case(partial(beam_topk, k=20), [torch.randn(3, 20, 20_000), torch.randn(3, 20)], gradients=False)


def _adagrad_cases(kernel: str) -> Iterator[Case]:
    def work(table: Tensor, matrix: Tensor, ids: Tensor, rows: Tensor, grad: Tensor) -> list[Tensor]:
        parameters, squares = [table.clone(), matrix.clone()], [torch.ones_like(table), torch.ones_like(matrix)]
        if table.dtype == torch.float64:
            grads = [torch.zeros_like(table).index_add_(0, ids, rows), grad]
            squares = [1 + grad**2 for grad in grads]
            parameters = [p - g / s.sqrt() for p, g, s in zip(parameters, grads, squares, strict=True)]
        else:
            sparse = torch.sparse_coo_tensor(ids[None], rows, table.shape, check_invariants=False)
            adagrad(parameters, [sparse, grad], squares, table.new_ones(()))
        return parameters + squares

    ids = torch.randint(FIRST_WORD, 20, (700,))
    inputs = [torch.randn(40, 300), torch.randn(7, 500), ids, torch.randn(700, 300), torch.randn(7, 500)]
    yield Case(work, inputs, gradients=False)


class _FusedSearch(eager.Seq2Seq):
    """Only the search is on kernels, so that no other can fail its trial."""

    ops = dataclasses.replace(
        eager.Seq2Seq.ops, beam_decoder=fused.Seq2Seq.ops.beam_decoder, word_chooser=fused.Seq2Seq.ops.word_chooser
    )


def _model_and_source(kind: Any, batch: int, *sizes: int, **options: Any) -> list[Any]:
    model = kind(*sizes, **options)
    with torch.no_grad():  # fresh weights make all words about equally likely, and rounding would choose among them
        for parameter in model.parameters():
            parameter.mul_(3)
        model.output_bias.normal_()
    source = torch.randint(FIRST_WORD, sizes[0], (batch, 140))
    return [model, source.masked_fill(torch.rand(source.shape) < 0.1, SEG), torch.randint(100, 141, (batch,))]


def _search(model: Any, source: Tensor, lengths: Tensor) -> list[Tensor]:
    once = torch.arange(len(model.output_bias), device=source.device) % 2 == 1
    found = model.generate(source, lengths, 20, 2, 9, no_repeat_ngram=2, use_once=once)
    return [found.tokens[:, 0], found.scores[:, :5]]


def _search_cases(kernel: str) -> Iterator[Case]:
    yield Case(_search, _model_and_source(_FusedSearch, 1, 2000, 300, 150, 100), gradients=False)
    yield Case(_search, _model_and_source(_FusedSearch, 8, 2000, 192, 192, 96, **DEFAULT_OPTIONS), gradients=False)


def _replay_cases(kernel: str) -> Iterator[Case]:
    def searches(model: Any, source: Tensor, lengths: Tensor) -> list[Tensor]:
        return [part for turn in range(REPEATS) for part in _search(model, source.roll(turn, 0), lengths)]

    def steps(model: Any, source: Tensor, lengths: Tensor) -> list[Tensor]:
        step, words = TrainStep(copy.deepcopy(model), learning_rate=1e-3), torch.full_like(lengths, 4)
        return [step(source, lengths, source[:, turn % 2 :][:, :4], words) for turn in range(2 * REPEATS)]

    inputs = _model_and_source(fused.Seq2Seq, 8, 2000, 192, 192, 96, **DEFAULT_OPTIONS)
    yield from (Case(searches, inputs, gradients=False), Case(steps, inputs, 1e-3, gradients=False))


CASES: dict[str, Callable[[str], Any]] = {
    "lstm": _lstm_cases,
    "decoder": _decoder_cases,
    "search": _search_cases,
    "attention": _attention_cases,
    "linear": lambda kernel: [_linear(1000), _linear(1000, exact=False)],
    "loss": _loss_cases,
    "beam_topk": _topk_cases,
    "adagrad": _adagrad_cases,
    REPLAY: _replay_cases,
}
# Forward and backward, at the sizes of a training step; the product is large enough to hide the host's time.
RACES = {
    "lstm": partial(_lstm, 32, 256, 150),
    "decoder": partial(_decoder, 32, 128, 26, 150, 100),
    "linear": partial(_linear, 32_768),
}


def _runner(case: Case, device: torch.device, dtype: torch.dtype) -> Callable[[], list[Tensor]]:
    def placed(x: Any) -> Any:
        if isinstance(x, torch.nn.Module):
            return copy.deepcopy(x).to(device, dtype)
        if isinstance(x, Tensor) and x.is_floating_point():
            return x.to(device, dtype, copy=True).requires_grad_(case.gradients)
        return x if x is None else x.to(device)

    inputs = [placed(x) for x in case.inputs]
    leaves = [x for x in inputs if isinstance(x, Tensor) and x.requires_grad]

    def run() -> list[Tensor]:
        outputs = list(case.work(*inputs))
        if leaves:
            outputs += torch.autograd.grad(outputs, leaves, [(5 * output.detach()).cos() for output in outputs])
        return [output.detach() for output in outputs]

    return run


def _soil_free_memory(device: torch.device) -> None:
    """The allocator hands the same blocks out again, where an earlier right answer could hide a missing write."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
        blocks = [torch.full((size,), torch.nan, device=device) for size in [2**24, *[2**17] * 32]]
        del blocks


def mistake(case: Case, device: torch.device) -> str | None:
    want, run = _runner(case, device, torch.float64)(), _runner(case, device, torch.float32)
    for _ in range(REPEATS):
        _soil_free_memory(device)
        for got, right in zip(run(), want, strict=True):
            error = float((got.double() - right).norm() / right.double().norm().clamp_min(1e-30))
            if not error <= (case.tolerance if right.is_floating_point() else 0):
                return f"was wrong by {error:.0e} of the result"
    return None


def best_time(case: Case, device: torch.device) -> float:
    """The least of many, since other trials may be using the card."""
    run, times = _runner(case, device, torch.float32), []
    for _ in range(30):
        start = time.perf_counter()
        run()
        torch.cuda.synchronize(device)
        times.append(time.perf_counter() - start)
    return min(times)


class _Raise(logging.Handler):
    """A failed recording only logs a line and runs plainly, which must not count as a pass."""

    def emit(self, record: logging.LogRecord) -> None:
        raise sys.exception() or RuntimeError(record.getMessage())


def run_trial(device: torch.device, op: str, kernel: str) -> Result:
    torch.manual_seed(0)
    try:
        for case in CASES[op](kernel):
            if failure := mistake(case, device):
                return Result(op, kernel, failure)
        competes = device.type == "cuda" and len(KERNELS.get(op, ())) > 1
        return Result(op, kernel, seconds=best_time(RACES[op](), device) if competes else None)
    except Exception as error:
        first_line = str(error).strip().partition("\n")[0][:200]
        is_short_of_memory = any(sign in str(error) for sign in ("out of memory", "ALLOC_FAILED", "No space left"))
        return Result(op, kernel, f"raised {type(error).__name__}: {first_line}", lasting=not is_short_of_memory)


def main(device_name: str, op: str, kernel: str, assumed: str) -> None:
    faulthandler.dump_traceback_later(
        2 * SECONDS_A_TRIAL, exit=True
    )  # in case the parent is no longer there to stop it
    logging.getLogger("opinsum.ops.graphs").addHandler(_Raise())
    torch.set_num_threads(1)
    device = torch.device(device_name)
    if device.type == "cuda":
        torch.cuda.set_device(device)
    torch.zeros(1, device=device)  # a card that is full or busy ends the process here, with no result
    card.assume(device, Verdict(Result(*fields) for fields in json.loads(assumed)))
    print(json.dumps(run_trial(device, op, kernel)), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
