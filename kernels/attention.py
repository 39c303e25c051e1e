"""Additive attention, forward: scores, softmax and context in one pass over the keys and values.

A program takes one stretch of a source, so that a single long source fills the card; a second kernel merges the
stretches' softmaxes. With one query the pass is bound by memory. With many it is bound by the tanh, and
tanh(k + q) = 1 - 2 / (1 + exp(2k) exp(2q)) takes the exponentials out of the inner loop.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from opinsum.kernels.common import (
    INFINITY,
    ceil_div,
    exp,
    exp_twice,
    multiprocessors,
    or_zero,
    power_of_two,
    reciprocal,
    row_length,
)

STRETCH = tl.constexpr(128)
# Up to this key the factored tanh is right for any query: one whose exponential overflows saturates the tanh anyway.
LARGEST_FACTORED_KEY = tl.constexpr(30.0)
QUERY_GROUP = 10


@triton.jit
def _direct_scores(
    query: tl.tensor, keys: tl.tensor, weight: tl.tensor, scores: tl.tensor, count: tl.tensor, A: tl.constexpr
) -> None:
    """One query's scores."""
    for first in range(0, tl.minimum(count, STRETCH), 64):
        s = first + tl.arange(0, 64)[:, None]
        terms = tl.zeros((64, 32), tl.float32)
        for chunk in tl.static_range(0, A, 32):
            a = chunk + tl.arange(0, 32)[None, :]
            k = tl.load(keys + s * A + a, (s < count) & (a < A), 0.0).to(tl.float32)
            q, w = tl.load(query + a, a < A, 0.0), tl.load(weight + a, a < A, 0.0)
            terms += w * (1 - 2 * reciprocal(1 + exp_twice(k + q)))
        tl.store(scores + s, tl.sum(terms, 1)[:, None], s < count)


@triton.jit
def _factored_scores(
    exp_queries: tl.tensor,
    keys: tl.tensor,
    weight: tl.tensor,
    scores: tl.tensor,
    count: tl.tensor,
    queries: tl.tensor,
    S: tl.int64,
    A: tl.constexpr,
    PITCH: tl.constexpr,
    GROUP: tl.constexpr,
) -> tl.tensor:
    """A thread keeps one position and a sum for every query, so nothing crosses lanes. -> the largest key."""
    s = tl.arange(0, STRETCH)
    totals = (tl.zeros((STRETCH,), tl.float32),) * GROUP
    largest = tl.zeros((STRETCH, 4), tl.float32)
    upcoming = tl.load(keys + s[:, None] * A + tl.arange(0, 4), (s[:, None] < count) & (tl.arange(0, 4) < A), 0.0)
    for chunk in range(0, A, 4):
        a = tl.multiple_of(chunk, 4) + tl.arange(0, 4)[None, :]
        k = upcoming.to(tl.float32)
        upcoming = tl.load(keys + s[:, None] * A + a + 4, (s[:, None] < count) & (a + 4 < A), 0.0)
        largest = tl.maximum(largest, tl.abs(k))
        exp_key, w = exp_twice(k), tl.load(weight + a, a < A, 0.0)
        updated = totals[:0]
        for q in tl.static_range(GROUP):
            squashed = 0.5 - reciprocal(1 + exp_key * tl.load(exp_queries + q * PITCH + a))
            updated = updated + (totals[q] + tl.sum(w * squashed, 1),)  # noqa: RUF005 (Triton has no unpacking)
        totals = updated
    for q in tl.static_range(GROUP):
        tl.store(scores + q * S + s, 2 * totals[q], s < tl.where(q < queries, count, 0))
    return tl.max(largest)


