"""Launches the recurrences, in CUDA or in Triton: whichever passed the card's check and was faster."""

from functools import cache
from importlib import import_module
from typing import Any

import torch
from torch import Tensor

from opinsum.kernels import decoder as triton_decoder
from opinsum.kernels import lstm as triton_lstm
from opinsum.kernels.attention_gradients import weighted_mean
from opinsum.ops.card import verdict_on
from opinsum.ops.card.verdict import CUDA, TRITON, WIDEST_CUDA
from opinsum.ops.gpu.products import needs_float32


@cache
def _cuda() -> Any:
    return import_module("opinsum._cuda")


def _lstm_is_cuda(rows: Tensor) -> bool:
    return verdict_on(rows.device).kernels("lstm", rows.shape[2] > WIDEST_CUDA)[:1] == [CUDA]


def _decoder_is_cuda(keys: Tensor, hidden: int) -> bool:
    """A source gets one cluster. A few very long ones go faster in Triton, with the whole card attending."""
    batch, positions, attention = keys.shape
    passed = verdict_on(keys.device).kernels("decoder", max(hidden, attention) > WIDEST_CUDA)
    return passed[:1] == [CUDA] and (positions <= 2048 * batch or TRITON not in passed)


def _launch(kernel: Any, *structs: tuple[Tensor | int | None, ...]) -> None:
    fields = (tuple(x.data_ptr() if isinstance(x, Tensor) else int(x or 0) for x in struct) for struct in structs)
    kernel(*fields, torch.cuda.current_stream().cuda_stream)


def lstm_forward(
    gates: Tensor,
    weight_hh: Tensor,
    weight_ch: Tensor | None,
    h0: Tensor | None,
    c0: Tensor | None,
    starts: Tensor,
    lengths: Tensor,
    dense: bool,
    exact: bool,
    keep_tape: bool,
    output: Tensor,
    h: Tensor,
    c: Tensor,
    tape: Tensor,
) -> None:
    if not dense:
        output.zero_()
        tape[..., 4 * output.shape[2] :].zero_()  # the states, which the weights' gradients read
    exact, kept = needs_float32(exact), tape if keep_tape else None
    if _lstm_is_cuda(output):
        net = (weight_hh, weight_ch, starts, lengths, len(output), len(starts), *output.shape[1:], exact)
        _launch(_cuda().lstm_forward, net, (gates, h0, c0, output, h, c, kept))
    elif len(starts):
        triton_lstm.forward(gates, weight_hh, weight_ch, h0, c0, starts, lengths, exact, output, h, c, kept)


def lstm_backward(
    d_output: Tensor,
    d_h: Tensor | None,
    d_c: Tensor | None,
    tape: Tensor,
    weight_hh: Tensor,
    weight_ch: Tensor | None,
    starts: Tensor,
    lengths: Tensor,
    dense: bool,
    exact: bool,
    d_gates: Tensor,
    d_h0: Tensor,
    d_c0: Tensor,
) -> None:
    if not dense:
        d_gates.zero_()
    exact = needs_float32(exact)
    if _lstm_is_cuda(d_output):
        net = (weight_hh, weight_ch, starts, lengths, len(tape), len(starts), *d_output.shape[1:], exact)
        _launch(_cuda().lstm_backward, net, (d_output, d_h, d_c, tape, d_gates, d_h0, d_c0))
    elif len(starts):
        triton_lstm.backward(
            d_output, d_h, d_c, tape, weight_hh, weight_ch, starts, lengths, exact, d_gates, d_h0, d_c0
        )


def _decoder_net(states: Tensor, weight_hh: Tensor, weight_ch: Tensor, exact: bool) -> tuple[Any, ...]:
    batch, steps, hidden = states.shape
    return weight_hh, weight_ch, None, None, batch * steps, batch, 1, hidden, needs_float32(exact)


def decoder_forward(
    word_gates: Tensor,
    keys: Tensor,
    gate_values: Tensor,
    lengths: Tensor,
    weight_query: Tensor,
    score_weight: Tensor,
    weight_context: None,
    weight_hh: Tensor,
    weight_ch: Tensor,
    exact: bool,
    states: Tensor,
    weights: Tensor,
    queries: Tensor,
    context_gates: Tensor,
    tape: Tensor,
) -> None:
    if not states.numel():
        return
    if not _decoder_is_cuda(keys, states.shape[2]):
        inputs = word_gates, keys, gate_values, lengths, weight_query, score_weight, weight_hh, weight_ch
        triton_decoder.forward(*inputs, needs_float32(exact), states, weights, queries, context_gates, tape)
        return
    source = (keys, gate_values, weight_query, score_weight, lengths, weights, queries, context_gates)
    _launch(
        _cuda().decoder_forward,
        _decoder_net(states, weight_hh, weight_ch, exact),
        (word_gates, None, None, states, None, None, tape),
        (*source, None, None, None, *keys.shape[1:]),
    )


def decoder_backward(
    d_states: Tensor,
    d_weights: Tensor | None,
    keys: Tensor,
    gate_values: Tensor,
    lengths: Tensor,
    weight_query: Tensor,
    score_weight: Tensor,
    weight_context: None,
    weight_hh: Tensor,
    weight_ch: Tensor,
    weights: Tensor,
    queries: Tensor,
    context_gates: Tensor,
    tape: Tensor,
    exact: bool,
    d_gates: Tensor,
    d_scores: Tensor,
) -> None:
    if not d_states.numel():
        return
    if not _decoder_is_cuda(keys, d_states.shape[2]):
        inputs = keys, gate_values, lengths, weight_query, score_weight, weight_hh, weight_ch
        kept = weights, queries, context_gates, tape
        triton_decoder.backward(d_states, d_weights, *inputs, *kept, needs_float32(exact), d_gates, d_scores)
        return
    source = (keys, gate_values, weight_query, score_weight, lengths, weights, queries, context_gates)
    mean = None if d_weights is None else weighted_mean(d_weights, weights)
    _launch(
        _cuda().decoder_backward,
        _decoder_net(d_states, weight_hh, weight_ch, exact),
        (d_states, None, None, tape, d_gates, None, None),
        (*source, d_weights, mean, d_scores.zero_(), *keys.shape[1:]),
    )
