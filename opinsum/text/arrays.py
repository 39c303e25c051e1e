"""Helpers for ragged and sparse arrays."""

import numpy as np
from scipy.sparse import csr_array


def offsets(lengths: np.ndarray) -> np.ndarray:
    """Where each of some consecutive runs starts, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def rank_in_group(groups: np.ndarray) -> np.ndarray:
    """0, 1, 2... along each run of equal values."""
    positions = np.arange(len(groups))
    begins = np.diff(groups, prepend=-1) != 0
    return positions - np.maximum.accumulate(positions * begins)


def count_pairs(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], weights: np.ndarray | None = None
) -> csr_array:
    """How often each (row, column) occurs, or the sum of its weights."""
    weights = np.ones(len(rows), np.float32) if weights is None else weights.astype(np.float32)
    return csr_array((weights, (rows.astype(np.int32), columns.astype(np.int32))), shape=shape)


def rows_of(matrix: csr_array) -> np.ndarray:
    """The row of each stored value."""
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def with_values(matrix: csr_array, values: np.ndarray) -> csr_array:
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def look_up(matrix: csr_array, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """`matrix[rows, columns]`, which SciPy returns as a sparse array when there are no indices."""
    return matrix[rows, columns] if len(rows) else np.zeros(0, matrix.dtype)


def group_max(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """The largest value in each of `count` groups, and at least 0."""
    largest = np.zeros(count, values.dtype)
    np.maximum.at(largest, groups, values)
    return largest


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The positions in each of some runs, end to end."""
    ends = np.cumsum(lengths, dtype=np.int64)
    return np.repeat(starts - (ends - lengths), lengths) + np.arange(ends[-1] if len(ends) else 0)
