"""Additive attention (Wang and Ling, Eq. 6-7): score, softmax and context without a [B,Q,S,A] tensor."""

from typing import Any

import torch
from torch import Tensor

from opinsum.ops.checks import check_floats, check_shapes, checked_lengths, within
from opinsum.ops.dispatch import kernel_op, register_gradient, working_dtype
from opinsum.ops.modes import backward_needs_reference, reference_gradients, runs_kernels


def reference(
    query: Tensor, keys: Tensor, values: Tensor, score_weight: Tensor, lengths: Tensor | None, bias: Tensor | None
) -> tuple[Tensor, Tensor]:
    """-> context, weights. Padding must be finite."""
    scores = (torch.tanh(keys[:, None] + query[:, :, None]) * score_weight).sum(-1)
    if bias is not None:
        scores = scores + bias[:, None]
    if lengths is None and bias is None:
        weights = scores.softmax(-1)
    else:
        masked = scores.isneginf() if lengths is None else scores.isneginf() | ~within(lengths, keys.shape[1])[:, None]
        weights = scores.masked_fill(masked, torch.finfo(scores.dtype).min).softmax(-1).masked_fill(masked, 0)
    return weights @ values, weights


def _reference_with_any_padding(
    query: Tensor, keys: Tensor, values: Tensor, score_weight: Tensor, lengths: Tensor | None, bias: Tensor | None
) -> tuple[Tensor, Tensor]:
    if lengths is not None:
        padding = ~within(lengths, keys.shape[1])[..., None]
        keys, values = keys.masked_fill(padding, 0), values.masked_fill(padding, 0)
    return reference(
        query, keys, values.to(torch.promote_types(values.dtype, query.dtype)), score_weight, lengths, bias
    )


def attend(
    query: Tensor, keys: Tensor, values: Tensor, score_weight: Tensor, lengths: Tensor | None, bias: Tensor | None
) -> tuple[Tensor, Tensor]:
    """As `reference`, on the kernels, which read nothing past a length. The weights are float32."""
    if not runs_kernels(query, "attention"):
        return _reference_with_any_padding(query, keys, values, score_weight, lengths, bias)
    # Only the GPU is bound by memory enough to gain from reading 16-bit keys and values as they are.
    stored = values.dtype if values.is_cuda else torch.float32
    bias = None if bias is None else bias.float()
    return _forward(query.float(), keys.to(stored), values.to(stored), score_weight.float(), lengths, bias)


def additive_attention(
    query: Tensor,
    keys: Tensor,
    values: Tensor,
    score_weight: Tensor,
    lengths: Tensor | None = None,
    bias: Tensor | None = None,
    return_weights: bool = False,
) -> Any:
    """softmax(score_weight · tanh(keys + query) + bias) @ values.

    query [B,Q,A], keys [B,S,A], values [B,S,D], score_weight [A], lengths [B], bias [B,S] -> context [B,Q,D], or with
    `return_weights` (context, weights [B,Q,S]), differentiable through both. A bias of -inf masks a position. A row
    with nothing to attend to gives zeros.
    """
    check_shapes(
        query=(query, "B Q A"),
        keys=(keys, "B S A"),
        values=(values, "B S D"),
        score_weight=(score_weight, "A"),
        bias=(bias, "B S"),
    )
    check_floats(query=query, keys=keys, values=values, score_weight=score_weight)
    check_floats(bias=bias)
    if lengths is not None:
        lengths = checked_lengths("lengths", lengths, keys)
    context, weights = attend(query, keys, values, score_weight, lengths, bias)
    dtype = working_dtype(query)
    return (context.to(dtype), weights.to(dtype)) if return_weights else context.to(dtype)


def attention_forward(
    query: Tensor, keys: Tensor, values: Tensor, score_weight: Tensor, lengths: Tensor | None, bias: Tensor | None
) -> tuple[Tensor, Tensor]:
    """-> context [B,Q,D], weights [B,Q,S]."""
    return query.new_empty(*query.shape[:2], values.shape[2]), query.new_empty(*query.shape[:2], keys.shape[1])


def attention_backward(
    d_context: Tensor,
    d_weights: Tensor | None,
    context: Tensor,
    weights: Tensor,
    values: Tensor,
    lengths: Tensor | None,
) -> tuple[Tensor, Tensor]:
    """Back through the context and the softmax -> d_scores [B,Q,S], d_values; both zero past each length."""
    return weights.new_empty(weights.shape), values.new_empty(values.shape)


def scores_backward(
    d_scores: Tensor, query: Tensor, keys: Tensor, score_weight: Tensor, lengths: Tensor | None
) -> tuple[Tensor, Tensor, Tensor]:
    """Back through the scores, recomputing the tanh -> d_query, d_keys (zero past each length), d_score_weight.

    Each row of d_scores sums to zero, so d_query may leave out the 1 of 1 - tanh², which would only add rounding.
    """
    return query.new_empty(query.shape), keys.new_empty(keys.shape), score_weight.new_empty(score_weight.shape)


_forward, _backward = kernel_op(attention_forward), kernel_op(attention_backward)
score_gradients = kernel_op(scores_backward)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*inputs, *output)


def _gradients(ctx: Any, d_context: Tensor | None, d_weights: Tensor | None) -> tuple[Tensor | None, ...]:
    *inputs, context, weights = ctx.saved_tensors
    if backward_needs_reference():
        return reference_gradients(_reference_with_any_padding, inputs, (d_context, d_weights))
    query, keys, values, score_weight, lengths, _ = inputs
    if d_context is None:
        d_context = torch.zeros_like(context)
    d_scores, d_values = _backward(d_context, d_weights, context, weights, values, lengths)
    d_query, d_keys, d_score_weight = score_gradients(d_scores, query, keys, score_weight, lengths)
    return d_query, d_keys, d_values, d_score_weight, None, d_scores.sum(1) if ctx.needs_input_grad[5] else None


register_gradient(_forward, _gradients, _remember)
