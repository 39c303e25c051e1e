"""Continuous LexRank (Erkan and Radev 2004): PageRank over sentences, with TF-IDF cosines as the links."""

import numpy as np
from scipy.sparse import csr_array

from opinsum.baselines.base import Baseline
from opinsum.text import TokenizedCorpus
from opinsum.text.arrays import look_up, rows_of

DAMPING = 0.85
STEPS = 100  # the error shrinks by DAMPING at each


class LexRank(Baseline):
    """The matrix of cosines is never formed, so the cost is linear in the text."""

    def score(self, corpus: TokenizedCorpus) -> np.ndarray:
        vectors = _tf_idf(corpus)

        def through_links(values: np.ndarray) -> np.ndarray:
            return vectors @ (vectors.T @ values)

        # A sentence's link to itself makes its degree at least 1, unless it has no content word and so no link at all.
        degrees = np.maximum(through_links(np.ones(len(corpus.units))), 1)
        rank = np.ones(len(degrees))
        for _ in range(STEPS):
            rank = 1 - DAMPING + DAMPING * through_links(rank / degrees)
        return rank


def _tf_idf(corpus: TokenizedCorpus) -> csr_array:
    """Rows of unit length. Each cluster has columns of its own, so no link leaves a cluster."""
    bags = corpus.units.bags
    rows = rows_of(bags)
    clusters = corpus.units.cluster[rows].astype(np.int64)
    weights = np.log1p(corpus.sizes[clusters] / look_up(corpus.counts, clusters, bags.indices))
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    distinct, columns = np.unique(clusters * bags.shape[1] + bags.indices, return_inverse=True)
    return csr_array((weights, columns, bags.indptr), shape=(bags.shape[0], len(distinct)))
