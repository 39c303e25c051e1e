"""Matrix products at float32 accuracy, faster than torch's default path."""

from typing import Any

import torch.nn.functional as F
from torch import Tensor

from opinsum.ops.dispatch import is_exact, kernel_op, register_gradient
from opinsum.ops.modes import is_transformed, runs_kernels

reference = F.linear


def linear(inputs: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `F.linear`, but 16-bit inputs and autocast only round the operands: the result is float32."""
    if not runs_kernels(inputs, "linear"):
        return reference(inputs, weight, bias)
    operands = weight.float(), None if bias is None else bias.float(), is_exact(inputs)
    if inputs.dim() == 2:  # a view costs a small call more than its arithmetic
        return _product(inputs.float(), *operands)
    return _product(inputs.flatten(0, -2).float(), *operands).view(*inputs.shape[:-1], weight.shape[0])


def product(a: Tensor, b: Tensor, bias: Tensor | None, exact: bool) -> Tensor:
    """a [M,K] times the transpose of b [N,K], plus bias [N]; or a batch of such, without bias. Any strides."""
    return a.new_empty(*a.shape[:-1], b.shape[-2])


_product = kernel_op(product, strided=True)


def multiply(a: Tensor, b: Tensor, exact: bool) -> Tensor:
    """a @ b, in float32."""
    return a @ b if is_transformed() else _product(a, b.mT, None, exact)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    a, b, _, ctx.exact = inputs
    ctx.save_for_backward(a, b)


def _backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
    a, b = ctx.saved_tensors
    wants_a, wants_b, wants_bias, _ = ctx.needs_input_grad
    return (
        multiply(grad, b, ctx.exact) if wants_a else None,
        multiply(grad.mT, a, ctx.exact) if wants_b else None,
        grad.sum(0) if wants_bias else None,
        None,
    )


register_gradient(_product, _backward, _remember)
