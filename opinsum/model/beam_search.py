"""Where a beam search starts and what it returns. The steps between are in `opinsum.ops.search`."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from opinsum.ops.checks import check_floats, check_shapes
from opinsum.ops.search import Beams
from opinsum.special_ids import END, PAD, SEG, START

# Far above what a sentence needs. Memory grows with their product, and a slip of the keyboard should not exhaust it.
MAX_BEAM_SIZE = 1024
MAX_LENGTH = 4096


class Hypotheses(NamedTuple):
    """tokens [B,beam,max_length], zero past each length; lengths and total log-probabilities [B,beam], best first.

    Where the rules allow fewer sentences than the beam holds, the rest are empty and score -inf.
    """

    tokens: Tensor
    lengths: Tensor
    scores: Tensor


class DetailedHypotheses(NamedTuple):
    """`Hypotheses`, and for each word and end: log_probs [B,beam,max_length+1] and attention [...,S]."""

    tokens: Tensor
    lengths: Tensor
    scores: Tensor
    log_probs: Tensor
    attention: Tensor


@dataclass(frozen=True)
class Limits:
    beam_size: int
    min_length: int
    max_length: int
    no_repeat_ngram: int
    length_penalty: float

    def __post_init__(self) -> None:
        for name in ("beam_size", "min_length", "max_length", "no_repeat_ngram"):
            if isinstance(getattr(self, name), float):
                raise TypeError(f"{name} must be an integer, not {getattr(self, name)}")
        if not 1 <= self.beam_size <= MAX_BEAM_SIZE:
            raise ValueError(f"beam_size must lie between 1 and {MAX_BEAM_SIZE}, not {self.beam_size}")
        if not 0 <= self.max_length <= MAX_LENGTH:
            raise ValueError(f"max_length must lie between 0 and {MAX_LENGTH}, not {self.max_length}")
        if not 0 <= self.min_length <= self.max_length:
            raise ValueError(f"min_length must lie between 0 and max_length={self.max_length}, not {self.min_length}")
        if self.no_repeat_ngram < 0:
            raise ValueError(f"no_repeat_ngram must not be negative, but is {self.no_repeat_ngram}")
        if not -math.inf < self.length_penalty < math.inf:
            raise ValueError(f"length_penalty must be finite, not {self.length_penalty}")


def check_rules(word_bonus: Tensor | None, use_once: Tensor | None, source: Tensor, output_bias: Tensor) -> None:
    shared = word_bonus is None or word_bonus.dim() == 1
    check_shapes(
        source=(source, "B S"),
        model=(output_bias, "V"),
        word_bonus=(word_bonus, "V" if shared else "B V"),
        use_once=(use_once, "V"),
    )
    check_floats(word_bonus=word_bonus)
    if use_once is not None and use_once.dtype != torch.bool:
        raise TypeError(f"use_once must have dtype bool, not {use_once.dtype}")


def full_bonus(word_bonus: Tensor | None, output_bias: Tensor) -> Tensor:
    """The caller's bonus as [B,V] or [1,V], with the ids that are not words banned."""
    dtype = torch.promote_types(output_bias.dtype, torch.float32)
    if word_bonus is None:
        bonus = output_bias.new_zeros(1, len(output_bias), dtype=dtype)
    else:
        bonus = torch.atleast_2d(word_bonus).to(dtype, copy=True, memory_format=torch.contiguous_format)
    bonus[:, :END].fill_(-torch.inf)
    bonus[:, SEG].fill_(-torch.inf)
    return bonus


def first_beams(source: Tensor, dtype: torch.dtype) -> Beams:
    batch = source.shape[0]
    return Beams(
        source.new_full((batch, 1, 1), START), source.new_zeros(batch, 1, dtype=dtype), source.new_zeros(batch, 1)
    )


def ranked(beams: Beams, bonus: Tensor, limits: Limits, prefix: Tensor | None = None) -> Hypotheses:
    """Ended beams as hypotheses, with the bonus taken out of their scores again. A prefix earned none."""
    missing = limits.beam_size - beams.scores.shape[1]
    tokens = F.pad(beams.tokens[..., 1:], (0, limits.max_length + 2 - beams.tokens.shape[2], 0, missing))
    scores = F.pad(beams.scores, (0, missing), value=-torch.inf)
    said = (tokens != PAD) & ~scores.isneginf()[..., None]
    earned = bonus.expand(tokens.shape[0], -1).gather(1, tokens.flatten(1)).view_as(tokens)
    if prefix is not None:
        earned = earned.where(F.pad(prefix, (0, tokens.shape[2] - prefix.shape[1]))[:, None] == PAD, 0)
    scores = scores - earned.where(said, 0).sum(-1)
    is_word = said & (tokens != END)
    lengths = is_word.sum(-1)
    merit = scores / (lengths + 1) ** limits.length_penalty if limits.length_penalty else scores
    order = merit.argsort(dim=1, descending=True, stable=True)
    tokens = (tokens * is_word)[..., :-1].take_along_dim(order[..., None], 1)
    return Hypotheses(tokens, lengths.gather(1, order), scores.gather(1, order))
