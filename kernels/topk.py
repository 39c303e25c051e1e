"""Exact beam top-k in one read of the logits.

That read keeps each tile's maximum and sum of exponentials. The k best words lie in the k best tiles, so only those
are read again. A candidate is one integer that orders by score and then by lowest index, so no two are equal.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from opinsum.kernels.common import INFINITY, ceil_div, exp, or_zero
from opinsum.kernels.loss import softmax_statistics
from opinsum.kernels.product import TILE, TileStatistics, tile_pitch

NO_CANDIDATE = tl.constexpr(-(2**63) + 1)
LAST_INDEX = tl.constexpr(2**31 - 1)
GROUPS = tl.constexpr(64)


class RowScores(NamedTuple):
    """A word scores (logit - offsets[row]) + shifts[row]; tiles [rows,pitch] holds each tile's best score."""

    offsets: Tensor
    shifts: Tensor
    tiles: Tensor

    @classmethod
    def over(cls, peaks: Tensor) -> "RowScores":
        """Tile scores replace the peaks that they are made from."""
        offsets, shifts = peaks.new_empty(len(peaks)), peaks.new_empty(len(peaks))
        return cls(offsets, shifts, peaks)


@triton.jit
def _candidate(score: tl.tensor, index: tl.tensor) -> tl.tensor:
    bits = tl.where(score != score, 0x7FC00000, tl.where(score == 0, 0, score.to(tl.int32, bitcast=True)))
    return ((bits ^ ((bits >> 31) & LAST_INDEX)).to(tl.int64) << 32) | (index ^ LAST_INDEX).to(tl.int64)


@triton.jit
def score_of(candidate: tl.tensor) -> tl.tensor:
    bits = (candidate >> 32).to(tl.int32)
    return (bits ^ ((bits >> 31) & LAST_INDEX)).to(tl.float32, bitcast=True)


@triton.jit
def index_of(candidate: tl.tensor) -> tl.tensor:
    return (candidate & LAST_INDEX).to(tl.int32) ^ LAST_INDEX


@triton.jit
def _append(pool: tl.tensor, size: tl.tensor, candidates: tl.tensor, wanted: tl.tensor) -> tl.tensor:
    counts = wanted.to(tl.int32)
    by_row = tl.sum(counts, 1)
    place = (size + tl.cumsum(by_row, 0) - by_row)[:, None] + tl.cumsum(counts, 1) - 1
    tl.store(pool + place, candidates, wanted)
    return size + tl.sum(by_row)


@triton.jit
def _sort_best(pool: tl.tensor, size: tl.tensor, best: tl.tensor, k: int) -> None:
    """A candidate's place is the number of better ones. The pool is small, and counting needs no exchange."""
    tl.debug_barrier()
    for first in range(0, size, 64):
        mine = tl.load(pool + first + tl.arange(0, 64), first + tl.arange(0, 64) < size, NO_CANDIDATE)
        better = tl.zeros((64, 64), tl.int32)
        for other in range(0, size, 64):
            theirs = tl.load(pool + other + tl.arange(0, 64), other + tl.arange(0, 64) < size, NO_CANDIDATE)
            better += (theirs[:, None] > mine[None, :]).to(tl.int32)
        place = tl.sum(better, 0)
        tl.store(best + place, mine, (place < k) & (mine != NO_CANDIDATE))
    tl.debug_barrier()


@triton.jit
def _tile_candidates(tiles: tl.tensor, first: tl.tensor, W: int, V: int) -> tl.tensor:
    pitch = tl.cdiv(V, TILE) | 1
    index = first + tl.arange(0, 64)[:, None] * GROUPS + tl.arange(0, GROUPS)[None, :]
    score = tl.load(tiles + index, index < W * pitch, -INFINITY)
    return tl.where(index < W * pitch, _candidate(score, index), NO_CANDIDATE)


@triton.jit
def choose(logits: tl.tensor, scores: tl.tuple, scratch: tl.tensor, W: int, V: int, k: int) -> tl.tensor:
    """-> where this program's k best candidates lie, best first, indexed by beam * V + word."""
    batch, pitch = tl.program_id(0).to(tl.int64), tl.cdiv(V, TILE) | 1
    offsets, shifts, tiles = scores[0] + batch * W, scores[1] + batch * W, scores[2] + batch * W * pitch
    logits += batch * W * V
    best = scratch + batch * (k + tl.maximum(W * pitch, k * TILE))
    pool = best + k

    # The k-th best of the groups' best tiles is a floor that few tiles reach.
    leaders = tl.full((GROUPS,), NO_CANDIDATE, tl.int64)
    for first in range(0, W * pitch, 64 * GROUPS):
        leaders = tl.maximum(leaders, tl.max(_tile_candidates(tiles, first, W, V), 0))
    places = tl.sum((leaders[:, None] > leaders[None, :]).to(tl.int32), 0)
    floor = tl.max(tl.where(places >= k - 1, leaders, NO_CANDIDATE))
    size = 0
    for first in range(0, W * pitch, 64 * GROUPS):
        candidates = _tile_candidates(tiles, first, W, V)
        size = _append(pool, size, candidates, (candidates >= floor) & (candidates != NO_CANDIDATE))
    _sort_best(pool, size, best, k)

    listed = tl.minimum(size, k)
    floor = tl.load(best + k - 1, listed == k, NO_CANDIDATE)
    size = 0
    for first in range(0, listed, 32):
        place = first + tl.arange(0, 32)[:, None]
        tile = tl.load(best + place, place < listed, NO_CANDIDATE)
        beam, word = index_of(tile) // pitch, index_of(tile) % pitch * TILE + tl.arange(0, TILE)[None, :]
        inside, index = (place < listed) & (word < V), beam * V + word
        score = tl.load(logits + index, inside, 0.0).to(tl.float32)
        score = (score - tl.load(offsets + beam, place < listed, 0.0)) + tl.load(shifts + beam, place < listed, 0.0)
        score = tl.where(score_of(tile) == -INFINITY, -INFINITY, score)
        # Impossible words only fill what is left, lowest index first.
        wanted = (index < k) | ((score != -INFINITY) & (_candidate(score, index_of(tile)) >= floor))
        size = _append(pool, size, _candidate(score, index), inside & wanted)
    _sort_best(pool, size, best, k)
    return best


