"""Adagrad's update. Of a parameter with a sparse gradient, only the rows in use are touched."""

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad as torch_adagrad

from opinsum.ops.dispatch import backend
from opinsum.special_ids import PAD

EPSILON = 1e-10


def adagrad(parameters: list[Tensor], grads: list[Tensor], squares: list[Tensor], rate: Tensor) -> None:
    """Updates the parameters and their sums of squared gradients in place. Sparse gradients leave row PAD alone."""
    on_gpu = rate.is_cuda
    if on_gpu:
        from opinsum.kernels import adagrad as kernels
    update_rows, update_dense = (kernels.rows, kernels.dense) if on_gpu else (_update_rows, _update_dense)
    dense: tuple[list[Tensor], ...] = ([], [], [])
    with torch.cuda.device_of(rate):
        for parameter, grad, square in zip(parameters, grads, squares, strict=True):
            if grad.is_sparse:
                update_rows(parameter, square, grad._indices()[0], grad._values(), rate, EPSILON)
            else:
                for group, tensor in zip(dense, (parameter, square, grad.contiguous()), strict=True):
                    group.append(tensor)
        update_dense(dense[0], dense[1], dense[2], rate, EPSILON)


def _update_dense(
    parameters: list[Tensor], squares: list[Tensor], grads: list[Tensor], rate: Tensor, eps: float
) -> None:
    steps = list(torch.zeros(len(parameters)))  # only a decaying rate would read these
    torch_adagrad(
        parameters,
        grads,
        squares,
        steps,
        fused=True,
        lr=float(rate),
        weight_decay=0,
        lr_decay=0,
        eps=eps,
        maximize=False,
    )


def _update_rows(parameter: Tensor, squares: Tensor, ids: Tensor, grads: Tensor, rate: Tensor, eps: float) -> None:
    backend(parameter).adagrad_rows(parameter, squares, ids.contiguous(), grads.contiguous(), float(rate), eps, PAD)
