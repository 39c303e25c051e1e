"""Matrix products on tensor cores at float32 accuracy.

Each stretch of a row is scaled by a power of two and split into two halves, high + low, which hold 22 bits between
them. Three half products then give a float product; the high one alone serves TF32 and the 16-bit types. Tensor cores
truncate their sums, so the stretches are added up outside them.

The split can fuse the gradient of a softmax, and the product the statistics that a softmax or a top-k needs.
"""

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from opinsum.kernels.common import INFINITY, ceil_div, exp, half_scales, halves, most_dot_rows, multiprocessors, or_zero

STRETCH = tl.constexpr(64)
# The words that share one set of softmax statistics.
TILE = tl.constexpr(128)


class Split(NamedTuple):
    """Matrices [G,M,K] as halves [G,M,stretches*STRETCH] and scales [G,stretches,M]. `low` is None unless exact."""

    high: Tensor
    low: Tensor | None
    scales: Tensor


class SoftmaxGradient(NamedTuple):
    """Turns logits [N,V] into scale * (one_hot(targets) - exp(logits - normalisers)); each of these is [N]."""

    scale: Tensor
    targets: Tensor
    normalisers: Tensor


class TileStatistics(NamedTuple):
    """For each row and TILE columns: the maximum, the sum of exp(x - maximum), and the maximum after a bonus."""

    maxima: Tensor
    sums: Tensor
    peaks: Tensor

    @classmethod
    def empty(cls, rows: int, columns: int, device: torch.device) -> "TileStatistics":
        return cls(*(torch.empty(rows, tile_pitch(columns), dtype=torch.float32, device=device) for _ in range(3)))


def tile_pitch(columns: int) -> int:
    """Odd, so that the beams' first tiles, which hold the likeliest words, fall into different groups of a top-k."""
    return ceil_div(columns, TILE.value) | 1


@triton.jit
def _load_softmax_gradient(
    logits: tl.tensor, inside: tl.tensor, rows: tl.tensor, words: tl.tensor, N: int, V: int, gradient: tl.tuple
) -> tl.tensor:
    scale, targets, normalisers = gradient
    target = tl.load(targets + rows, rows < N, -1)
    probability = exp(tl.load(logits, inside, 0.0) - tl.load(normalisers + rows, rows < N, 0.0))
    value = tl.load(scale + rows, rows < N, 0.0) * (tl.where(words == target, 1.0, 0.0) - probability)
    return tl.where(inside & (target >= 0) & (target < V), value, 0.0)


