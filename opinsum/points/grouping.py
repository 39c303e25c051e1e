"""Remarks to groups that say the same thing, on the same side."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from opinsum.points.remarks import Finder, Remarks
from opinsum.text.arrays import count_pairs

_MOST_COMPARED = 1500  # remarks of one side; every pair of them is compared
_FAIR_SAMPLE = 30


@dataclass(frozen=True, eq=False)
class Group:
    """The reviews that say one thing. `clauses` begin their remarks in the sample, the most typical first."""

    side: int
    units: list[int]
    clauses: np.ndarray
    likeness: np.ndarray  # of each of those to the group
    topic: str = ""
    sureness: float = 0.0  # the topic's share

    @cached_property
    def tightness(self) -> float:
        """The mean likeness."""
        return float(self.likeness.sum()) / len(self.likeness)

    @cached_property
    def fair_sample(self) -> np.ndarray:
        """Some of the clauses, typical or not."""
        return np.sort(self.clauses)[:_FAIR_SAMPLE]


class Members(NamedTuple):
    """A row for each remark in each group: its first clause, the group, and its likeness to it."""

    clause: np.ndarray
    group: np.ndarray
    likeness: np.ndarray


@dataclass(frozen=True)
class Centres:
    """A centre is its group's mean vector, so its product with a remark is their mean likeness."""

    vectors: np.ndarray
    sides: np.ndarray
    finder: Finder

    @classmethod
    def among(cls, remarks: Remarks, voices: np.ndarray, finder: Finder) -> "Centres":
        """By average linkage. `voices` is how many times each remark counts."""
        centres, sides = [remarks.vectors[:0]], []
        for side in np.unique(remarks.side):
            rows = np.flatnonzero(remarks.side == side)[:_MOST_COMPARED]
            vectors, group = remarks.vectors[rows], np.zeros(1, int)
            if len(rows) > 1:
                distances = squareform(1 - vectors @ vectors.T, checks=False).clip(0)
                group = fcluster(linkage(distances, "average"), 1 - finder.alike, "distance") - 1
            means = count_pairs(
                group, np.arange(len(rows)), (group.max() + 1, len(rows)), 1 / np.bincount(group)[group]
            )
            centres.append((means @ vectors)[np.bincount(group, voices[rows]) > 1])
            sides += [side] * len(centres[-1])
        return cls(np.concatenate(centres), np.array(sides, dtype=int), finder)

    def assign(self, remarks: Remarks) -> Members:
        likeness = np.where(remarks.side[:, None] == self.sides, remarks.vectors @ self.vectors.T, -1)
        least = np.maximum(likeness.max(1, initial=-1) - self.finder.tie, self.finder.alike + self.finder.margin)
        rows, groups = np.nonzero(likeness >= least[:, None])
        return Members(remarks.first[rows], groups, likeness[rows, groups])
