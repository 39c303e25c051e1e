"""Adagrad's update. Of a parameter with a sparse gradient, only the rows in use are touched."""

import torch
from torch import Tensor

from opinsum.ops.dispatch import backend
from opinsum.special_ids import PAD

EPSILON = 1e-10


def adagrad(parameters: list[Tensor], grads: list[Tensor], squares: list[Tensor], rate: Tensor) -> None:
    """Updates the parameters and their sums of squared gradients in place. Sparse gradients leave row PAD alone."""
    kernels, dense = backend(rate), []
    with torch.cuda.device_of(rate):
        for parameter, square, grad in zip(parameters, squares, grads, strict=True):
            if grad.is_sparse:
                ids, rows = grad._indices()[0].contiguous(), grad._values().contiguous()
                kernels.adagrad_rows(parameter, square, ids, rows, rate, EPSILON, PAD)
            else:
                dense.append((parameter, square, grad.contiguous()))
        if dense:
            kernels.adagrad_dense(*zip(*dense, strict=True), rate, EPSILON)
