"""The teacher-forced decoder: attention and cell (Wang and Ling, Eq. 4-7) for all words in one launch.

At each of T steps the previous state queries the source, and the context joins the word as the cell's input.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from opinsum.ops import attention, linear, lstm
from opinsum.ops.dispatch import kernel_op, register_gradient
from opinsum.ops.loops import Loop
from opinsum.ops.lstm import Recurrent, Spans, State
from opinsum.ops.modes import backward_needs_reference, on_cpu_kernels, reference_gradients, runs_kernels


class Memory(NamedTuple):
    """The encoded source: keys [B,S,A], values [B,S,D] with finite padding, and lengths [B]."""

    keys: Tensor
    values: Tensor
    lengths: Tensor


class DecoderWeights(NamedTuple):
    """query [A,H], score [A], context [4H,D], and the cell's hh [4H,H] and ch [3H,H]."""

    query: Tensor
    score: Tensor
    context: Tensor
    hh: Tensor
    ch: Tensor


class Stepper:
    """The decoder a word at a time, for Q hypotheses a source, in plain PyTorch. States are [B,Q,H]."""

    linear: Callable[..., Tensor] = staticmethod(linear.reference)
    attention: Callable[..., tuple[Tensor, Tensor]] = staticmethod(attention.reference)

    def __init__(self, memory: Memory, weights: DecoderWeights, exact: bool = True) -> None:
        self.memory, self.weights, self.exact = memory, weights, exact
        self.recurrent = Recurrent(weights.hh[None], weights.ch[None])

    def attend(self, h: Tensor) -> tuple[Tensor, Tensor]:
        """-> context [B,Q,D], attention weights [B,Q,S]."""
        keys, values, lengths = self.memory
        return self.attention(self.linear(h, self.weights.query), keys, values, self.weights.score, lengths, None)

    def advance(self, word_gates: Tensor, context: Tensor, state: State) -> State:
        gates = word_gates + self.linear(context, self.weights.context)
        h, c = self._cell(gates.flatten(0, 1), (state[0].flatten(0, 1)[None], state[1].flatten(0, 1)[None]))
        return h.view_as(state[0]), c.view_as(state[1])

    def _cell(self, gates: Tensor, state: State) -> State:
        return lstm.reference_cell(gates[None], *state, *self.recurrent.transposed())


class FusedStepper(Stepper):
    """The same, from the fused ops."""

    linear = staticmethod(linear.linear)
    attention = staticmethod(attention.attend)

    def _cell(self, gates: Tensor, state: State) -> State:
        spans = Spans.of_padded(gates.shape[0], 1, None, gates.device)
        _, following = lstm.lstm(gates[:, None], self.recurrent, spans, state, self.exact)
        assert following is not None
        return following


