"""The output layer fused with its loss: the log-probability of each row's target word."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from opinsum.ops.dispatch import is_exact, kernel_op, register_gradient
from opinsum.ops.modes import backward_needs_reference, reference_gradients, runs_kernels

IGNORED = -1


def picked(logits: Tensor, targets: Tensor) -> Tensor:
    return -F.cross_entropy(logits, targets, ignore_index=IGNORED, reduction="none")


def reference(features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    return picked(F.linear(features, weight, bias), targets)


def target_log_probs(features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor) -> Tensor:
    """log_softmax(features [N,F] @ weight [V,F].T + bias) at targets [N]; zero where the target is IGNORED."""
    if not runs_kernels(features, "loss"):
        return reference(features, weight, bias, targets)
    return _forward(features.float(), weight.float(), bias.float(), targets, is_exact(features))[0]


def loss_forward(
    features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, exact: bool
) -> tuple[Tensor, Tensor, Tensor]:
    """-> log_probs [N]; normalisers [N], each row's log-sum-exp; logits [N,V], kept for the backward pass.

    A target outside the vocabulary counts as IGNORED, and nothing may be read from such a row's logits.
    """
    rows = features.shape[0]
    return features.new_empty(rows), features.new_empty(rows), features.new_empty(rows, weight.shape[0])


def loss_backward(
    d_log_probs: Tensor,
    features: Tensor,
    weight: Tensor,
    targets: Tensor,
    normalisers: Tensor,
    logits: Tensor,
    exact: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """-> d_features, d_weight, d_bias."""
    return features.new_empty(features.shape), weight.new_empty(weight.shape), weight.new_empty(weight.shape[0])


_forward, _backward = kernel_op(loss_forward), kernel_op(loss_backward)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    *tensors, ctx.exact = inputs
    ctx.mark_non_differentiable(*output[1:])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(*tensors, *output[1:])


def _gradients(ctx: Any, d_log_probs: Tensor | None, *_: Any) -> tuple[Tensor | None, ...]:
    features, weight, bias, targets, *kept = ctx.saved_tensors
    if d_log_probs is None:
        return (None,) * 5
    if backward_needs_reference():
        return *reference_gradients(lambda *x: [reference(*x)], (features, weight, bias, targets), [d_log_probs]), None
    return *_backward(d_log_probs, features, weight, targets, *kept, ctx.exact), None, None


register_gradient(_forward, _gradients, _remember)
