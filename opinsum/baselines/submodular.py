"""Word coverage with weights learnt by a large margin (Sipos, Shivaswamy and Joachims 2012).

A summary is worth the sum of the importances of the distinct words it covers, and a word's importance is linear in its
features. With a budget of one sentence, the paper's greedy search is a single exact step.
"""

import json
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from opinsum.baselines.base import Baseline
from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.text import TokenizedCorpus
from opinsum.text.arrays import count_pairs, look_up
from opinsum.text.words import TITLE_MARK

FILM_WEIGHTS = Path(__file__).with_suffix(".json")
KINDS = ("content", "capitalised", "function", "punctuation", "title")
# A feature says that a word is of some kind, and that at least this share of the other sentences use it.
SHARES = (0, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4)
L2 = 1.0


class Submodular(Baseline):
    """`weights` has a row for each of `KINDS` and a column for each of `SHARES`."""

    def __init__(self, weights: np.ndarray) -> None:
        self.weights = weights

    @classmethod
    def load(cls, path: str | Path = FILM_WEIGHTS) -> "Submodular":
        weights = json.loads(Path(path).read_text(encoding="utf-8"))
        return cls(np.array([weights[kind] for kind in KINDS]))

    def save(self, path: str | Path) -> None:
        weights = dict(zip(KINDS, self.weights.round(8).tolist(), strict=True))
        Path(path).write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")

    @classmethod
    def fit(cls, clusters: Iterable[Cluster]) -> "Submodular":
        """Learn from clusters with references to prefer the sentence with the best ROUGE-1 F."""
        from opinsum.evaluation.rouge import ROUGES, rouge_tokens

        referenced = [cluster for cluster in clusters if cluster.references]
        corpus = TokenizedCorpus.from_clusters(referenced)
        if not (corpus.sizes > 1).any():
            raise OpinsumError("fitting needs a cluster with a reference summary and two sentences or more")
        wanted = [[rouge_tokens(reference) for reference in cluster.references] for cluster in referenced]
        pairs = zip(corpus.units.text, corpus.units.cluster, strict=True)
        gains = np.array([ROUGES["rouge-1"](rouge_tokens(text), wanted[cluster]).f for text, cluster in pairs])
        return cls(_fit_margin(_coverage(corpus), gains, corpus.units.cluster).reshape(len(KINDS), len(SHARES)))

    def score(self, corpus: TokenizedCorpus) -> np.ndarray:
        return _coverage(corpus) @ self.weights.ravel()


def _coverage(corpus: TokenizedCorpus) -> np.ndarray:
    """For each sentence, the sum of the features of its distinct stems."""
    units, lexicon = corpus.units, corpus.units.lexicon
    # Each array from here on has an entry for the first token of each stem in each sentence.
    _, first = np.unique(units.sentence.astype(np.int64) * len(lexicon.stems) + units.stems, return_index=True)
    sentences, stems, words = units.sentence[first], units.stems[first], units.words[first]
    clusters = units.cluster[sentences]
    uses = look_up(count_pairs(clusters, stems, (len(corpus), len(lexicon.stems))), clusters, stems)
    share = (uses - 1) / corpus.sizes[clusters]  # its other uses, over the cluster's sentences

    content = lexicon.is_content[words]
    capitalised = content & lexicon.is_capital[units.forms[first]] & (first != units.starts[sentences])
    tests = {  # the first that holds gives the kind
        "title": units.among({TITLE_MARK})[first],
        "capitalised": capitalised,
        "content": content,
        "function": lexicon.is_word[words],
    }
    kinds = np.select(list(tests.values()), [KINDS.index(kind) for kind in tests], KINDS.index("punctuation"))
    shape = (len(units), len(KINDS))
    counts = [count_pairs(sentences, kinds, shape, share >= least).toarray() for least in SHARES]
    return np.stack(counts, axis=-1).reshape(len(units), len(KINDS) * len(SHARES)).astype(float)


def _fit_margin(features: np.ndarray, gains: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """A structural SVM: in each cluster, the best sentence must lead every other by as much as its gain does."""
    _, starts, groups = np.unique(clusters, return_index=True, return_inverse=True)

    def best_in_cluster(values: np.ndarray) -> np.ndarray:
        """For each cluster, the first sentence that has its highest value."""
        tops = np.flatnonzero(values == np.maximum.reduceat(values, starts)[groups])
        return tops[np.searchsorted(tops, starts)]

    best = best_in_cluster(gains)
    margins = gains[best][groups] - gains

    def objective(weights: np.ndarray) -> tuple[float, np.ndarray]:
        """The hinge loss against each cluster's worst offender, with the L2 penalty; and its gradient."""
        rival = best_in_cluster(features @ weights + margins)
        differences = (features[rival] - features[best]).mean(axis=0)
        loss = L2 / 2 * weights @ weights + differences @ weights + margins[rival].mean()
        return loss, L2 * weights + differences

    return minimize(objective, np.zeros(features.shape[1]), jac=True, method="L-BFGS-B").x