def _unroll(stepper: Stepper, word_gates: Tensor) -> tuple[Tensor, Tensor]:
    zeros = word_gates.new_zeros(word_gates.shape[0], 1, word_gates.shape[2] // 4)
    state, states, weights = (zeros, zeros), [], []
    for gates in word_gates.split(1, 1):
        context, step_weights = stepper.attend(state[0])
        state = stepper.advance(gates, context, state)
        states.append(state[0])
        weights.append(step_weights)
    return torch.cat(states, 1), torch.cat(weights, 1)


def decoder_shapes(word_gates: Tensor, keys: Tensor, *inputs: Tensor) -> list[tuple[int, ...]]:
    """Of the states and the attention weights, given the words' gates, a `Memory` and `DecoderWeights` in a row."""
    return [(*word_gates.shape[:2], width) for width in (DecoderWeights(*inputs[2:]).hh.shape[1], keys.shape[1])]


def _unrolled(word_gates: Tensor, *inputs: Any) -> tuple[Tensor, Tensor]:
    weights = DecoderWeights(*inputs[3:])
    if weights.context is None:  # the values are projected already
        weights = weights._replace(context=torch.eye(word_gates.shape[2], device=word_gates.device))
    return _unroll(Stepper(Memory(*inputs[:3]), weights), word_gates)


_reference_loop = Loop("decoder", _unrolled, decoder_shapes)


def reference(word_gates: Tensor, memory: Memory, weights: DecoderWeights, exact: bool = True) -> tuple[Tensor, Tensor]:
    states, attention = _reference_loop(word_gates.shape[1], word_gates, *memory, *weights)
    return states, attention


def decode(word_gates: Tensor, memory: Memory, weights: DecoderWeights, exact: bool = True) -> tuple[Tensor, Tensor]:
    """word_gates [B,T,4H], the words' share of the gates -> states [B,T,H], attention weights [B,T,S]."""
    if not runs_kernels(word_gates, "decoder", torch.sym_max(*weights.query.shape)):
        return reference(word_gates, memory, weights)
    values, operands = memory.values, weights._asdict()
    if not on_cpu_kernels(word_gates):
        # With the values projected onto the gates beforehand, a step needs no product with the largest weight.
        # A CPU is bound by arithmetic, and sources are longer than targets: it projects each step's context instead.
        values, operands["context"] = linear.linear(values, weights.context), None
    floats = [None if weight is None else weight.float() for weight in operands.values()]
    return _forward(word_gates.float(), memory.keys.float(), values.float(), memory.lengths, *floats, exact)[:2]


def decoder_forward(
    word_gates: Tensor,
    keys: Tensor,
    values: Tensor,
    lengths: Tensor,
    weight_query: Tensor,
    score_weight: Tensor,
    weight_context: Tensor | None,
    weight_hh: Tensor,
    weight_ch: Tensor,
    exact: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor, Tensor]:
    """-> states; attention weights; queries [B,T,A]; contexts [B,T,D], weights @ values; tape [B,T,7H].

    The GPU's backend gets no weight_context: its values, and so its contexts, are 4H wide already.
    """
    hidden = weight_hh.shape[1]
    widths = (hidden, keys.shape[1], keys.shape[2], values.shape[2], lstm.TAPE_FIELDS * hidden)
    return tuple(word_gates.new_empty(*word_gates.shape[:2], width) for width in widths)  # type: ignore[return-value]


def decoder_backward(
    d_states: Tensor,
    d_weights: Tensor | None,
    keys: Tensor,
    values: Tensor,
    lengths: Tensor,
    weight_query: Tensor,
    score_weight: Tensor,
    weight_context: Tensor | None,
    weight_hh: Tensor,
    weight_ch: Tensor,
    weights: Tensor,
    queries: Tensor,
    contexts: Tensor,
    tape: Tensor,
    exact: bool,
) -> tuple[Tensor, Tensor]:
    """Back through time -> d_gates [B,T,4H], d_scores [B,T,S], zero past each length."""
    return tape.new_empty(*tape.shape[:2], weight_hh.shape[0]), weights.new_empty(weights.shape)


_forward, _backward = kernel_op(decoder_forward), kernel_op(decoder_backward)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.exact = inputs[-1]
    ctx.mark_non_differentiable(*output[2:])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*inputs[:-1], *output[1:])


def _gradients(ctx: Any, d_states: Tensor | None, d_weights: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
    word_gates, *saved = ctx.saved_tensors
    if backward_needs_reference():
        return *reference_gradients(_unrolled, (word_gates, *saved[:-4]), (d_states, d_weights)), None
    keys, _, lengths, _, score_weight, weight_context, weight_hh, _, weights, queries, contexts, tape = saved
    hidden = weight_hh.shape[1]
    if d_states is None:
        d_states = torch.zeros_like(tape[..., :hidden])
    d_gates, d_scores = _backward(d_states, d_weights, *saved, ctx.exact)
    d_queries, d_keys, d_score_weight = attention.score_gradients(d_scores, queries, keys, score_weight, lengths)
    rows = tape.shape[0] * tape.shape[1]
    d_rows = d_gates.reshape(rows, 4 * hidden)  # `is_grads_batched` cannot flatten
    d_contexts, d_weight_context = d_gates, None
    if weight_context is not None:
        d_contexts = linear.multiply(d_rows, weight_context, ctx.exact).view_as(contexts)
        d_weight_context = linear.multiply(d_rows.T, contexts.flatten(0, 1), ctx.exact)
    d_values = linear.multiply(weights.mT, d_contexts, ctx.exact)
    tape = tape.flatten(0, 1)
    d_query = linear.multiply(d_queries.reshape(rows, queries.shape[2]).T, tape[:, 4 * hidden : 5 * hidden], ctx.exact)
    d_hh, d_ch = lstm.recurrent_gradients(d_rows[:, None], tape[:, None], True, ctx.exact)
    assert d_ch is not None
    return d_gates, d_keys, d_values, None, d_query, d_score_weight, d_weight_context, d_hh[0], d_ch[0], None


register_gradient(_forward, _gradients, _remember)
