import numpy as np
import pytest
import torch
from scipy import sparse

from opinsum import OpinsumError
from opinsum.importance import fit_ridge, fit_ridge_grid

DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU"))]


@pytest.fixture(params=DEVICES)
def device(request):
    if request.param == "cuda":
        pytest.importorskip("cupy")
    return request.param


def problem(width, density):
    random = np.random.default_rng(0)
    features = random.normal(size=(120, width)) * (random.random((120, width)) < density)
    labels = random.random(120) * (random.random(120) < 0.5)
    groups = random.integers(-3, 9, 120) * 7
    labels[groups == 0], labels[groups == 7], labels[:3] = 0, 1, -0.5  # clusters with no pair, and rows in none
    return features, labels, groups


def by_listing_pairs(features, labels, groups, pair_weight, l2):
    better, worse = np.nonzero((labels[:, None] > 0) & (labels == 0) & (groups[:, None] == groups))
    pairs = features[better] - features[worse]
    gram = features.T @ features + pair_weight * pairs.T @ pairs + l2 * np.eye(features.shape[1])
    return np.linalg.solve(gram, features.T @ labels + pair_weight * pairs.sum(0))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize(("width", "density"), [(7, 0.8), (1100, 0.02)], ids=["direct", "iterative"])
def test_agrees_with_listing_every_pair(device, form, width, density):
    features, labels, groups = problem(width, density)
    grid = fit_ridge_grid(form(features), labels, groups, [0.0, 0.7], [0.1, 5.0], device)
    for row, pair_weight in zip(grid, [0.0, 0.7], strict=True):
        for weights, l2 in zip(row, [0.1, 5.0], strict=True):
            np.testing.assert_allclose(weights, by_listing_pairs(features, labels, groups, pair_weight, l2), atol=1e-6)
    single = fit_ridge(form(features), labels, [f"film {group}" for group in groups], 0.7, 5.0, device)
    np.testing.assert_allclose(single, grid[1, 1], atol=1e-6)


def test_billions_of_pairs_and_a_wide_matrix(device):
    rows = np.arange(100_000)
    features = sparse.csr_array((np.ones(len(rows)), (rows, rows % 2)), shape=(len(rows), 200_000))
    weights = fit_ridge(features, rows % 2, np.zeros(len(rows), int), 1.0, 1.0, device)
    np.testing.assert_allclose(weights[:3], [0, 1, 0], atol=1e-4)


def test_an_unused_feature_gets_no_weight_without_l2(device):
    features, labels, groups = problem(4, 1.0)
    weights = fit_ridge(np.pad(features, ((0, 0), (0, 1))), labels, groups, 1.0, 0.0, device)
    np.testing.assert_allclose(weights, [*by_listing_pairs(features, labels, groups, 1.0, 0.0), 0], atol=1e-9)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [1.0]}, "shapes"),
        ({"l2": -1.0}, "not negative"),
        ({"features": [[np.nan], [1.0]]}, "finite"),
        ({"device": "tpu"}, "device"),
    ],
)
def test_bad_arguments(change, message):
    arguments = {"features": [[0.0], [1.0]], "labels": [0, 1], "groups": [0, 0], "pair_weight": 1.0, "l2": 1.0}
    with pytest.raises(OpinsumError, match=message):
        fit_ridge(**arguments | change)
