import os
import sys

import numpy as np
import pytest
import torch

from opinsum import Cluster, OpinsumError
from opinsum.cli import workers

CLUSTERS = [Cluster([f"Review {number}."], id=str(number)) for number in range(9)]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(workers, "_PART_CHARACTERS", 15)
    monkeypatch.setattr(workers, "_LEAST_CHARACTERS", 15)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)


def test_workers_share_the_job_and_keep_its_order():
    results = list(workers.in_workers(lambda part: [(cluster.id, os.getpid()) for cluster in part], CLUSTERS))
    assert [name for name, _ in results] == [cluster.id for cluster in CLUSTERS]
    assert len({process for _, process in results} - {os.getpid()}) == 2


def test_a_workers_error_keeps_its_one_line():
    def fail(part):
        if part:
            raise OpinsumError("cluster '0': bad")
        return []

    with pytest.raises(OpinsumError, match=r"^cluster '0': bad$"):
        list(workers.in_workers(fail, CLUSTERS))


def test_a_job_that_is_mostly_one_subject_keeps_all_threads_for_it():
    clusters = [*CLUSTERS, Cluster(["A long review. " * 10])]
    assert set(workers.in_workers(lambda part: [os.getpid() for _ in part], clusters)) == {os.getpid()}


@pytest.mark.parametrize("count", [2, 3, 8])
def test_workers_get_even_shares(monkeypatch, count):
    monkeypatch.setattr(workers, "_PART_CHARACTERS", 5000)
    sizes = np.random.default_rng(0).integers(1, 200, 1000)
    parts = workers._parts(sizes, count)
    assert [place for part in parts for place in range(1000)[part]] == list(range(1000))
    shares = [sum(sizes[part].sum() for part in parts[first::count]) for first in range(count)]
    assert max(shares) < 1.05 * min(shares)
