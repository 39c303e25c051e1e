"""The model's inputs, checked and with their padding made harmless."""

from typing import NamedTuple

import torch.nn.functional as F
from torch import Tensor

from opinsum.ops.checks import check_floats, check_integers, check_shapes, checked_lengths, within
from opinsum.special_ids import PAD


class Source(NamedTuple):
    """ids [B,S], lengths [B] and features [B,S,F]."""

    ids: Tensor
    lengths: Tensor
    features: Tensor | None

    @classmethod
    def checked(cls, ids: Tensor, lengths: Tensor, features: Tensor | None, vocabulary: Tensor, width: int) -> "Source":
        """`vocabulary` is any of the model's tensors [V]; `width` is the number of features that it expects."""
        check_shapes(
            {"feature_size": width},
            model=(vocabulary, "V"),
            source=(ids, "B S"),
            source_features=(features, "B S feature_size"),
        )
        check_floats(source_features=features)
        if features is None and width:
            raise ValueError(f"this model needs source_features of shape [B, S, {width}]")
        return cls(ids, check_ids("source", ids, lengths, vocabulary.shape[0]), features)

    def cleared(self) -> "Source":
        """With zeros past each length, whatever the caller left there."""
        live = within(self.lengths, self.ids.shape[1])
        features = None if self.features is None else self.features.where(live[..., None], 0)
        return Source(self.ids.long().where(live, PAD), self.lengths, features)

    def bucketed(self) -> "Source":
        """Padded to one of a few widths, at most a quarter wider beyond 512, so that graphs can be reused."""
        steps = self.ids.shape[1]
        padding = -steps % max(128, 1 << max(steps.bit_length() - 3, 0))
        if not padding:
            return self
        features = None if self.features is None else F.pad(self.features, (0, 0, 0, padding))
        return Source(F.pad(self.ids, (0, padding)), self.lengths.clamp_max(steps), features)


def check_ids(name: str, ids: Tensor, lengths: Tensor, vocab_size: int) -> Tensor:
    """Checks ids [B,S] up to their lengths, and returns the lengths as the ops want them."""
    lengths = checked_lengths(f"{name}_lengths", lengths, ids)
    check_integers(name, ids * within(lengths, ids.shape[1]) if ids.is_cpu else ids, vocab_size - 1)
    return lengths
