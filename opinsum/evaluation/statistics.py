"""From per-cluster scores to a figure, its confidence interval and a paired test."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.stats import rankdata, wilcoxon

RESAMPLES = 1000
CONFIDENCE = 0.95
_MOST_ENUMERATED = 13  # up to here SciPy tries every choice of signs too, but takes seconds over it


@dataclass(frozen=True)
class Scores:
    """One system on one metric.

    `items` [N] is each cluster's own score. `pool` maps rows of weights [R,N], which count how often each cluster was
    drawn, to the corpus figures [R].
    """

    items: np.ndarray
    pool: Callable[[np.ndarray], np.ndarray]

    @classmethod
    def averaged(cls, values: Iterable[float], scale: float = 100) -> "Scores":
        """Scores whose corpus figure is their mean; by default shares, given in percent."""
        items = scale * np.fromiter(values, float)
        return cls(items, lambda weights: weights @ items / len(items))

    @property
    def value(self) -> float:
        return float(self.pool(np.ones((1, len(self.items))))[0])


@dataclass(frozen=True)
class Figure:
    """A corpus figure, its 95% interval, and Wilcoxon's p against the first system (None for that system itself)."""

    value: float
    low: float
    high: float
    p_value: float | None


def draw_resamples(size: int, strata: np.ndarray | None = None) -> np.ndarray:
    """Bootstrap weights [RESAMPLES,size], the same on every run. Items with one label in `strata` keep their number."""
    strata = np.zeros(size) if strata is None else strata
    generator, weights = np.random.default_rng(0), np.empty((RESAMPLES, size))
    for label in np.unique(strata):
        count = np.count_nonzero(strata == label)
        weights[:, strata == label] = generator.multinomial(count, np.full(count, 1 / count), RESAMPLES)
    return weights


def estimate(scores: Scores, resamples: np.ndarray, rival: Scores | None) -> Figure:
    """A percentile bootstrap over clusters, and a two-sided signed-rank test against `rival`."""
    tail = (1 - CONFIDENCE) / 2
    low, high = np.quantile(scores.pool(resamples), [tail, 1 - tail])
    p_value = None if rival is None else signed_rank_p(scores.items - rival.items)
    return Figure(scores.value, float(low), float(high), p_value)


def signed_rank_p(differences: np.ndarray) -> float:
    """Wilcoxon's two-sided test, as SciPy makes it by default."""
    differences = differences.round(9)  # or rounding error would break ties between ranks
    if len(differences) > _MOST_ENUMERATED and differences.any():
        return float(wilcoxon(differences).pvalue)
    differences = differences[differences != 0]
    ranks = rankdata(np.abs(differences))
    sums = np.zeros(1)  # of the signed ranks, for every choice of signs
    for rank in ranks:
        sums = np.concatenate([sums - rank, sums + rank])
    return float(np.mean(np.abs(sums) >= abs(ranks @ np.sign(differences))))
