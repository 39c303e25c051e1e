from functools import cache

import numpy as np
import pytest
import torch

from opinsum import read_clusters
from opinsum.importance import fit_ridge, fit_ridge_grid, gold_labels, unit_features
from opinsum.text import Background, TokenizedCorpus

PAIR_WEIGHT, L2 = 0.01, 100.0

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="compares CuPy with SciPy, so needs a GPU")


@cache
def movies(data_dir):
    """-> features, labels and groups, and SciPy's weights for them."""
    corpus = TokenizedCorpus.from_clusters(read_clusters(data_dir / "movies" / "train.jsonl.xz"))
    problem = unit_features(corpus, Background.of(corpus)), gold_labels(corpus), corpus.units.cluster
    return problem, fit_ridge(*problem, PAIR_WEIGHT, L2, "cpu")


@pytest.mark.parametrize("grid", [False, True], ids=["one", "grid"])
@pytest.mark.parametrize(("contender", "device"), [("fused", "cuda"), ("SciPy", "cpu")])
def test_ridge(measure, data_dir, grid, contender, device):
    pytest.importorskip("cupy")
    problem, want = movies(data_dir)
    points = ([PAIR_WEIGHT, 0.001], [L2, 1000.0]) if grid else ([PAIR_WEIGHT], [L2])

    def check(weights):
        assert np.linalg.norm(weights[0, 0] - want) < 1e-5 * np.linalg.norm(want)

    work = "Ridge on the movies, " + ("a grid of four" if grid else "one fit")
    measure(work, "cuda", contender, lambda: fit_ridge_grid(*problem, *points, device), check)
