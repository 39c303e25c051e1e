"""Adagrad: all dense parameters in one launch, and of an embedding only the rows that a batch used."""

import triton
import triton.language as tl
from torch import Tensor

from opinsum.kernels.common import ceil_div, power_of_two

Tensors = tuple[Tensor, ...]

BLOCK = tl.constexpr(1024)


@triton.jit
def _update(
    parameter: tl.tensor, squares: tl.tensor, grad: tl.tensor, inside: tl.tensor, rate: tl.tensor, eps: float
) -> None:
    total = tl.load(squares, inside, 1.0) + grad * grad
    tl.store(squares, total, inside)
    tl.store(parameter, tl.load(parameter, inside) - rate * grad / (tl.sqrt(total) + eps), inside)


@triton.jit
def _dense(
    parameters: tl.tuple, squares: tl.tuple, grads: tl.tuple, sizes: tl.tuple, rate: tl.tensor, eps: float
) -> None:
    block = tl.program_id(0).to(tl.int64)
    for index in tl.static_range(len(sizes)):
        blocks = (sizes[index] + BLOCK - 1) // BLOCK
        if (block >= 0) & (block < blocks):
            at = block * BLOCK + tl.arange(0, BLOCK)
            inside = at < sizes[index]
            grad = tl.load(grads[index] + at, inside, 0.0)
            _update(parameters[index] + at, squares[index] + at, grad, inside, tl.load(rate), eps)
        block -= blocks


def adagrad_dense(parameters: Tensors, squares: Tensors, grads: Tensors, rate: Tensor, eps: float) -> None:
    sizes = tuple(parameter.numel() for parameter in parameters)
    blocks = sum(ceil_div(size, BLOCK.value) for size in sizes)
    _dense[(blocks,)](parameters, squares, grads, sizes, rate, eps)


@triton.jit(do_not_specialize=["N"])
def _rows(
    parameter: tl.tensor,
    squares: tl.tensor,
    ids: tl.tensor,
    order: tl.tensor,
    grads: tl.tensor,
    rate: tl.tensor,
    eps: float,
    frozen: int,
    N: int,
    V: int,
    E: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:
    """`ids` are sorted. The first program of each run sums its gradients, in a fixed order, and updates the row."""
    first = tl.program_id(0)
    row, column = tl.load(ids + first).to(tl.int64), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    if (row != tl.load(ids + first - 1, first > 0, -1)) & (row >= 0) & (row < V) & (row != frozen):
        total, found = tl.zeros((COLUMNS,), tl.float32), 32
        while found == 32:
            place = first + tl.arange(0, 32)
            same, use = tl.load(ids + place, place < N, -1) == row, tl.load(order + place, place < N, 0)
            total += tl.sum(
                tl.load(grads + use[:, None] * E + column[None, :], same[:, None] & (column[None, :] < E), 0.0), 0
            )
            first, found = first + 32, tl.sum(same.to(tl.int32))
        _update(parameter + row * E + column, squares + row * E + column, total, column < E, tl.load(rate), eps)


def adagrad_rows(
    parameter: Tensor, squares: Tensor, ids: Tensor, grads: Tensor, rate: Tensor, eps: float, frozen: int
) -> None:
    """grads [N,E] belong to the rows ids [N]. Row `frozen` stays as it is."""
    words, width = parameter.shape
    ids, order = (ids.short() if words <= 2**15 else ids.int()).sort(stable=True)  # narrow keys sort in fewer passes
    columns = min(128, power_of_two(width))
    grid = (len(ids), ceil_div(width, columns))
    _rows[grid](parameter, squares, ids, order, grads, rate, eps, frozen, len(ids), words, width, columns, num_warps=1)
