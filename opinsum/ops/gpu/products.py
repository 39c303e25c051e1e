"""Chooses the precision and the kernel of matrix products."""

import torch
from torch import Tensor

from opinsum.kernels import loss
from opinsum.kernels.product import multiply, split
from opinsum.ops.card import verdict_on
from opinsum.ops.card.verdict import TRITON

# Below this many multiplications, splitting the operands takes longer than cuBLAS needs without tensor cores.
SMALL_PRODUCT = 2**28


def needs_float32(exact: bool) -> bool:
    """Torch's switch for TF32 allows 11-bit operands, which is what a high half holds."""
    return exact and torch.backends.cuda.matmul.fp32_precision != "tf32"


def product(a: Tensor, b: Tensor, bias: Tensor | None, exact: bool, out: Tensor) -> None:
    exact, passed = needs_float32(exact), verdict_on(out.device).kernels("linear")
    # The check times float32. With the high halves alone, Triton does a third of that work and cuBLAS all of it.
    if out.numel() * a.shape[-1] >= SMALL_PRODUCT and TRITON in (passed[:1] if exact else passed):
        multiply(split(a, exact), split(b, exact), out, None if bias is None else bias.contiguous())
    elif bias is None:
        torch.matmul(a, b.mT, out=out)
    else:
        torch.addmm(bias, a, b.T, out=out)


def loss_forward(features: Tensor, weight: Tensor, bias: Tensor, targets: Tensor, exact: bool, *out: Tensor) -> None:
    loss.forward(features, weight, bias, targets, needs_float32(exact), *out)


def loss_backward(
    d_log_probs: Tensor,
    features: Tensor,
    weight: Tensor,
    targets: Tensor,
    normalisers: Tensor,
    logits: Tensor,
    exact: bool,
    *out: Tensor,
) -> None:
    loss.backward(d_log_probs, features, weight, targets, normalisers, logits, needs_float32(exact), *out)
