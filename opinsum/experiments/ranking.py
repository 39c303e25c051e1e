"""Wang and Ling's Figure 2: the importance ranker beside its rivals."""

from collections.abc import Mapping
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from sklearn.svm import LinearSVR

from opinsum.evaluation.statistics import Scores
from opinsum.experiments.datasets import Dataset
from opinsum.experiments.findings import HEADINGS, Claim, Findings, Plot, cell, table
from opinsum.experiments.lab import Lab, kept
from opinsum.experiments.measure import Measure
from opinsum.importance import fit_ridge_grid, gold_labels, ranking_metrics, unit_features
from opinsum.importance.measures import MEASURES
from opinsum.importance.ranker import L2S, PAIR_WEIGHTS, group_metrics
from opinsum.linguistics import Knowledge
from opinsum.text import Background, TokenizedCorpus

COSTS = (0.0001, 0.001, 0.01, 0.1)
RANKER, RIDGE, LEXICAL = "Pairwise ridge", "Plain ridge", "Pairwise, lexical features"


def run(labs: Mapping[str, Lab]) -> Findings:
    blocks, claims, panels = [], [], {}
    for name, lab in labs.items():
        lab.setup.progress(description=f"Tuning the rankers ({name})")
        tuned = kept(lab.folder / "rankings.json", partial(_rank, lab.dataset, lab.setup.knowledge))
        found = {ranker: _measure(np.array(scores), lab.test_corpus) for ranker, (_, scores) in tuned.items()}
        rows = ([ranker, tuned[ranker][0], *map(cell, figures.values())] for ranker, figures in found.items())
        blocks.append(table([name.capitalize(), "Chosen", *found[RANKER]], rows, text_columns=2))
        panels[name.capitalize()] = found
        claims += [
            Claim(f"The ranker beats length and centroid ({name})", _gains(found, "Length", "Centroid")),
            Claim(f"The ranker beats SVR ({name})", _gains(found, "SVR")),
            Claim(f"The pairwise term improves plain ridge ({name})", _gains(found, RIDGE)),
        ]
    note = "λ, β and SVR's C are chosen by NDCG@5 on the development clusters. The lexical features need no spaCy."
    return Findings("Importance estimation (Figure 2)", [*blocks, note], claims, Plot("ranking.png", panels))


def _gains(found: Mapping[str, Mapping[str, Measure]], *rivals: str) -> dict[str, Measure]:
    ours = found[RANKER]
    return {f"{metric} over {rival}": ours[metric] - found[rival][metric] for rival in rivals for metric in ours}


def _measure(scores: np.ndarray, test: TokenizedCorpus) -> dict[str, Measure]:
    per_cluster = group_metrics(scores, gold_labels(test), test.units.cluster)
    return {HEADINGS[metric]: Measure.of(Scores.averaged(values)) for metric, values in per_cluster.items()}


def _rank(dataset: Dataset, knowledge: Knowledge) -> dict[str, tuple[str, list[float]]]:
    """Each ranker's tuned settings, and its score for each test unit."""
    corpora = train, dev, test = [
        TokenizedCorpus.from_clusters(part) for part in (dataset.train, dataset.dev, dataset.test)
    ]
    background, labels, dev_labels = Background.of(train), gold_labels(train), gold_labels(dev)
    full, lexical = ([unit_features(part, background, known) for part in corpora] for known in (knowledge, Knowledge()))

    def ridges(features: list[csr_array], pair_weights: tuple[float, ...]) -> dict[str, np.ndarray]:
        grid = fit_ridge_grid(features[0], labels, train.units.cluster, pair_weights, L2S, tolerance=1e-4)
        return {f"λ {pair_weights[i]:g}, β {L2S[j]:g}": grid[i, j] for i, j in np.ndindex(grid.shape[:2])}

    def tune(features: list[csr_array], choices: dict[str, np.ndarray]) -> tuple[str, list[float]]:
        def merit(name: str) -> float:
            return ranking_metrics(features[1] @ choices[name], dev_labels, dev.units.cluster)["ndcg@5"]

        best = max(choices, key=merit)
        return best, (features[2] @ choices[best]).tolist()

    return {
        RANKER: tune(full, ridges(full, PAIR_WEIGHTS)),
        RIDGE: tune(full, ridges(full, (0.0,))),
        "SVR": tune(full, {f"C {cost:g}": _fit_svr(full[0], labels, cost) for cost in COSTS}),
        "Length": ("", test.units.lengths.tolist()),
        "Centroid": ("", lexical[2][:, [MEASURES.index("centroidness")]].toarray().ravel().tolist()),
        LEXICAL: tune(lexical, ridges(lexical, PAIR_WEIGHTS)),
    }


def _fit_svr(features: csr_array, labels: np.ndarray, cost: float) -> np.ndarray:
    svr = LinearSVR(C=cost, epsilon=0.1, fit_intercept=False, tol=1e-2, random_state=0)  # one feature is a bias
    return svr.fit(features, labels).coef_
