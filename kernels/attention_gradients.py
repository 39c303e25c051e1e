"""Additive attention, backward: one pass over the values for the softmax, one over the keys for the scores.

The tanh is computed again rather than stored, in the factored form of the forward pass.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from opinsum.kernels.attention import LARGEST_FACTORED_KEY
from opinsum.kernels.common import ceil_div, exp_twice, most_dot_rows, reciprocal, row_length


@triton.jit(do_not_specialize=["Q", "S"])
def _through_softmax(
    d_context: tl.tensor,
    d_weights: tl.tensor,
    means: tl.tensor,
    weights: tl.tensor,
    values: tl.tensor,
    lengths: tl.tensor,
    d_scores: tl.tensor,
    d_values: tl.tensor,
    Q: int,
    S: int,
    D: tl.constexpr,
    QUERIES: tl.constexpr,
    POSITIONS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """`means` [B,Q] is the mean of the weights' whole gradient, under the weights."""
    program, blocks = tl.program_id(0).to(tl.int64), tl.cdiv(S, POSITIONS)
    batch, s = program // blocks, (program % blocks * POSITIONS + tl.arange(0, POSITIONS))[:, None]
    live = s < row_length(lengths, batch, S)
    for first in range(0, Q, QUERIES):
        q = first + tl.arange(0, QUERIES)
        rows = batch * Q + q
        at, inside = rows[None, :] * S + s, live & (q[None, :] < Q)
        shares = tl.load(weights + at, inside, 0.0)
        d_shares = tl.zeros((POSITIONS, QUERIES), tl.float32)
        for chunk in range(0, D, COLUMNS):
            d = chunk + tl.arange(0, COLUMNS)[None, :]
            value_at = (batch * S + s) * D + d
            d_mixed = tl.load(d_context + rows[:, None] * D + d, (q[:, None] < Q) & (d < D), 0.0)
            v = tl.load(values + value_at, live & (d < D), 0.0).to(tl.float32)
            d_shares += tl.dot(v, tl.trans(d_mixed), input_precision="tf32x3")
            d_v = tl.dot(shares, d_mixed, input_precision="tf32x3")
            if first > 0:
                d_v += tl.load(d_values + value_at, (s < S) & (d < D), 0.0)
            tl.store(d_values + value_at, d_v, (s < S) & (d < D))
        if d_weights is not None:
            d_shares += tl.load(d_weights + at, inside, 0.0)
        d_shares -= tl.load(means + rows, q < Q, 0.0)[None, :]
        tl.store(d_scores + at, tl.where(live, shares * d_shares, 0.0), (s < S) & (q[None, :] < Q))
        tl.debug_barrier()


def attention_backward(
    d_context: Tensor,
    d_weights: Tensor | None,
    context: Tensor,
    weights: Tensor,
    values: Tensor,
    lengths: Tensor | None,
    d_scores: Tensor,
    d_values: Tensor,
) -> None:
    (batch, queries, positions), depth = weights.shape, values.shape[2]
    if not weights.numel():
        d_values.zero_()
        return
    means = (d_context * context).sum(-1)  # autocast would round a vecdot to 16 bits
    if d_weights is not None:
        means += weighted_mean(d_weights, weights)
    block = min(64, most_dot_rows(values.device))
    _through_softmax[(batch * ceil_div(positions, block),)](
        d_context, d_weights, means, weights, values, lengths, d_scores, d_values, queries, positions,
        depth, 16 if queries <= 16 else 32, block, 32, num_stages=2,
    )  # fmt: skip


def weighted_mean(d_weights: Tensor, weights: Tensor) -> Tensor:
    """A gradient where the weight is zero, such as a logarithm's infinite one in the padding, has no effect."""
    return (d_weights * weights).where(weights != 0, 0).sum(-1)


@triton.jit
def _over_queries(
    k: tl.tensor,
    w: tl.tensor,
    columns: tl.tensor,
    live: tl.tensor,
    query: tl.tensor,
    d_scores: tl.tensor,
    partials: tl.tensor,
    Q: int,
    S: int,
    A: tl.constexpr,
    FAST: tl.constexpr,
) -> tl.tensor:
    """Stores the partial gradients, and returns that of k. FAST takes a whole block of moderate keys."""
    if FAST:
        k = exp_twice(k)
    d_k, d_w = tl.zeros_like(k), tl.zeros_like(w)
    for index in range(Q):
        q = tl.load(query + index * A, columns, 0.0)
        if FAST:
            d_score, denominator = tl.load(d_scores), 1 + k * exp_twice(q)
        else:
            d_score, denominator = tl.load(d_scores, live, 0.0), 1 + exp_twice(k + q)
        squashed = 1 - 2 * reciprocal(denominator)
        weighted = d_score * squashed
        d_k += d_score * (1 - squashed * squashed)
        d_w += tl.sum(weighted, 0)[None, :]
        tl.store(partials + index * A, tl.sum(weighted * squashed, 0)[None, :] * -w, columns)
        d_scores += S
    tl.store(partials + Q * A, d_w, columns)
    return d_k * w


@triton.jit(do_not_specialize=["Q", "S"])
def _through_scores(
    d_scores: tl.tensor,
    query: tl.tensor,
    keys: tl.tensor,
    weight: tl.tensor,
    lengths: tl.tensor,
    d_keys: tl.tensor,
    partials: tl.tensor,
    Q: int,
    S: int,
    A: tl.constexpr,
    POSITIONS: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """`partials` [B,blocks,Q+1,A] gets this block's share of each query's gradient, and then of the weight's."""
    program, blocks = tl.program_id(0).to(tl.int64), tl.cdiv(S, POSITIONS)
    batch, first = program // blocks, (program % blocks).to(tl.int32) * POSITIONS
    s, count = tl.arange(0, POSITIONS)[:, None], row_length(lengths, batch, S) - first
    a = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    keys, d_keys = keys + (batch * S + first) * A, d_keys + (batch * S + first) * A
    k = tl.load(keys + s * A + a, (s < count) & (a < A), 0.0).to(tl.float32)
    w = tl.load(weight + a, a < A, 0.0)
    query, d_scores = query + batch * Q * A + a, d_scores + batch * Q * S + first + s
    partials += program * (Q + 1) * A + a
    if (count >= POSITIONS) & (tl.max(tl.abs(k)) <= LARGEST_FACTORED_KEY):
        d_k = _over_queries(k, w, a < A, s < count, query, d_scores, partials, Q, S, A, True)
    else:
        d_k = _over_queries(k, w, a < A, s < count, query, d_scores, partials, Q, S, A, False)
    tl.store(d_keys + s * A + a, d_k, (first + s < S) & (a < A))


def scores_backward(
    d_scores: Tensor,
    query: Tensor,
    keys: Tensor,
    score_weight: Tensor,
    lengths: Tensor | None,
    d_query: Tensor,
    d_keys: Tensor,
    d_score_weight: Tensor,
) -> None:
    (batch, queries, positions), width = d_scores.shape, keys.shape[2]
    blocks = ceil_div(positions, 32)
    partials = query.new_empty(batch, blocks, queries + 1, width)
    _through_scores[(batch * blocks, ceil_div(width, 128))](
        d_scores, query, keys, score_weight, lengths, d_keys, partials, queries, positions, width, 32, 128
    )
    sums = partials.sum(1)
    d_query.copy_(sums[:, :-1])
    torch.sum(sums[:, -1], 0, out=d_score_weight)