def choice_scratch(batch: int, beams: int, words: int, k: int, device: torch.device) -> Tensor:
    return torch.empty(batch, k + max(beams * tile_pitch(words), k * TILE.value), dtype=torch.int64, device=device)


@triton.jit
def score_tiles(
    peaks: tl.tensor, scores: tl.tuple, row: tl.tensor, offset: tl.tensor, shift: tl.tensor, live: tl.tensor, V: int
) -> None:
    """Writes a row's RowScores. Only the first `live` tiles may be chosen from."""
    pitch = tl.cdiv(V, TILE) | 1
    tl.store(scores[0] + row, offset)
    tl.store(scores[1] + row, shift)
    for first in range(0, pitch, 256):
        tile = first + tl.arange(0, 256)
        peak = tl.load(peaks + row * pitch + tile, tile < live, 0.0, cache_modifier=".cg")
        tl.store(
            scores[2] + row * pitch + tile, tl.where(tile < live, (peak - offset) + shift, -INFINITY), tile < pitch
        )


@triton.jit
def _read_logits(logits: tl.tensor, maxima: tl.tensor, sums: tl.tensor, V: int, TILES: tl.constexpr) -> None:
    tiles = tl.cdiv(V, TILE)
    program, blocks = tl.program_id(0).to(tl.int64), tl.cdiv(tiles, TILES)
    row, tile = program // blocks, (program % blocks).to(tl.int32) * TILES + tl.arange(0, TILES)
    word = tile[:, None] * TILE + tl.arange(0, TILE)[None, :]
    x = tl.load(logits + row * V + word, word < V, -INFINITY, eviction_policy="evict_first").to(tl.float32)
    maximum = tl.max(x, 1)
    tl.store(maxima + row * (tiles | 1) + tile, maximum, tile < tiles)
    tl.store(sums + row * (tiles | 1) + tile, tl.sum(exp(x - or_zero(maximum)[:, None]), 1), tile < tiles)


@triton.jit
def _score_rows(maxima: tl.tensor, sums: tl.tensor, beam_scores: tl.tensor, scores: tl.tuple, V: int) -> None:
    row = tl.program_id(0).to(tl.int64)
    maximum, log_total = softmax_statistics(maxima, sums, row, V)
    score_tiles(maxima, scores, row, maximum, tl.load(beam_scores + row) - log_total, tl.cdiv(V, TILE), V)


@triton.jit(do_not_specialize=["W", "k"])
def _topk(
    logits: tl.tensor,
    row_scores: tl.tuple,
    scratch: tl.tensor,
    scores: tl.tensor,
    beams: tl.tensor,
    tokens: tl.tensor,
    W: int,
    V: int,
    k: int,
) -> None:
    best = choose(logits, row_scores, scratch, W, V, k)
    for first in range(0, k, 256):
        place = first + tl.arange(0, 256)
        chosen, to = tl.load(best + place, place < k, 0), tl.program_id(0).to(tl.int64) * k + place
        index = tl.minimum(index_of(chosen), W * V - 1)
        tl.store(scores + to, score_of(chosen), place < k)
        tl.store(beams + to, index // V, place < k)
        tl.store(tokens + to, index % V, place < k)


def topk(logits: Tensor, beam_scores: Tensor, k: int, scores: Tensor, beams: Tensor, tokens: Tensor) -> None:
    batch, width, words = logits.shape
    maxima, sums, peaks = TileStatistics.empty(batch * width, words, logits.device)
    row_scores = (*RowScores.over(peaks),)
    _read_logits[(batch * width * ceil_div(words, 32 * TILE.value),)](logits, maxima, sums, words, 32)
    _score_rows[(batch * width,)](maxima, sums, beam_scores, row_scores, words, num_warps=1)
    scratch = choice_scratch(batch, width, words, k, logits.device)
    _topk[(batch,)](logits, row_scores, scratch, scores, beams, tokens, width, words, k, num_warps=16)
