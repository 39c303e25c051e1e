"""Ridge regression with a pairwise preference term (Wang and Ling, Eq. 8-9), on SciPy or CuPy.

The pairs (label > 0, label = 0) of each cluster are the edges of a graph on the rows. With its Laplacian G, the
pairwise Gram matrix is RᵀGR, and a product with G needs only a sum over each side of each cluster: no pair is listed.
"""

import logging
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from opinsum.errors import OpinsumError

log = logging.getLogger(__name__)

Array = Any  # NumPy's, CuPy's or a sparse one of either

_WIDEST_DIRECT = 1024
_MOST_CELLS_TO_DENSIFY = 1 << 24
_STEPS_BETWEEN_CHECKS = 10  # a check waits for the GPU
_MOST_STEPS = 10_000
_LEAST_CELLS_FOR_A_GPU = 2_000_000  # an estimate: with fewer, SciPy finishes before CuPy has compiled


def fit_ridge(
    features: Array, labels: ArrayLike, groups: ArrayLike, pair_weight: float, l2: float, device: str = "auto"
) -> np.ndarray:
    """The weights [d] that minimise Eq. 8 with λ = `pair_weight` and β = `l2`.

    `features` is a NumPy or SciPy sparse array [n,d], and `groups` names each row's cluster, in any order.
    `device` is "cpu", "cuda" or "auto", which takes the GPU for a large problem if CuPy works there.
    """
    return fit_ridge_grid(features, labels, groups, [pair_weight], [l2], device)[0, 0]


def fit_ridge_grid(
    features: Array,
    labels: ArrayLike,
    groups: ArrayLike,
    pair_weights: Sequence[float],
    l2s: Sequence[float],
    device: str = "auto",
    tolerance: float = 1e-9,
) -> np.ndarray:
    """`fit_ridge` at every point of a grid -> [len(pair_weights), len(l2s), d].

    A narrow system builds its Gram matrices once. A wide one is solved at all points together by conjugate gradients,
    to a relative residual of `tolerance`.
    """
    is_sparse = scipy.sparse.issparse(features)
    features = features if is_sparse else np.asarray(features)
    labels, groups = np.asarray(labels, dtype=np.float64), np.asarray(groups)
    if features.ndim != 2 or not labels.shape == groups.shape == features.shape[:1] or 0 in features.shape:
        shapes = f"{features.shape}, {labels.shape} and {groups.shape}"
        raise OpinsumError(f"features, labels and groups must have shapes [n,d], [n] and [n], not {shapes}")
    if not all(0 <= value < np.inf for value in (*pair_weights, *l2s)):
        raise OpinsumError("pair_weight and l2 must be finite and not negative")
    if groups.dtype.kind not in "iu":
        groups = np.unique(groups, return_inverse=True)[1]

    features = (scipy.sparse.csr_matrix(features) if is_sparse else features).astype(np.float64, copy=False)
    cells = features.data if is_sparse else features
    if not (np.isfinite(cells).all() and np.isfinite(labels).all()):
        raise OpinsumError("features and labels must be finite")
    if device not in ("auto", "cpu", "cuda"):
        raise OpinsumError(f"device must be auto, cpu or cuda, not {device!r}")

    def solve(xp: ModuleType, sparse: ModuleType) -> Array:
        rows, targets = sparse.csr_matrix(features) if is_sparse else xp.asarray(features), xp.asarray(labels)
        pairs = _Pairs(xp, sparse, targets, xp.asarray(groups))
        count, width = features.shape
        if width <= _WIDEST_DIRECT and (not is_sparse or count * width <= _MOST_CELLS_TO_DENSIFY):
            weights = _solve_directly(xp, rows.toarray() if is_sparse else rows, targets, pairs, pair_weights, l2s)
        else:
            weights = _solve_iteratively(xp, rows, targets, pairs, pair_weights, l2s, tolerance)
        return weights.reshape(len(pair_weights), len(l2s), width)

    if device == "cuda" or (device == "auto" and cells.size >= _LEAST_CELLS_FOR_A_GPU and find_spec("cupy")):
        try:
            return solve(*_cupy()).get()
        except Exception as error:  # CuPy loads each library when first used, so a wrong build can fail anywhere
            cause = str(error).strip().partition("\n")[0]
            if device == "cuda":
                needs = "fitting on a GPU needs a GPU and CuPy, from the cuda12 or cuda13 extra"
                raise OpinsumError(f"{needs}: {cause}") from error
            log.warning("Fitting the ranker on the CPU, since CuPy failed: %s", cause)
    return solve(np, scipy.sparse)


