"""The output layer and its loss. The projection yields the softmax's statistics, and the logits' gradient exists only
as the operands of the two products that use it."""

import torch
import torch.nn.functional as F
import triton
import triton.language as tl
from torch import Tensor

from opinsum.kernels.common import INFINITY, exp, or_zero
from opinsum.kernels.product import TILE, SoftmaxGradient, TileStatistics, multiply, split


@triton.jit
def softmax_statistics(maxima: tl.tensor, sums: tl.tensor, row: tl.tensor, V: int) -> tuple[tl.tensor, tl.tensor]:
    """From a row's tiles, its maximum and the log of its sum of exp(x - maximum)."""
    tiles = tl.cdiv(V, TILE)
    maximum, total = tl.full((), -INFINITY, tl.float32), 0.0
    for first in range(0, tiles, 256):
        tile = first + tl.arange(0, 256)
        tile_maxima = tl.load(maxima + row * (tiles | 1) + tile, tile < tiles, -INFINITY)
        tile_sums = tl.load(sums + row * (tiles | 1) + tile, tile < tiles, 0.0)
        grown = tl.maximum(maximum, tl.max(tile_maxima))
        total = total * exp(maximum - or_zero(grown)) + tl.sum(tile_sums * exp(tile_maxima - or_zero(grown)))
        maximum = grown
    return or_zero(maximum), tl.log(tl.where(total == 0, 1.0, total))


@triton.jit
def _target_log_probs(
    logits: tl.tensor,
    maxima: tl.tensor,
    sums: tl.tensor,
    targets: tl.tensor,
    log_probs: tl.tensor,
    normalisers: tl.tensor,
    V: int,
) -> None:
    row = tl.program_id(0).to(tl.int64)
    target = tl.load(targets + row)
    counted = (target >= 0) & (target < V)
    logit = tl.load(logits + row * V + target, counted, 0.0)
    maximum, log_total = softmax_statistics(maxima, sums, row, V)
    tl.store(log_probs + row, tl.where(counted, logit - maximum - log_total, 0.0))
    tl.store(normalisers + row, maximum + log_total)


def forward(
    features: Tensor,
    weight: Tensor,
    bias: Tensor,
    targets: Tensor,
    exact: bool,
    log_probs: Tensor,
    normalisers: Tensor,
    logits: Tensor,
) -> None:
    rows, words = logits.shape
    statistics = TileStatistics.empty(rows, words, logits.device)
    multiply(split(features, exact), split(weight, exact), logits, bias, statistics)
    _target_log_probs[(rows,)](logits, *statistics[:2], targets, log_probs, normalisers, words, num_warps=1)


def backward(
    d_log_probs: Tensor,
    features: Tensor,
    weight: Tensor,
    targets: Tensor,
    normalisers: Tensor,
    logits: Tensor,
    exact: bool,
    d_features: Tensor,
    d_weight: Tensor,
    d_bias: Tensor,
) -> None:
    gradient = SoftmaxGradient(d_log_probs, targets, normalisers)
    multiply(split(logits, exact, gradient), split(weight.T, exact), d_features)
    # A column of ones makes the bias's gradient part of the weight's product.
    extended = F.pad(features, (0, 1), value=1.0)
    both = torch.empty(len(weight), extended.shape[1], dtype=weight.dtype, device=weight.device)
    multiply(split(logits.T, exact, gradient), split(extended.T, exact), both)
    d_weight.copy_(both[:, :-1])
    d_bias.copy_(both[:, -1])
