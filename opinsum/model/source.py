"""The model's inputs, checked and with their padding made harmless."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from opinsum.ops.checks import check_floats, check_integers, check_shapes, checked_lengths, within
from opinsum.special_ids import PAD

LOOKUP_SIZE = 8  # the width of a discrete feature's vector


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


class FeatureTables(nn.ModuleList):
    """Replaces the first features, which hold ids, by vectors from a lookup table each."""

    def __init__(self, sizes: Sequence[int], feature_size: int) -> None:
        if len(sizes) > feature_size:
            raise ValueError(f"feature_size must count the {len(sizes)} discrete features, but is {feature_size}")
        super().__init__(embedding(size, LOOKUP_SIZE) for size in sizes)
        self.sizes, self.output_size = tuple(sizes), feature_size + len(sizes) * (LOOKUP_SIZE - 1)

    def forward(self, features: Tensor) -> Tensor:
        if not self.sizes:
            return features
        vectors = []
        for table, size, ids in zip(self, self.sizes, features.long().unbind(-1), strict=False):
            check_integers("a discrete source feature", ids, size - 1)
            vectors.append(table(ids.clamp(0, size - 1)))
        return torch.cat([*vectors, features[..., len(self) :]], -1)


def embedding(count: int, size: int) -> nn.Embedding:
    table = nn.Embedding(count, size)
    nn.init.normal_(table.weight, std=0.1)  # torch's 1.0 saturates the gates and a tied softmax
    return table


def check_ids(name: str, ids: Tensor, lengths: Tensor, vocab_size: int) -> Tensor:
    """Checks ids [B,S] up to their lengths, and returns the lengths as the ops want them."""
    lengths = checked_lengths(f"{name}_lengths", lengths, ids)
    check_integers(name, ids * within(lengths, ids.shape[1]) if ids.is_cpu else ids, vocab_size - 1)
    return lengths
