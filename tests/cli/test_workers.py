import os
import sys

import pytest
import torch

from opinsum import Cluster, OpinsumError
from opinsum.cli import workers

CLUSTERS = [Cluster([f"Review {number}."], id=str(number)) for number in range(9)]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks workers")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(workers, "_PART_CHARACTERS", 15)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)


def test_workers_share_the_job_and_keep_its_order():
    results = list(workers.in_workers(lambda part: [(cluster.id, os.getpid()) for cluster in part], CLUSTERS))
    assert [name for name, _ in results] == [cluster.id for cluster in CLUSTERS]
    assert len({process for _, process in results} - {os.getpid()}) == 2


def test_a_workers_error_keeps_its_one_line():
    def fail(part):
        raise OpinsumError("cluster '0': bad")

    with pytest.raises(OpinsumError, match=r"^cluster '0': bad$"):
        list(workers.in_workers(fail, CLUSTERS))
