"""A long job on a CPU, shared among processes: more than half of it is Python, which one process runs on one core."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, cast

import torch
from torch.utils.data import DataLoader, Dataset

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.summary import Summary

Summarize = Callable[[Sequence[Cluster]], Iterable[Summary]]

_MOST_WORKERS = 8  # each takes about half a gigabyte
_LEAST_PARTS, _PART_CHARACTERS = 4, 500_000


def in_workers(summarize: Summarize, clusters: Sequence[Cluster]) -> Iterator[Summary]:
    """The summaries in order. torch's loader gives each worker one thread, and ends them if this process dies."""
    parts = list(_parts(clusters))
    workers = min(torch.get_num_threads(), _MOST_WORKERS, len(parts))
    if workers < 2 or len(parts) < _LEAST_PARTS or sys.platform != "linux":  # only there is it safe to fork
        yield from summarize(clusters)
        return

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


def _parts(clusters: Sequence[Cluster]) -> Iterator[slice]:
    start = characters = 0
    for end, cluster in enumerate(clusters, 1):
        characters += sum(map(len, cluster.units))
        if characters >= _PART_CHARACTERS or end == len(clusters):
            yield slice(start, end)
            start, characters = end, 0