@triton.jit(do_not_specialize=["M", "K", "batch_stride", "stride"])
def _split(
    x: tl.tensor,
    high: tl.tensor,
    low: tl.tensor,
    scales: tl.tensor,
    gradient: tl.tuple,
    M: int,
    K: int,
    batch_stride: tl.int64,
    stride: int,
    ROWS: tl.constexpr,
    TRANSPOSED: tl.constexpr,
    ALIGNED: tl.constexpr,
) -> None:
    stretches, blocks = tl.cdiv(K, STRETCH), tl.cdiv(M, ROWS)
    program = tl.program_id(0).to(tl.int64)
    stretch, block, batch = program % stretches, program // stretches % blocks, program // stretches // blocks
    m, k = block * ROWS + tl.arange(0, ROWS), stretch * STRETCH + tl.arange(0, STRETCH)
    # Rounding down to multiples changes nothing, but lets the compiler see that wide loads are safe.
    x += batch * (batch_stride // ALIGNED * ALIGNED)
    stride = stride // ALIGNED * ALIGNED
    if TRANSPOSED:
        outer, inner, OUTER, INNER = k[None, :], m[:, None], K, M // ALIGNED * ALIGNED
    else:
        outer, inner, OUTER, INNER = m[:, None], k[None, :], M, K // ALIGNED * ALIGNED
    address, inside = x + outer * stride + inner, (outer < OUTER) & (inner < INNER)
    if gradient is None:
        values = tl.load(address, inside, 0.0)
    else:
        values = _load_softmax_gradient(address, inside, outer, inner, OUTER, INNER, gradient)
    up, down = half_scales(tl.max(tl.abs(values), 1))
    high_half, low_half = halves(values * up[:, None])
    to = (batch * M + m[:, None]) * (stretches * STRETCH) + k[None, :]
    tl.store(high + to, high_half, m[:, None] < M)
    if low is not None:
        tl.store(low + to, low_half, m[:, None] < M)
    tl.store(scales + (batch * stretches + stretch) * M + m, down, m < M)


def split(x: Tensor, exact: bool, gradient: SoftmaxGradient | None = None) -> Split:
    """x [M,K] or [G,M,K]. With a gradient, x is contiguous logits or their transpose."""
    if x.stride(-1) != 1 and x.stride(-2) != 1:
        x = x.contiguous()
    batch, batch_stride = (len(x), x.stride(0)) if x.dim() == 3 else (1, 0)
    rows, depth = x.shape[-2:]
    transposed = x.stride(-1) != 1 or (x.stride(-2) == 1 and depth == 1)
    stride, inner = (x.stride(-1), rows) if transposed else (x.stride(-2), depth)
    stretches = ceil_div(depth, STRETCH.value)
    both = x.new_empty(1 + exact, batch, rows, stretches * STRETCH.value, dtype=torch.float16)
    result = Split(both[0], both[1] if exact else None, x.new_empty(batch, stretches, rows))
    aligned = 1 if (stride | batch_stride | inner) % 4 else 4
    block = 64 if transposed else 32
    grid = (batch * ceil_div(rows, block) * stretches,)
    _split[grid](x, *result, gradient and (*gradient,), rows, depth, batch_stride, stride, block, transposed, aligned)
    return result


@triton.jit(do_not_specialize=["M", "N", "K", "parts", "bonus_rows"])
def _product(
    a: tl.tensor,
    a_low: tl.tensor,
    a_scales: tl.tensor,
    b: tl.tensor,
    b_low: tl.tensor,
    b_scales: tl.tensor,
    out: tl.tensor,
    bias: tl.tensor,
    statistics: tl.tuple,
    bonus: tl.tensor,
    M: int,
    N: int,
    K: int,
    parts: int,
    bonus_rows: int,
    BM: tl.constexpr,
    BN: tl.constexpr,
    ALIGNED: tl.constexpr,
    A_WIDTH: tl.constexpr,
    A_PITCH: tl.constexpr,
) -> None:
    """`a` is halves or, without scales, floats [M,A_WIDTH]. The sum is cut into `parts`: out is [G,parts,M,N]."""
    N = N // ALIGNED * ALIGNED
    row_blocks, column_blocks, stretches = tl.cdiv(M, BM), tl.cdiv(N, BN), tl.cdiv(K, STRETCH)
    program = tl.program_id(0)
    tile, plane = program % (row_blocks * column_blocks), (program // (row_blocks * column_blocks)).to(tl.int64)
    # Neighbours share the larger operand's block, so that it is read from memory once.
    row_block = tl.where(M < N, tile % row_blocks, tile // column_blocks).to(tl.int64)
    column_block = tl.where(M < N, tile // row_blocks, tile % column_blocks).to(tl.int64)
    batch, part, share = plane // parts, (plane % parts).to(tl.int32), tl.cdiv(stretches, parts)
    m, n, k = row_block * BM + tl.arange(0, BM), column_block * BN + tl.arange(0, BN), tl.arange(0, STRETCH)
    a_rows, b_rows = tl.minimum(m, M - 1), tl.minimum(n, N - 1)
    a_at = (batch * M + a_rows[:, None]) * (stretches * STRETCH) + k[None, :]
    b_at = (batch * N + b_rows[None, :]) * (stretches * STRETCH) + k[:, None]

    total = tl.zeros((BM, BN), tl.float32)
    for stretch in range(part * share, tl.minimum((part + 1) * share, stretches)):
        offset = stretch * STRETCH
        if a_scales is None:
            floats = tl.load(a + a_rows[:, None] * A_PITCH + offset + k[None, :], offset + k[None, :] < A_WIDTH, 0.0)
            left, left_low = halves(floats)
        else:
            left = tl.load(a + a_at + offset)
            left_scale = tl.load(a_scales + (batch * stretches + stretch) * M + a_rows)
            if b_low is not None:
                left_low = tl.load(a_low + a_at + offset)
        right = tl.load(b + b_at + offset)
        right_scale = tl.load(b_scales + (batch * stretches + stretch) * N + b_rows)
        if b_low is None:
            term = tl.dot(left, right)
        else:
            term = tl.dot(left, right, tl.dot(left, tl.load(b_low + b_at + offset), tl.dot(left_low, right)))
        if a_scales is not None:
            term *= left_scale[:, None]
        total += term * right_scale[None, :]

    if bias is not None:
        total += tl.where(part == 0, tl.load(bias + b_rows), 0.0)[None, :]
    inside = (m[:, None] < M) & (n[None, :] < N)
    if statistics is not None:
        maxima, sums, peaks = statistics
        total = tl.where(n[None, :] < N, total, -INFINITY)
        maximum, at = tl.max(total, 1), m * (column_blocks | 1) + column_block
        tl.store(maxima + at, maximum, m < M)
        tl.store(sums + at, tl.sum(exp(total - or_zero(maximum)[:, None]), 1), m < M)
        if bonus is not None:
            if bonus_rows == 0:
                total += tl.load(bonus + b_rows)[None, :]
            else:
                total += tl.load(bonus + a_rows[:, None] // bonus_rows * N + n[None, :], n[None, :] < N, 0.0)
            tl.store(peaks + at, tl.max(total, 1), m < M)
    tl.store(out + (plane * M + m[:, None]) * N + n[None, :], total, inside)


def multiply(
    a: Tensor | Split,
    b: Split,
    out: Tensor,
    bias: Tensor | None = None,
    statistics: TileStatistics | None = None,
    bonus: Tensor | None = None,
) -> Tensor:
    """out = a @ b.T + bias. A bonus [1,N] or [B,N] joins after the statistics; the rows are then B equal runs.

    `a` may be floats [M,K] of order one, such as an LSTM's states: they need no scale, and so no launch of their own.
    """
    batch, columns, depth = b.high.shape
    rows = len(a) if isinstance(a, Tensor) else a.high.shape[1]
    block_m, block_n, warps, stages = _tiling(batch, rows, columns, statistics is not None, out.device)
    block_m = min(block_m, most_dot_rows(out.device))
    tiles = batch * ceil_div(rows, block_m) * ceil_div(columns, block_n)
    stretches = depth // STRETCH.value
    parts = 1 if statistics else max(1, min(multiprocessors(out.device) // max(tiles, 1), stretches // 12))
    partial = out if parts == 1 else out.new_empty(batch, parts, rows * columns)
    left, layout = ((a, None, None), (a.shape[1], a.stride(0))) if isinstance(a, Tensor) else (a, (0, 0))
    bonus_rows = 0 if bonus is None or len(bonus) == 1 else rows // len(bonus)
    aligned = 1 if columns % 2 else 2 if columns % 4 else 4
    _product[(tiles * parts,)](
        *left, *b, partial, bias, statistics and (*statistics,), bonus,
        rows, columns, depth, parts, bonus_rows,
        block_m, block_n, aligned, *layout, num_warps=warps, num_stages=stages,
    )  # fmt: skip
    if parts > 1:
        torch.sum(partial, 1, out=out.view(batch, -1))
    return out


def _tiling(batch: int, rows: int, columns: int, whole_tiles: bool, device: torch.device) -> tuple[int, int, int, int]:
    """-> rows and columns of a block, warps, stages."""
    if whole_tiles:
        return (32, TILE.value, 8, 3) if rows <= 32 else (64, TILE.value, 4, 2)
    cells = batch * rows * columns / multiprocessors(device)
    if rows <= 128 and cells < 1024:
        return 16, 32, 4, 6
    return (64, 64, 4, 3) if cells < 128 * 64 else (128, 64, 4, 2)