def _cupy() -> tuple[ModuleType, ModuleType]:
    from opinsum.ops.card.machine import relocate_cache

    relocate_cache("CUPY_CACHE_DIR", ".cupy/kernel_cache")
    return import_module("cupy"), import_module("cupyx.scipy.sparse")


def _times(matrix: Array, columns: Array) -> Array:
    """cuSPARSE has a faster routine for a single column."""
    return (matrix @ columns[:, 0])[:, None] if columns.shape[1] == 1 else matrix @ columns


class _Pairs:
    """Each cluster has two sides, 2c for its zero rows and 2c + 1 for its positive rows."""

    def __init__(self, xp: ModuleType, sparse: ModuleType, labels: Array, groups: Array) -> None:
        distinct, groups = xp.unique(groups, return_inverse=True)
        sides = (2 * groups + (labels > 0)).astype(np.int32)
        paired = (labels >= 0).astype(np.float64)
        by_row = (paired, sides, xp.arange(len(labels) + 1, dtype=np.int32))
        self._members = sparse.csr_matrix(by_row, shape=(len(labels), 2 * len(distinct) + 1)).T.tocsr()
        self._opposite = xp.where(labels >= 0, sides ^ 1, 2 * len(distinct))  # the last side is empty
        self.degrees = _times(self._members, paired[:, None])[self._opposite]
        self.targets = self.degrees * xp.sign(labels - 0.5 * (labels == 0))[:, None]  # R'ᵀ1 = Rᵀ targets

    def laplacian(self, values: Array) -> Array:
        return self.degrees * values - _times(self._members, values)[self._opposite]


def _solve_directly(
    xp: ModuleType, rows: Array, labels: Array, pairs: _Pairs, pair_weights: Sequence[float], l2s: Sequence[float]
) -> Array:
    gram, pair_gram = rows.T @ rows, rows.T @ pairs.laplacian(rows)
    right, pair_right = rows.T @ labels, rows.T @ pairs.targets[:, 0]
    solutions = []
    for pair_weight in pair_weights:
        values, vectors = xp.linalg.eigh(gram + pair_weight * pair_gram)
        projected = vectors.T @ (right + pair_weight * pair_right)
        for l2 in l2s:
            # Directions that the data leaves open get no weight.
            scale = xp.where(values + l2 > 1e-15 * values[-1], values + l2, np.inf)
            solutions.append(vectors @ (projected / scale))
    return xp.stack(solutions)


def _solve_iteratively(
    xp: ModuleType,
    rows: Array,
    labels: Array,
    pairs: _Pairs,
    pair_weights: Sequence[float],
    l2s: Sequence[float],
    tolerance: float,
) -> Array:
    pair_weight = xp.asarray(np.repeat(pair_weights, len(l2s)), dtype=np.float64)
    l2 = xp.asarray(np.tile(l2s, len(pair_weights)), dtype=np.float64)
    is_dense = isinstance(rows, xp.ndarray)
    columns = rows.T if is_dense or xp is np else rows.T.tocsr()  # cuSPARSE's transposed product is slow
    squares = columns**2 if is_dense else columns.power(2)

    def normal(weights: Array) -> Array:
        scores = _times(rows, weights)
        return _times(columns, scores + pair_weight * pairs.laplacian(scores)) + l2 * weights

    right = _times(columns, labels[:, None] + pair_weight * pairs.targets)
    diagonal = _times(squares, 1 + pair_weight * pairs.degrees) + l2
    return _conjugate_gradients(xp, normal, right, xp.where(diagonal > 0, diagonal, 1), tolerance).T


def _conjugate_gradients(
    xp: ModuleType, times: Callable[[Array], Array], right: Array, diagonal: Array, tolerance: float
) -> Array:
    """Solve for each column of `right`, preconditioned by the diagonal. A column that has converged stands still."""
    solution, residual, direction = xp.zeros_like(right), right.copy(), right / diagonal
    energy = (residual * direction).sum(0)
    goal, tiny = tolerance**2 * energy, np.finfo(np.float64).tiny
    for _ in range(_MOST_STEPS // _STEPS_BETWEEN_CHECKS):
        for _ in range(_STEPS_BETWEEN_CHECKS):
            image = times(direction)
            step = (energy > goal) * energy / ((direction * image).sum(0) + tiny)
            solution += step * direction
            residual -= step * image
            scaled = residual / diagonal
            previous, energy = energy, (residual * scaled).sum(0)
            direction = scaled + energy / (previous + tiny) * direction
        if (energy <= goal).all():
            return solution
    log.warning("The ridge fit stopped short of its tolerance; a larger l2 would help")
    return solution
