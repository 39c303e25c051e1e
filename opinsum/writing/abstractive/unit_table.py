"""Chosen units to the model's input, by the same code in training and in summarising."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from opinsum.special_ids import PAD, SEG


@dataclass(frozen=True)
class UnitTable:
    """Every unit's tokens, end to end on one device: `ids` [N], `features` [N,F] and `starts` [units + 1]."""

    ids: Tensor
    features: Tensor
    starts: Tensor

    @classmethod
    def of(cls, ids: np.ndarray, features: np.ndarray, starts: np.ndarray, device: torch.device) -> Self:
        return cls(
            torch.as_tensor(ids, device=device),
            torch.as_tensor(features, device=device),
            torch.as_tensor(starts, device=device).long(),
        )

    def joined_lengths(self, units: Tensor) -> Tensor:
        """The length of each source that `join` would make."""
        return (self._spans(units).sum(1) - 1).clamp(min=0)

    def join(self, units: Tensor, controls: Tensor, width: int | None = None) -> tuple[Tensor, Tensor, Tensor | None]:
        """Join each row of `units` [B,K] by SEG, passing over entries of -1. Given a `width`, nothing syncs.

        Returns ids [B,S], lengths [B], and each token's features followed by its row's `controls`, if there are any.
        """
        spans = self._spans(units)
        ends = spans.cumsum(1)
        lengths = self.joined_lengths(units)
        places = torch.arange(width or max(int(lengths.max()), 1), device=units.device).repeat(len(units), 1)
        slots = torch.searchsorted(ends, places, right=True).clamp(max=units.shape[1] - 1)
        is_word = places < ends.gather(1, slots) - 1
        tokens = ((self.starts[units] - (ends - spans)).gather(1, slots) + places) * is_word
        source = torch.where(is_word, self.ids[tokens].long(), torch.where(places < lengths[:, None], SEG, PAD))
        if self.features.shape[1] + controls.shape[1] == 0:
            return source, lengths, None
        features = self.features[tokens].float() * is_word[..., None]
        return source, lengths, torch.cat([features, controls[:, None].expand(-1, source.shape[1], -1)], dim=2)

    def _spans(self, units: Tensor) -> Tensor:
        """Each unit's length, with the SEG that follows it."""
        return (self.starts[units + 1] - self.starts[units] + 1) * (units >= 0)
