"""A linear vote on a review's side from its words and pairs of words. It errs in other places than the network does."""

import zlib

import numpy as np
from scipy.sparse import csr_array

from opinsum.text.arrays import offsets
from opinsum.text.clauses import Clauses

COLUMNS = 1 << 18  # words and pairs are hashed, so none is stored
_SHORT = 12  # tokens


def word_scores(clauses: Clauses, lengths: np.ndarray, votes: np.ndarray) -> np.ndarray:
    """Log-odds. A short review is left to the network, since one negation may turn it and words alone miss that."""
    return (word_features(clauses, lengths) @ votes) * (lengths / _SHORT - 1).clip(0, 1)


def word_features(clauses: Clauses, lengths: np.ndarray) -> csr_array:
    """Reviews by columns, for reviews that have these many of the tokens."""
    spellings = [word.encode("utf-8", "replace") for word in clauses.words.small.tolist()]
    marks = np.fromiter(map(zlib.crc32, spellings), np.int64, len(spellings))[clauses.tokens]
    before = np.roll(marks, 1)
    before[clauses.sentence_starts[:-1][clauses.sizes > 0]] = 0
    columns = np.stack([marks, (marks + 1_000_003 * before) >> 7], 1).ravel() & (COLUMNS - 1)
    weights = np.repeat((lengths + _SHORT).astype(np.float32) ** -0.5, 2 * lengths)
    return csr_array((weights, columns, offsets(2 * lengths)), shape=(len(lengths), COLUMNS))
