"""Batched beam top-k: log-softmax, beam scores and exact selection in one read of the logits."""

import torch
from torch import Tensor

from opinsum.ops.checks import check_floats, check_shapes
from opinsum.ops.dispatch import kernel_op
from opinsum.ops.modes import is_symbolic, is_transformed, runs_kernels

Choices = tuple[Tensor, Tensor, Tensor]


def select(candidates: Tensor, k: int) -> Choices:
    """The k best of candidates [B,W,V], ties to the lowest index -> scores, beams, tokens."""
    flat = candidates.flatten(1)
    if is_symbolic(flat) or is_transformed():  # nothing can tell whether there are ties
        scores, indices = flat.sort(dim=1, descending=True, stable=True)
    else:
        scores, indices = flat.topk(min(k + 1, flat.shape[1]))
        tied = (scores[:, 1:] == scores[:, :-1]).any(1)
        if tied.any():  # torch.topk orders equal values arbitrarily
            indices[tied] = flat[tied].argsort(dim=1, descending=True, stable=True)[:, : indices.shape[1]]
    return scores[:, :k], indices[:, :k] // candidates.shape[2], indices[:, :k] % candidates.shape[2]


def reference(logits: Tensor, beam_scores: Tensor, k: int) -> Choices:
    log_probs = logits.log_softmax(-1, dtype=torch.promote_types(logits.dtype, torch.float32))
    impossible = logits.amax(-1, keepdim=True).isneginf()
    return select(log_probs.masked_fill_(impossible, -torch.inf) + beam_scores[..., None], k)


def beam_topk(logits: Tensor, beam_scores: Tensor, k: int) -> Choices:
    """The k best of log_softmax(logits [B,W,V]) + beam_scores [B,W] -> (scores, beams, tokens), each [B,k].

    Best first, ties to the lowest index. A row of logits that is all -inf scores -inf. Scores are float32 for 16-bit
    logits, and carry no gradient.
    """
    sizes = check_shapes(logits=(logits, "B W V"), beam_scores=(beam_scores, "B W"))
    check_floats(logits=logits)
    check_floats(beam_scores=beam_scores)
    candidates = sizes["W"] * sizes["V"]
    if not 1 <= k <= candidates:
        raise ValueError(f"k must lie between 1 and the {candidates} candidates, not {k}")
    if candidates >= 2**31:
        raise ValueError(f"beams times vocabulary must be under 2**31, not {candidates}")
    logits, beam_scores = logits.detach(), beam_scores.detach()
    if not runs_kernels(logits, "beam_topk"):
        return reference(logits, beam_scores, k)
    return _topk(logits if logits.is_cuda else logits.float(), beam_scores.float(), k)


def topk(logits: Tensor, beam_scores: Tensor, k: int) -> tuple[Tensor, Tensor, Tensor]:
    """-> scores, beams, tokens."""
    shape = (logits.shape[0], k)
    return beam_scores.new_empty(shape), *(logits.new_empty(shape, dtype=torch.int64) for _ in range(2))  # type: ignore[return-value]


_topk = kernel_op(topk)
