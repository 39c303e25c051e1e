"""Batches drawn on the device, thousands of examples at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from opinsum.text.arrays import offsets
from opinsum.training.lessons import Arrays
from opinsum.writing.abstractive.preprocessor import LONGEST_TARGET
from opinsum.writing.abstractive.unit_table import UnitTable

LEAST_WEIGHT = 0.01
MOST_CANDIDATES = 1024
DEV_BATCH = 64
# Each new shape costs a CUDA graph, so widths are few.
SOURCE_WIDTHS = [base << power for power in range(11) for base in (32, 40, 48, 56)]
TARGET_WIDTHS = [16, 24, 32, 48, LONGEST_TARGET]


class Batch(NamedTuple):
    source: Tensor
    source_lengths: Tensor
    target: Tensor
    target_lengths: Tensor
    source_features: Tensor | None


class Pool:
    """Sets of examples as flat tensors on one device. Their targets are numbered in order, set after set."""

    def __init__(self, parts: Sequence[Arrays], units: int, device: torch.device, keep_order: bool = False) -> None:
        def put(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=device)

        def joined(name: str) -> np.ndarray:
            return np.concatenate([part[name] for part in parts])

        def starts(name: str) -> np.ndarray:
            return offsets(np.concatenate([np.diff(part[name]) for part in parts]))

        self.units, self.device, self.keep_order = units, device, keep_order
        self.table = UnitTable.of(joined("ids"), joined("features"), starts("unit_starts"), device)
        self.target_ids, self.target_starts = put(joined("target_ids")), put(starts("target_starts"))
        self.target_lengths = self.target_starts.diff()
        self.controls = put(joined("controls"))

        cluster_starts, importance = starts("cluster_starts"), joined("importance")
        sizes = np.diff(cluster_starts)
        firsts = offsets(np.array([len(part["cluster_starts"]) - 1 for part in parts]))[:-1]  # each set's first cluster
        clusters = np.concatenate([part["target_cluster"] + first for part, first in zip(parts, firsts, strict=True)])
        self.first_units, self.cluster_sizes = put(cluster_starts[clusters]), put(sizes[clusters])
        cluster_of_unit = np.repeat(np.arange(len(sizes)), sizes)
        self.ranked = put(np.lexsort((-importance, cluster_of_unit)))  # each cluster's units, best first
        self.log_weights = put(np.log(importance.clip(LEAST_WEIGHT, 1), dtype=np.float32))
        self.candidates = max(units, min(int(sizes.max()), MOST_CANDIDATES))

    def __len__(self) -> int:
        return len(self.target_lengths)

    def top_units(self, targets: Tensor) -> Tensor:
        """The most important units of each target's cluster, best first; -1 where it has too few."""
        return self._units_at(targets, torch.arange(self.units, device=self.device))

    def sample_units(self, targets: Tensor, sampling: str, generator: torch.Generator) -> Tensor:
        """Draw each target's units without replacement, by Gumbel top-k."""
        if sampling == "top":
            return self.top_units(targets)
        # A cluster too large to look at whole offers every n-th unit, from a random start.
        strides = -(-self.cluster_sizes[targets, None] // self.candidates)
        firsts = torch.randint(2**31, strides.shape, generator=generator, device=self.device) % strides
        units = self._units_at(targets, firsts + strides * torch.arange(self.candidates, device=self.device))
        keys = -torch.empty(units.shape, device=self.device).exponential_(generator=generator).log()
        if sampling == "importance":
            keys += self.log_weights[units]
        return units.gather(1, keys.masked_fill(units < 0, -torch.inf).topk(self.units).indices)

    def draw(
        self, targets: np.ndarray, sampling: str, seed: int, rank: int = 0, most_units: int | None = None
    ) -> list[Batch]:
        """One process's batches of `targets` [steps, processes, batch], regrouped so that like lengths go together.

        Processes that draw with one seed get the same shapes in the same order. Only this method waits for the device.
        """
        rows = torch.as_tensor(targets.ravel(), device=self.device)
        units = self.sample_units(rows, sampling, torch.Generator(self.device).manual_seed(seed))[:, :most_units]
        source_widths = _round_up(self.table.joined_lengths(units), SOURCE_WIDTHS)
        target_widths = _round_up(self.target_lengths[rows], TARGET_WIDTHS)
        order = (source_widths * LONGEST_TARGET + target_widths).argsort(stable=True).view(targets.shape)
        shapes = torch.stack([source_widths, target_widths], 1)[order].amax(dim=(1, 2)).cpu().numpy()

        batches: list[Batch] = []
        for shape in np.unique(shapes, axis=0):
            steps = torch.as_tensor(np.flatnonzero((shapes == shape).all(1)), device=self.device)
            chosen = order[steps, rank].ravel()
            batches += _split(self._gather(rows[chosen], units[chosen], *shape.tolist()), targets.shape[2])
        return [batches[index] for index in np.random.default_rng(seed).permutation(len(batches))]

    def in_order(self) -> list[Batch]:
        """Every target once, beside the top units of its cluster."""
        rows = torch.arange(len(self), device=self.device)
        return [
            self._gather(chunk, self.top_units(chunk), None, int(self.target_lengths[chunk].max()))
            for chunk in rows.split(DEV_BATCH)
        ]

    def _units_at(self, targets: Tensor, ranks: Tensor) -> Tensor:
        exists = ranks < self.cluster_sizes[targets, None]
        return torch.where(exists, self.ranked[self.first_units[targets, None] + ranks * exists], -1)

    def _gather(self, targets: Tensor, units: Tensor, source_width: int | None, target_width: int) -> Batch:
        if self.keep_order:
            units = units.sort().values
        source, source_lengths, features = self.table.join(units, self.controls[targets], source_width)
        lengths = self.target_lengths[targets]
        places = torch.arange(target_width, device=self.device)
        is_word = places < lengths[:, None]
        target = self.target_ids[self.target_starts[targets, None] + places * is_word].long() * is_word
        return Batch(source, source_lengths, target, lengths, features)


def _round_up(lengths: Tensor, widths: Sequence[int]) -> Tensor:
    choices = lengths.new_tensor(widths)
    return choices[torch.bucketize(lengths, choices)]


def _split(whole: Batch, size: int) -> list[Batch]:
    return [
        Batch._make(None if column is None else column[start : start + size] for column in whole)
        for start in range(0, len(whole.source), size)
    ]
