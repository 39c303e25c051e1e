"""A figure that knows how far it would move with other test clusters and other seeds."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import stats

from opinsum.evaluation.statistics import CONFIDENCE, Scores, draw_resamples, signed_rank_p


@dataclass(frozen=True)
class Measure:
    """Each array has a row for each seed; a system that is not trained has one row.

    `figures` [seeds, 1 + resamples] is the figure on the test set, then on each bootstrap resample of it. `items`
    [seeds, clusters] is each cluster's own score. All measures of a test set share the resamples, so a difference
    between two is paired.
    """

    figures: np.ndarray
    items: np.ndarray

    @classmethod
    def of(cls, scores: Scores) -> "Measure":
        figures = np.append(scores.value, scores.pool(draw_resamples(len(scores.items))))
        return cls(figures[None], scores.items[None])

    @classmethod
    def over_seeds(cls, measures: Iterable["Measure"]) -> "Measure":
        figures, items = zip(*((measure.figures, measure.items) for measure in measures), strict=True)
        return cls(np.vstack(figures), np.vstack(items))

    @classmethod
    def mean(cls, measures: Iterable["Measure"]) -> "Measure":
        figures, items = zip(*((measure.figures, measure.items) for measure in measures), strict=True)
        return cls(np.mean(figures, axis=0), np.mean(items, axis=0))

    def __sub__(self, other: "Measure") -> "Measure":
        return Measure(self.figures - other.figures, self.items - other.items)

    def withheld(self) -> "Measure":
        """A figure that must not be reported. It is NaN, so any mean or difference with it is withheld too."""
        return Measure(np.full_like(self.figures, np.nan), np.full_like(self.items, np.nan))

    @property
    def is_withheld(self) -> bool:
        return math.isnan(self.value)

    @property
    def value(self) -> float:
        return float(self.figures[:, 0].mean())

    @property
    def margin(self) -> float:
        """Half the width of the interval: the two variances summed, with Satterthwaite's degrees of freedom."""
        seeds = len(self.figures)
        by_clusters = self.figures[:, 1:].mean(axis=0).var()
        by_seeds = self.figures[:, 0].var(ddof=1) / seeds if seeds > 1 else 0
        variance = by_clusters + by_seeds
        freedom = (seeds - 1) * (variance / by_seeds) ** 2 if by_seeds else math.inf
        return float(stats.t.ppf((1 + CONFIDENCE) / 2, freedom) * math.sqrt(variance))

    @property
    def strength(self) -> float:
        """The value in margins: above 1, the whole interval lies above zero."""
        return self.value / max(self.margin, 1e-9)  # so that rounding error decides nothing

    @property
    def p_value(self) -> float:
        """For a difference: Wilcoxon's two-sided test, on each cluster's mean over the seeds."""
        return signed_rank_p(self.items.mean(axis=0))