@triton.jit(do_not_specialize=["weights", "Q", "S"])
def _attend(
    query: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    weight: tl.tensor,
    lengths: tl.tensor,
    bias: tl.tensor,
    weights: tl.tensor,
    context: tl.tensor,
    scratch: tl.tensor,
    Q: int,
    S: int,
    A: tl.constexpr,
    D: tl.constexpr,
    CONTEXT_PITCH: tl.constexpr,
    GROUP: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """With several stretches, `context` is [B,Q,stretches,D+4], a stretch's maximum and sum following its context."""
    stretches, groups = tl.cdiv(S, STRETCH), tl.cdiv(Q, GROUP)
    program = tl.program_id(0).to(tl.int64)
    group, stretch, batch = program % groups, program // groups % stretches, program // groups // stretches
    row, queries = batch * Q + group * GROUP, tl.minimum(Q - group * GROUP, GROUP).to(tl.int32)
    first = (stretch * STRETCH).to(tl.int32)
    count = row_length(lengths, batch, S) - first
    query, weights = query + row * A, weights + row * S + first
    keys, values = keys + (batch * S + first) * A, values + (batch * S + first) * D
    pitch = tl.cast(S, tl.int64)
    ROWS: tl.constexpr = 1 if GROUP == 1 else 16
    q, s = tl.arange(0, ROWS)[:, None], tl.arange(0, STRETCH)[None, :]

    if count > 0:
        direct = tl.full((), GROUP == 1, tl.int1)
        if GROUP > 1:
            PITCH: tl.constexpr = (A + 127) // 128 * 128
            scratch += program * GROUP * PITCH
            for chunk in range(0, A, 128):
                a = chunk + tl.arange(0, 128)[None, :]
                exp_query = exp_twice(tl.load(query + q * A + a, (q < queries) & (a < A), 0.0))
                tl.store(scratch + q * PITCH + a, exp_query, q < GROUP)
            tl.debug_barrier()
            largest = _factored_scores(scratch, keys, weight, weights, count, queries, pitch, A, PITCH, GROUP)
            direct = largest > LARGEST_FACTORED_KEY
        if direct:
            for one in range(queries):
                _direct_scores(query + one * A, keys, weight, weights + one * pitch, count, A)
    tl.debug_barrier()

    at = weights + q * pitch + s
    scores = tl.load(at, (q < queries) & (s < count), -INFINITY)
    if bias is not None:
        scores += tl.load(bias + batch * S + first + s, s < count, 0.0)
    maximum = tl.max(scores, 1)[:, None]
    shares = exp(scores - or_zero(maximum))
    total = tl.sum(shares, 1)[:, None]
    shares *= tl.where(total == 0, 0.0, reciprocal(total))
    tl.debug_barrier()
    tl.store(at, shares, (q < queries) & (first + s < S))
    context += ((row + q) * stretches + stretch) * CONTEXT_PITCH
    if stretches > 1:
        tl.store(context + D, maximum, q < queries)
        tl.store(context + D + 1, total, q < queries)
    tl.debug_barrier()

    for chunk in range(0, D, COLUMNS):
        d = chunk + tl.arange(0, COLUMNS)[None, :]
        if GROUP == 1:
            mixed = tl.zeros((1, COLUMNS), tl.float32)
            for some in range(0, tl.minimum(count, STRETCH), 32):
                r = some + tl.arange(0, 32)[:, None]
                v = tl.load(values + r * D + d, (r < count) & (d < D), 0.0).to(tl.float32)
                mixed += tl.sum(tl.load(weights + r, r < count, 0.0) * v, 0)[None, :]
        else:
            r = tl.arange(0, STRETCH)[:, None]
            v = tl.load(values + r * D + d, (r < count) & (d < D), 0.0).to(tl.float32)
            mixed = tl.dot(shares, v, input_precision="tf32x3")
        tl.store(context + d, mixed, (q < queries) & (d < D))


@triton.jit(do_not_specialize=["weights", "S"])
def _merge(
    partials: tl.tensor,
    weights: tl.tensor,
    context: tl.tensor,
    S: int,
    D: tl.constexpr,
    CONTEXT_PITCH: tl.constexpr,
    COLUMNS: tl.constexpr,
    BLOCK: tl.constexpr,
) -> None:
    """Weighs each stretch by its share of the whole softmax. A row's programs divide its columns and its weights."""
    row, part, parts = tl.program_id(0).to(tl.int64), tl.program_id(1), tl.num_programs(1)
    stretches = tl.cdiv(S, STRETCH)
    partials += row * stretches * (D + 4)
    d = part * COLUMNS + tl.arange(0, COLUMNS)
    maximum, total, mixed = tl.full((), -INFINITY, tl.float32), 0.0, tl.zeros((COLUMNS,), tl.float32)
    for first in range(0, stretches, BLOCK):
        stretch = first + tl.arange(0, BLOCK)
        at, inside = partials + stretch.to(tl.int64) * (D + 4), stretch < stretches
        maxima, totals = tl.load(at + D, inside, -INFINITY), tl.load(at + D + 1, inside, 0.0)
        contexts = tl.load(at[:, None] + d[None, :], inside[:, None] & (d[None, :] < D), 0.0)
        grown = tl.maximum(maximum, tl.max(maxima))
        shrink, shares = exp(maximum - or_zero(grown)), totals * exp(maxima - or_zero(grown))
        maximum, total, mixed = (
            grown,
            total * shrink + tl.sum(shares),
            mixed * shrink + tl.sum(shares[:, None] * contexts, 0),
        )
    normaliser = tl.where(total == 0, 0.0, 1 / total)
    tl.store(context + row * CONTEXT_PITCH + d, mixed * normaliser, d < D)

    for first in range(part * 16, stretches, parts * 16):
        some = first + tl.arange(0, 16)[:, None]
        statistics, s = partials + some.to(tl.int64) * (D + 4) + D, some * STRETCH + tl.arange(0, STRETCH)[None, :]
        share = exp(tl.load(statistics, some < stretches, -INFINITY) - or_zero(maximum))
        share *= tl.load(statistics + 1, some < stretches, 0.0) * normaliser
        tl.store(weights + row * S + s, tl.load(weights + row * S + s, s < S) * share, s < S)


def attention_forward(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    score_weight: Tensor,
    lengths: Tensor | None,
    bias: Tensor | None,
    context: Tensor,
    weights: Tensor,
) -> None:
    """`context` may be a slice of a wider array's columns."""
    (batch, queries, width), (_, positions, depth) = query.shape, values.shape
    stretches = ceil_div(positions, STRETCH.value)
    if not weights.numel():
        context.zero_()
        return
    # Until the card is full, a program for each query finishes soonest.
    alone = queries <= 2 or batch * queries * stretches <= 2 * multiprocessors(query.device)
    group, columns = (1, min(512, power_of_two(depth))) if alone else (QUERY_GROUP, 64)
    programs = batch * stretches * ceil_div(queries, group)
    scratch = None if alone else query.new_empty(programs, group, ceil_div(width, 128) * 128)
    pitch = context.stride(1)
    partials = (
        context
        if stretches == 1
        else torch.empty(batch, queries, stretches, depth + 4, dtype=context.dtype, device=context.device)
    )
    _attend[(programs,)](
        query, keys, values, score_weight, lengths, bias, weights, partials, scratch, queries, positions,
        width, depth, pitch if stretches == 1 else depth + 4, group, columns, num_warps=4, num_stages=1,
    )  # fmt: skip
    if stretches > 1:
        block, columns = (128, 32) if stretches > 32 else (16, 512)
        grid = (batch * queries, max(1, ceil_div(depth, columns)))
        _merge[grid](partials, weights, context, positions, depth, pitch, columns, block)
