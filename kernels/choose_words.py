"""The second half of a search step, after the output projection: copying, bans, ended beams, top-k and the new beams.

Copying and bans change few words, so they patch those logits and their tiles' peaks in place.
"""

import triton
import triton.language as tl
from torch import Tensor

from opinsum import special_ids
from opinsum.kernels.common import INFINITY, exp
from opinsum.kernels.loss import softmax_statistics
from opinsum.kernels.product import TILE
from opinsum.kernels.topk import choose, index_of, score_of, score_tiles

PAD, END = tl.constexpr(special_ids.PAD), tl.constexpr(special_ids.END)


def sort_source(source: Tensor) -> tuple[Tensor, Tensor]:
    """Equal words become neighbours, so that their attention is summed in a fixed order."""
    return tuple(source.int().sort(dim=1, stable=True))  # type: ignore[return-value]


@triton.jit
def _sum_runs(word: tl.tensor, total: tl.tensor, next_word: tl.tensor, next_total: tl.tensor) -> tl.tuple:
    return next_word, tl.where(word == next_word, total + next_total, next_total)


@triton.jit
def _log_add_exp(a: tl.tensor, b: tl.tensor) -> tl.tensor:
    larger = tl.maximum(a, b)
    return tl.where(larger == -INFINITY, larger, larger + tl.log(1 + exp(tl.minimum(a, b) - larger)))


