"""Fitting the ranker to a corpus, and judging a ranking."""

import logging

import numpy as np

from opinsum.importance.measures import MEASURES, gold_labels, unit_features
from opinsum.importance.ridge import fit_ridge_grid
from opinsum.linguistics import Knowledge
from opinsum.linguistics.inputs import unit_count_size
from opinsum.text import Background, TokenizedCorpus
from opinsum.text.arrays import group_max, rank_in_group

log = logging.getLogger(__name__)

# The values of λ and β that training, and the reproduction of Figure 2, choose from. A larger λ or a smaller β
# makes the solver much slower, and neither was best on the development clusters of either corpus.
PAIR_WEIGHTS = (0.0, 0.001, 0.01, 0.1)
L2S = (100.0, 1000.0, 10_000.0)


def fit_ranker(
    corpus: TokenizedCorpus,
    dev: TokenizedCorpus | None,
    background: Background,
    device: str = "auto",
    knowledge: Knowledge | None = None,
    added_measures: bool = True,
) -> np.ndarray:
    """Weights for `unit_features`, with λ and β chosen by NDCG@5 on `dev`. With no references, centrality alone."""
    labels = gold_labels(corpus)
    if not labels.any():
        return np.eye(1, ranker_size(background, knowledge), MEASURES.index("centrality"), dtype=np.float32)[0]
    labelled = np.isin(corpus.units.cluster, corpus.references.cluster)
    features = unit_features(corpus, background, knowledge, added_measures)[labelled]
    groups = corpus.units.cluster[labelled]
    grid = fit_ridge_grid(features, labels[labelled], groups, PAIR_WEIGHTS, L2S, device, tolerance=1e-4)

    judged = dev if dev is not None and len(dev.references) else corpus
    candidates, judged_labels = grid.reshape(-1, grid.shape[-1]), gold_labels(judged)
    scores = unit_features(judged, background, knowledge, added_measures) @ candidates.T
    metrics = [ranking_metrics(column, judged_labels, judged.units.cluster) for column in scores.T]
    best = max(range(len(metrics)), key=lambda point: metrics[point]["ndcg@5"])
    figures = ", ".join(f"{name.upper()} {value:.3f}" for name, value in metrics[best].items())
    log.info("Ranker: λ %g, β %g; %s", PAIR_WEIGHTS[best // len(L2S)], L2S[best % len(L2S)], figures)
    return candidates[best].astype(np.float32)


def ranker_size(background: Background, knowledge: Knowledge | None) -> int:
    """The columns of `unit_features`."""
    return len(MEASURES) + len(background.stems) + (unit_count_size(knowledge) if knowledge else 0)


def ranking_metrics(scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    """MRR, NDCG@3 and NDCG@5, over the groups that have a relevant unit: one with a label above 0."""
    per_group = group_metrics(scores, labels, groups)
    return {name: float(values.sum() / max(len(values), 1)) for name, values in per_group.items()}


def group_metrics(scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> dict[str, np.ndarray]:
    """The values that `ranking_metrics` averages."""
    distinct, groups = np.unique(groups, return_inverse=True)
    relevant = labels > 0
    answerable = np.bincount(groups, relevant, len(distinct)) > 0
    order, ideal = np.lexsort((-scores, groups)), np.lexsort((~relevant, groups))
    groups = groups[order]
    ranks = rank_in_group(groups) + 1

    def gain(ranking: np.ndarray, depth: int) -> np.ndarray:
        return np.bincount(groups, relevant[ranking] * (ranks <= depth) / np.log2(ranks + 1))[answerable]

    per_group = {"mrr": group_max(groups, relevant[order] / ranks, len(distinct))[answerable]}
    return per_group | {f"ndcg@{depth}": gain(order, depth) / gain(ideal, depth) for depth in (3, 5)}
