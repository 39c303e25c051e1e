"""A long job on a CPU, shared among processes: much of it is Python, which one process runs on one core."""

import math
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, cast

import numpy as np
import torch
from threadpoolctl import ThreadpoolController
from torch.utils.data import DataLoader, Dataset

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.summary import Summary

Summarize = Callable[[Sequence[Cluster]], Iterable[Summary]]

_MOST_WORKERS = 8  # each takes about half a gigabyte
_LEAST_CHARACTERS = 250_000  # for each worker
_PART_CHARACTERS = 1_000_000  # at most, unless one subject has more


def in_workers(summarize: Summarize, clusters: Sequence[Cluster]) -> Iterator[Summary]:
    """The summaries in order. torch's loader gives each worker one thread, and ends them if this process dies."""
    # After each small product NumPy's idle threads spin, on the cores that the kernels or the other workers need.
    with ThreadpoolController().select(prefix="libscipy_openblas").limit(limits=1):
        sizes = np.array([sum(map(len, cluster.units)) for cluster in clusters], dtype=np.int64)
        shares = sizes.sum() // sizes.max(initial=_LEAST_CHARACTERS)
        workers = min(torch.get_num_threads(), _MOST_WORKERS, int(shares))
        if workers < 2 or sys.platform != "linux":  # only there is it safe to fork
            yield from summarize(clusters)
        else:
            list(summarize([]))  # loads the networks, which the workers then share
            yield from _in_parts(summarize, clusters, _parts(sizes, workers), workers)


def _in_parts(summarize: Summarize, clusters: Sequence[Cluster], parts: list[slice], workers: int) -> Iterator[Summary]:

    def work(part: slice) -> list[Summary] | OpinsumError | MemoryError:
        try:
            return list(summarize(clusters[part]))
        except (OpinsumError, MemoryError) as error:  # the loader would add a traceback to its message
            return error

    options: dict[str, Any] = {"batch_size": None, "collate_fn": work, "multiprocessing_context": "fork"}
    with warnings.catch_warnings(action="ignore"):  # about more workers than cores, which the user asked for
        results = iter(DataLoader(cast(Dataset[slice], parts), num_workers=workers, **options))
    for result in results:
        if isinstance(result, Exception):
            raise result
        yield from result


def _parts(sizes: np.ndarray, workers: int) -> list[slice]:
    """As many for each worker, and about equal, so that all finish together."""
    count = workers * math.ceil(sizes.sum() / (workers * _PART_CHARACTERS))
    part = (np.cumsum(sizes) - sizes / 2) * count // sizes.sum()
    bounds = [0, *(np.flatnonzero(np.diff(part)) + 1).tolist(), len(sizes)]
    return [slice(*pair) for pair in pairwise(bounds)]
