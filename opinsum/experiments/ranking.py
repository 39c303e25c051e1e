"""Wang and Ling's Figure 2: the importance ranker beside its rivals."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.svm import LinearSVR

from opinsum.evaluation.statistics import Scores
from opinsum.experiments.findings import HEADINGS, Claim, Findings, Plot, cell, table
from opinsum.experiments.lab import Lab
from opinsum.experiments.measure import Measure
from opinsum.experiments.storage import load_or_compute
from opinsum.importance import fit_ridge_grid, gold_labels, ranking_metrics, unit_features
from opinsum.importance.measures import MEASURES
from opinsum.importance.ranker import L2S, PAIR_WEIGHTS, group_metrics
from opinsum.linguistics import Knowledge
from opinsum.text import Background, TokenizedCorpus

COSTS = (0.0001, 0.001, 0.01, 0.1)  # SVR's C
RANKER, RIDGE, LEXICAL = "Pairwise ridge", "Plain ridge", "Pairwise, lexical features"


class _Features(NamedTuple):
    train: csr_array
    dev: csr_array
    test: csr_array


def run(labs: Mapping[str, Lab]) -> Findings:
    blocks, claims, panels = [], [], {}
    for corpus, lab in labs.items():
        lab.setup.progress(description=f"Tuning the rankers ({corpus})")
        found, rows = {}, []
        for ranker, (chosen, scores) in load_or_compute(lab.folder / "rankings.json", partial(_rank, lab)).items():
            found[ranker] = _measure(np.array(scores), lab.test_corpus)
            rows.append([ranker, chosen, *map(cell, found[ranker].values())])
        blocks.append(table([corpus.capitalize(), "Chosen", *found[RANKER]], rows, text_columns=2))
        panels[corpus.capitalize()] = found
        claims += [
            Claim(f"The ranker beats length and centroid ({corpus})", _gains(found, "Length", "Centroid")),
            Claim(f"The ranker beats SVR ({corpus})", _gains(found, "SVR")),
            Claim(f"The pairwise term improves plain ridge ({corpus})", _gains(found, RIDGE)),
        ]
    note = "λ, β and SVR's C are chosen by NDCG@5 on the development clusters. The lexical features need no spaCy."
    return Findings("Importance estimation (Figure 2)", [*blocks, note], claims, Plot("ranking.png", panels))


def _gains(found: Mapping[str, Mapping[str, Measure]], *rivals: str) -> dict[str, Measure]:
    ours = found[RANKER]
    return {f"{metric} over {rival}": ours[metric] - found[rival][metric] for rival in rivals for metric in ours}


def _measure(scores: np.ndarray, test: TokenizedCorpus) -> dict[str, Measure]:
    per_cluster = group_metrics(scores, gold_labels(test), test.units.cluster)
    return {HEADINGS[metric]: Measure.of(Scores.averaged(values)) for metric, values in per_cluster.items()}


def _rank(lab: Lab) -> dict[str, tuple[str, list[float]]]:
    """Each ranker's tuned settings, and its score for each test unit."""
    setup = lab.setup
    train, dev, test = setup.tokenize(lab.dataset.train), setup.tokenize(lab.dataset.dev), lab.test_corpus
    background, labels, dev_labels = Background.of(train), gold_labels(train), gold_labels(dev)

    def features_with(knowledge: Knowledge) -> _Features:
        added = setup.recipe.added_measures
        return _Features(*(unit_features(part, background, knowledge, added) for part in (train, dev, test)))

    def tune(features: _Features, weights: Mapping[str, np.ndarray]) -> tuple[str, list[float]]:
        def merit(name: str) -> float:
            return ranking_metrics(features.dev @ weights[name], dev_labels, dev.units.cluster)["ndcg@5"]

        best = max(weights, key=merit)
        return best, (features.test @ weights[best]).tolist()

    def tune_ridge(features: _Features, pair_weights: Sequence[float]) -> tuple[str, list[float]]:
        grid = fit_ridge_grid(features.train, labels, train.units.cluster, pair_weights, L2S, tolerance=1e-4)
        weights = {f"λ {pair_weights[i]:g}, β {L2S[j]:g}": grid[i, j] for i, j in np.ndindex(grid.shape[:2])}
        return tune(features, weights)

    full, lexical = features_with(setup.knowledge), features_with(Knowledge())
    return {
        RANKER: tune_ridge(full, PAIR_WEIGHTS),
        RIDGE: tune_ridge(full, [0.0]),
        "SVR": tune(full, {f"C {cost:g}": _fit_svr(full.train, labels, cost) for cost in COSTS}),
        "Length": ("", test.units.lengths.tolist()),
        "Centroid": ("", lexical.test[:, [MEASURES.index("centroidness")]].toarray().ravel().tolist()),
        LEXICAL: tune_ridge(lexical, PAIR_WEIGHTS),
    }


def _fit_svr(features: csr_array, labels: np.ndarray, cost: float) -> np.ndarray:
    svr = LinearSVR(C=cost, epsilon=0.1, fit_intercept=False, tol=1e-2, random_state=0)  # one feature is a bias
    return svr.fit(features, labels).coef_
