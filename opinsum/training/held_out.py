"""What is set aside: clusters to develop on, and sentences that stand in for summaries."""

import math
from collections.abc import Sequence

import numpy as np

from opinsum.corpus import Cluster
from opinsum.text import TokenizedCorpus
from opinsum.text.arrays import rank_in_group

DEV_SHARE, MOST_DEV_CLUSTERS, FEWEST_TO_SPLIT = 0.1, 300, 5
FOLDS = 3
MOST_DEV_TARGETS = 768


def split_off_dev(clusters: Sequence[Cluster], seed: int) -> tuple[list[Cluster], list[Cluster]]:
    """Training and development clusters.

    If any cluster has a summary, only such clusters are set aside. With too few to choose from, none is.
    """
    usable = [index for index, cluster in enumerate(clusters) if any(text.strip() for text in cluster.references)]
    usable = usable or list(range(len(clusters)))
    count = min(math.ceil(DEV_SHARE * len(usable)), MOST_DEV_CLUSTERS) if len(usable) >= FEWEST_TO_SPLIT else 0
    chosen = set(np.random.default_rng(seed).choice(usable, count, replace=False).tolist())
    return (
        [cluster for index, cluster in enumerate(clusters) if index not in chosen],
        [clusters[index] for index in sorted(chosen)],
    )


def consensus_folds(corpus: TokenizedCorpus, share: float) -> list[np.ndarray]:
    """Disjoint masks of the units that read most like a consensus: about `share` of each cluster's whole sentences.

    A fold is held out whole before any feature is computed, so nothing in the input can betray its targets.
    """
    cluster, is_whole = corpus.units.cluster, corpus.units.well_formed
    dissents = corpus.polarity * corpus.mood[cluster] < 0
    order = np.lexsort((-corpus.centrality, dissents, ~is_whole, cluster))
    ranks = np.empty_like(order)
    ranks[order] = rank_in_group(cluster)
    quota = np.maximum(1, share * np.bincount(cluster, is_whole, len(corpus)))
    chosen = (ranks < quota[cluster]) & (corpus.sizes[cluster] > 1)
    folds = (chosen & (ranks % FOLDS == fold) for fold in range(FOLDS))
    return [fold for fold in folds if fold.any()]


def thinned(mask: np.ndarray) -> np.ndarray:
    """An even sample of `mask`, small enough to score at every check."""
    stride = math.ceil(mask.sum() / MOST_DEV_TARGETS)
    return mask & ((mask.cumsum() - 1) % stride == 0)
