"""The features of a unit (Wang and Ling, Table 1), and its gold importance."""

import numpy as np
from scipy import sparse

from opinsum.linguistics import Knowledge
from opinsum.linguistics.inputs import unit_counts
from opinsum.text import Background, TokenizedCorpus
from opinsum.text.arrays import count_pairs, group_max, look_up, rows_of, with_values
from opinsum.text.tokenized import overlap
from opinsum.text.words import TITLE_MARK

MEASURES = (
    "centrality",
    "consensus",
    "centroidness",
    "mean tf-idf",
    "max tf-idf",
    "words",
    "content words",
    "capitals",
    "title",
    "well formed",
    "sentiment",
    "strength",
    "agreement",
    "smallness",
    "bias",
)
_IN_TABLE_1 = {"centroidness", "mean tf-idf", "max tf-idf", "words", "bias"}


def gold_labels(corpus: TokenizedCorpus) -> np.ndarray:
    """The content words that each unit shares with its references, over its cluster's largest such count."""
    wanted = corpus.pool(corpus.references)
    return _relative(corpus, overlap(corpus.units, with_values(wanted, np.ones_like(wanted.data))))


def unit_features(
    corpus: TokenizedCorpus, background: Background, knowledge: Knowledge | None = None, added_measures: bool = True
) -> sparse.csr_array:
    """A column for each of MEASURES and of the background's stems, then the counts that `knowledge` adds.

    Without `added_measures`, those that are not the paper's are zero, so a ranker fitted to them gives them no weight.
    """
    units, bags, counts = corpus.units, corpus.units.bags, corpus.counts
    rows, content_words = rows_of(bags), np.diff(bags.indptr)
    idf = -np.log(background.rates_of(units.lexicon)) / 10
    tf_idf = look_up(counts, units.cluster[rows], bags.indices) * idf[bags.indices]
    centroid_norms = np.sqrt(with_values(counts, counts.data**2) @ idf**2)[units.cluster]
    norms = np.sqrt(bags @ idf**2) * centroid_norms
    measures = {
        "centrality": _relative(corpus, corpus.centrality),
        "consensus": _relative(corpus, overlap(units, corpus.shares)),
        "centroidness": np.bincount(rows, tf_idf * idf[bags.indices], len(units)) / np.maximum(norms, 1e-9),
        "mean tf-idf": _relative(corpus, np.bincount(rows, tf_idf, len(units)) / np.maximum(content_words, 1)),
        "max tf-idf": _relative(corpus, group_max(rows, tf_idf, len(units))),
        "words": np.minimum(units.lengths, 60) / 30,
        "content words": np.minimum(content_words, 30) / 15,
        "capitals": np.minimum(units.count(units.lexicon.is_capital[units.forms]), 10) / 5,
        "title": units.count(units.among({TITLE_MARK})) > 0,
        "well formed": units.well_formed,
        "sentiment": corpus.polarity,
        "strength": np.abs(corpus.polarity),
        "agreement": corpus.polarity * corpus.mood[units.cluster],
        "smallness": corpus.sizes[units.cluster] ** -0.5,
        "bias": np.ones(len(units)),
    }
    columns = background.columns(units.lexicon)[bags.indices]
    unigrams = count_pairs(rows[columns >= 0], columns[columns >= 0], (len(units), len(background.stems)))
    dense = np.stack([measures[name] for name in MEASURES], axis=1, dtype=np.float32)
    if not added_measures:
        dense[:, [name not in _IN_TABLE_1 for name in MEASURES]] = 0
    counted = unit_counts(knowledge, units) if knowledge else []
    return sparse.hstack([sparse.csr_array(dense), unigrams, *counted], format="csr")


def _relative(corpus: TokenizedCorpus, values: np.ndarray) -> np.ndarray:
    """Each unit's value over the largest in its cluster."""
    cluster = corpus.units.cluster
    return values / np.maximum(group_max(cluster, values, len(corpus)), 1e-9)[cluster]