@triton.jit
def _add_copies(
    logits: tl.tensor,
    peaks: tl.tensor,
    bonus: tl.tensor,
    words: tl.tensor,
    order: tl.tensor,
    attention: tl.tensor,
    log_odds: tl.tensor,
    S: int,
    V: int,
) -> None:
    """Raises each source word's logit so that it holds its copy probability too."""
    open_word, open_total = -1, 0.0
    for first in range(0, S, 512):
        s = first + tl.arange(0, 512)
        word, following = tl.load(words + s, s < S, -1), tl.load(words + s + 1, s + 1 < S, -1)
        share = tl.load(attention + tl.load(order + s, s < S, 0), s < S, 0.0)
        ends_run = (s < S) & (word != following) & (word >= 0) & (word < V)
        logit, extra = tl.load(logits + word, ends_run, 0.0), tl.load(bonus + word, ends_run, 0.0)
        _, total = tl.associative_scan((word, share), 0, _sum_runs)
        total += tl.where(word == open_word, open_total, 0.0)
        raised = tl.maximum(logit, _log_add_exp(logit, tl.log(total) + log_odds + extra))
        tl.store(logits + word, raised, ends_run)
        tl.atomic_max(peaks + word // TILE, raised, ends_run, sem="relaxed")
        open_word, open_total = tl.max(word), tl.sum(tl.where(s == first + 511, total, 0.0))
    tl.debug_barrier()


@triton.jit
def _ban(
    logits: tl.tensor,
    peaks: tl.tensor,
    said: tl.tensor,
    use_once: tl.tensor,
    length: tl.tensor,
    too_short: tl.tensor,
    n: tl.tensor,
    V: int,
) -> None:
    """Bans words that were said before, where the rules say so, and END as one more such word."""
    repeats_matter = (n > 0) | (use_once is not None)
    for first in range(tl.where(repeats_matter, 0, length), length + too_short.to(tl.int32), 32):
        t = first + tl.arange(0, 32)
        word = tl.load(said + t, t < length, END).to(tl.int32)
        banned = (t >= tl.where(n > 0, n - 1, length)) & (t < length)
        for back in range(1, tl.where(length >= n, n, 0)):
            banned &= tl.load(said + t - back, banned, -1) == tl.load(said + length - back)
        if use_once is not None:
            banned |= tl.load(use_once + word, t < length, 0) != 0
        banned |= t == tl.where(too_short, length, -1)
        tl.store(logits + word, -INFINITY, banned)
        tl.debug_barrier()
        neighbours = (word // TILE * TILE)[:, None] + tl.arange(0, TILE)[None, :]
        rest = tl.load(logits + neighbours, banned[:, None] & (neighbours < V), -INFINITY, cache_modifier=".cg")
        tl.store(peaks + word // TILE, tl.max(rest, 1), banned)
        tl.debug_barrier()


@triton.jit(do_not_specialize=["W", "S", "length", "min_length", "max_length", "ngram", "bonus_stride"])
def apply_rules(
    logits: tl.tensor,
    statistics: tl.tuple,
    row_scores: tl.tuple,
    tokens: tl.tensor,
    beam_scores: tl.tensor,
    bonus: tl.tensor,
    use_once: tl.tensor,
    copying: tl.tuple,
    W: int,
    V: int,
    S: int,
    length: int,
    min_length: int,
    max_length: int,
    ngram: int,
    bonus_stride: int,
) -> None:
    """One program a beam. `copying` is the gate, the attention, and the sorted source with its order."""
    row, tiles = tl.program_id(0).to(tl.int64), tl.cdiv(V, TILE)
    maxima, sums, peaks = statistics
    logits, own_peaks, tokens = logits + row * V, peaks + row * (tiles | 1), tokens + row * (length + 1)
    last, shift = tl.load(tokens + length), tl.load(beam_scores + row)
    offset, log_total = softmax_statistics(maxima, sums, row, V)
    ended = (last == END) | (last == PAD)
    if ended:
        offset = 0.0
    else:
        shift -= log_total
        if copying is not None:
            gates, attention, words, order = copying
            gate, source = tl.load(gates + row), row // W
            shift -= _log_add_exp(tl.zeros_like(gate), -gate)
            log_odds = offset + log_total - gate
            bonus += source * bonus_stride
            _add_copies(
                logits, own_peaks, bonus, words + source * S, order + source * S, attention + row * S, log_odds, S, V
            )
        _ban(logits, own_peaks, tokens + 1, use_once, length, length < min_length, ngram, V)

    if ended | (length >= max_length):  # one continuation is left, and it lies in the first tile
        word = tl.arange(0, TILE)
        only = tl.where(ended, 0.0, tl.load(logits + END, cache_modifier=".cg"))
        tl.debug_barrier()
        tl.store(logits + word, tl.where(word == tl.where(ended, PAD, END), only, -INFINITY), word < V)
        tl.store(own_peaks, only)
        tl.debug_barrier()
        tiles = 1
    score_tiles(peaks, row_scores, row, offset, shift, tiles, V)


@triton.jit(do_not_specialize=["W", "k", "held"])
def extend_beams(
    logits: tl.tensor,
    row_scores: tl.tuple,
    scratch: tl.tensor,
    history: tl.tensor,
    tokens: tl.tensor,
    scores: tl.tensor,
    parents: tl.tensor,
    W: int,
    V: int,
    k: int,
    held: int,
) -> None:
    """One program a source: history [B,W,held] -> tokens [B,k,held+1]."""
    batch = tl.program_id(0).to(tl.int64)
    best = choose(logits, row_scores, scratch, W, V, k)
    for first in range(0, k, 32):
        place = first + tl.arange(0, 32)[:, None]
        chosen, row = tl.load(best + place, place < k, 0), batch * k + place
        index, score = tl.minimum(index_of(chosen), W * V - 1), score_of(chosen)
        tl.store(scores + row, score, place < k)
        tl.store(parents + row, index // V, place < k)
        tl.store(tokens + row * (held + 1) + held, tl.where(score == -INFINITY, PAD, index % V), place < k)
        for start in range(0, held, 64):
            t = start + tl.arange(0, 64)[None, :]
            inside = (place < k) & (t < held)
            tl.store(
                tokens + row * (held + 1) + t, tl.load(history + (batch * W + index // V) * held + t, inside), inside
            )
