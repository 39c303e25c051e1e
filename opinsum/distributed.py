"""Sharing work among the processes that `torchrun` starts. Everything here also serves one process alone."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, zip_longest
from typing import Any, TypeVar

import torch
import torch.distributed as dist

Item = TypeVar("Item")
Result = TypeVar("Result")

_RESULTS_PER_GATHER = 256


def rank() -> int:
    return dist.get_rank() if _joined() else 0


def world_size() -> int:
    return dist.get_world_size() if _joined() else 1


def _joined() -> bool:
    return dist.is_available() and dist.is_initialized()


@contextmanager
def process_group(device: str = "auto") -> Iterator[str]:
    """Join the other processes, if there are any, and yield the device that this one should use."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield device
        return
    own_gpu = device in ("auto", "cuda") and torch.cuda.is_available()
    if own_gpu:
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())
        device = f"cuda:{torch.cuda.current_device()}"
    if _joined():
        yield device
        return
    dist.init_process_group("cpu:gloo,cuda:nccl" if own_gpu else "gloo")
    try:
        yield device
    finally:
        dist.destroy_process_group()


def sharded_map(work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]) -> Iterator[Result]:
    """Run `work` on this process's share of `items`. Rank 0 yields all results, in order; other ranks yield none.

    Every rank must pass the same items and exhaust the iterator. `work` gives one result an item, never None.
    """
    size = world_size()
    results = iter(work(items[rank() :: size]))
    if size == 1:
        yield from results
        return
    for _ in range(0, len(items), size * _RESULTS_PER_GATHER):
        shares: list[Any] = [None] * size
        dist.gather_object(list(islice(results, _RESULTS_PER_GATHER)), shares if rank() == 0 else None)
        if rank() == 0:
            yield from (result for turn in zip_longest(*shares) for result in turn if result is not None)
