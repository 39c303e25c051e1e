"""The teacher-forced decoder a word at a time, with the whole card attending: four launches forward and three back.

The way back finds only what the recurrence needs: the gradients of the gates and of the scores. Those of the keys,
the values and the weights are summed once, for all words, by the op.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from opinsum.kernels import lstm
from opinsum.kernels.attention import attention_forward
from opinsum.kernels.attention_gradients import weighted_mean
from opinsum.kernels.common import ceil_div, row_length, tanh
from opinsum.kernels.team import Teams

POSITIONS, COLUMNS, DEPTH = tl.constexpr(32), tl.constexpr(32), tl.constexpr(128)


@triton.jit(do_not_specialize=["parts"])
def _add_product(
    x: tl.tensor,
    weight: tl.tensor,
    out: tl.tensor,
    parts: int,
    K: tl.constexpr,
    N: tl.constexpr,
    K_STRIDE: tl.constexpr,
    N_STRIDE: tl.constexpr,
) -> None:
    """out [B,N] += x [B,parts,K].sum(1) @ weight [K,N]."""
    row, n = tl.program_id(0).to(tl.int64), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    result = tl.load(out + row * N + n, n < N, 0.0)
    for depth in range(0, K, DEPTH):
        k = depth + tl.arange(0, DEPTH)[:, None]
        block = tl.load(weight + k * K_STRIDE + n[None, :] * N_STRIDE, (k < K) & (n[None, :] < N), 0.0)
        summed = tl.zeros((DEPTH, 16), tl.float32)
        for first in range(0, parts, 16):
            part = first + tl.arange(0, 16)[None, :]
            summed += tl.load(x + (row * parts + part) * K + k, (part < parts) & (k < K), 0.0)
        result += tl.sum(tl.sum(summed, 1)[:, None] * block, 0)
    tl.debug_barrier()  # several warps may have read the same cell of `out`
    tl.store(out + row * N + n, result, n < N)


def add_product(x: Tensor, weight: Tensor, out: Tensor) -> None:
    grid = (len(x), ceil_div(weight.shape[1], COLUMNS.value))
    _add_product[grid](x, weight, out, x.shape[1], *weight.shape, *weight.stride())


@triton.jit(do_not_specialize=["word", "T", "S"])
def _attend_back(
    d_contexts: tl.tensor,
    d_weights: tl.tensor,
    means: tl.tensor,
    contexts: tl.tensor,
    weights: tl.tensor,
    queries: tl.tensor,
    keys: tl.tensor,
    values: tl.tensor,
    score_weight: tl.tensor,
    lengths: tl.tensor,
    d_scores: tl.tensor,
    d_queries: tl.tensor,
    word: int,
    T: int,
    S: int,
    A: tl.constexpr,
    D: tl.constexpr,
) -> None:
    """One word's d_scores, and each block's share of its query's gradient [B,blocks,A]. `means` are of d_weights."""
    program, blocks = tl.program_id(0).to(tl.int64), tl.cdiv(S, POSITIONS)
    batch, s = program // blocks, (program % blocks * POSITIONS + tl.arange(0, POSITIONS))[:, None]
    row, live = batch * T + word, s < row_length(lengths, batch, S)
    terms = tl.zeros((POSITIONS, DEPTH), tl.float32)
    for chunk in range(0, D, DEPTH):
        d = chunk + tl.arange(0, DEPTH)[None, :]
        v = tl.load(values + (batch * S + s) * D + d, live & (d < D), 0.0)
        terms += tl.load(d_contexts + row * D + d, d < D, 0.0) * (v - tl.load(contexts + row * D + d, d < D, 0.0))
    d_shares = tl.sum(terms, 1)[:, None]
    if d_weights is not None:
        d_shares += tl.load(d_weights + row * S + s, live, 0.0) - tl.load(means + row)
    d_score = tl.where(live, tl.load(weights + row * S + s, live, 0.0) * d_shares, 0.0)
    tl.store(d_scores + row * S + s, d_score, s < S)

    for chunk in range(0, A, DEPTH):
        a = chunk + tl.arange(0, DEPTH)[None, :]
        k = tl.load(keys + (batch * S + s) * A + a, live & (a < A), 0.0)
        squashed = tanh(k + tl.load(queries + row * A + a, a < A, 0.0))
        # A row of d_scores sums to zero, so the 1 of 1 - tanh² would only add rounding.
        share = tl.sum(d_score * squashed * squashed, 0)[None, :] * -tl.load(score_weight + a, a < A, 0.0)
        tl.store(d_queries + program * A + a, share, a < A)


def forward(
    word_gates: Tensor,
    keys: Tensor,
    gate_values: Tensor,
    lengths: Tensor,
    weight_query: Tensor,
    score_weight: Tensor,
    weight_hh: Tensor,
    weight_ch: Tensor,
    exact: bool,
    *outputs: Tensor,
) -> None:
    """`outputs` are the states, weights, queries, contexts and tape, each [B,T,width]."""
    (batch, words, _), hidden = word_gates.shape, weight_hh.shape[1]
    by_word = [x.new_empty(words, batch, 1, x.shape[2]) for x in outputs]
    by_word[2].zero_()
    h, c = word_gates.new_zeros(batch, 1, hidden), word_gates.new_zeros(batch, 1, hidden)
    spans = torch.arange(batch, device=h.device), torch.ones_like(lengths)
    teams, to_query = Teams.form(batch, hidden, 1, h.device), weight_query.T
    for gates, state, weights, query, context, tape in zip(
        word_gates.transpose(0, 1).contiguous(), *by_word, strict=True
    ):
        add_product(h, to_query, query)
        attention_forward(query, keys, gate_values, score_weight, lengths, None, context, weights)
        lstm.forward(gates, weight_hh, weight_ch, h, c, *spans, exact, state, h, c, tape, context, teams)
    for output, filled in zip(outputs, by_word, strict=True):
        output.copy_(filled[:, :, 0].transpose(0, 1))


def backward(
    d_states: Tensor,
    d_weights: Tensor | None,
    keys: Tensor,
    gate_values: Tensor,
    lengths: Tensor,
    weight_query: Tensor,
    score_weight: Tensor,
    weight_hh: Tensor,
    weight_ch: Tensor,
    weights: Tensor,
    queries: Tensor,
    contexts: Tensor,
    tape: Tensor,
    exact: bool,
    d_gates: Tensor,
    d_scores: Tensor,
) -> None:
    (batch, words, hidden), (_, positions, width) = d_states.shape, keys.shape
    blocks, d_rows = ceil_div(positions, POSITIONS.value), d_states.view(batch * words, 1, hidden)
    means = None if d_weights is None else weighted_mean(d_weights, weights)
    d_h, d_c = d_states.new_zeros(batch, hidden), d_states.new_zeros(batch, hidden)
    d_queries = d_states.new_empty(batch, blocks, width)
    starts = torch.arange(batch * words, device=tape.device).view(batch, words).T.contiguous()
    teams, ones = Teams.form(batch, hidden, 1, tape.device), torch.ones_like(lengths)
    for word in reversed(range(words)):
        lstm.backward(d_rows, d_h, d_c, tape, weight_hh, weight_ch, starts[word], ones, exact, d_gates, d_h, d_c, teams)
        _attend_back[(batch * blocks,)](
            d_gates, d_weights, means, contexts, weights, queries, keys, gate_values, score_weight, lengths,
            d_scores, d_queries, word, words, positions, width, 4 * hidden,
        )  # fmt: skip
        add_product(d_queries, weight_query, d_h)
