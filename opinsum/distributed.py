"""Sharing work among the processes that `torchrun` starts. Everything here also serves one process alone."""

import math
import os
import socket
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, zip_longest
from typing import Any, TypeVar

import torch
import torch.distributed as dist

from opinsum.devices import resolve_device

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
    """Join the other processes, if there are any, and yield the device to resolve. "auto" means this one's own GPU."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1:
        yield device
        return
    if device in ("auto", "cuda") and torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ.get("LOCAL_RANK", "0")) % torch.cuda.device_count())
        device = f"cuda:{torch.cuda.current_device()}" if device == "cuda" else device
    if _joined():
        yield device
        return
    dist.init_process_group("gloo")  # it serves any devices; gradients get a faster group where they can
    try:
        yield device
    finally:
        dist.destroy_process_group()


def training_device(device: str) -> torch.device:
    """Processes that train one model stay on one kind of device: with "auto", the CPU unless all can use a GPU."""
    own = resolve_device(device, math.inf)
    return torch.device("cpu") if device == "auto" and "cpu" in _from_all(own.type) else own


def gradient_group(device: torch.device) -> Any:
    """NCCL where each process has a GPU to itself, since it refuses two on one; otherwise None, the default group."""
    is_gpu = device.type == "cuda" and dist.is_nccl_available()
    cards = _from_all((socket.gethostname(), str(torch.cuda.get_device_properties(device).uuid)) if is_gpu else None)
    if None in cards or len(set(cards)) < len(cards) or "nccl" in dist.get_backend():
        return None
    return dist.new_group(backend="nccl")


def _from_all(own: Item) -> list[Item]:
    items = [own] * world_size()
    if len(items) > 1:
        dist.all_gather_object(items, own)
    return items


def own_share(items: Sequence[Item]) -> Sequence[Item]:
    return items[rank() :: world_size()]


def sharded_map(work: Callable[[Sequence[Item]], Iterable[Result]], items: Sequence[Item]) -> Iterator[Result]:
    """Run `work` on this process's share of `items`. Rank 0 yields all results, in order; other ranks yield none.

    Every rank must pass the same items and exhaust the iterator. `work` gives one result an item, never None.
    """
    size = world_size()
    results = iter(work(own_share(items)))
    if size == 1:
        yield from results
        return
    for _ in range(0, len(items), size * _RESULTS_PER_GATHER):
        shares: list[Any] = [None] * size
        dist.gather_object(list(islice(results, _RESULTS_PER_GATHER)), shares if rank() == 0 else None)
        if rank() == 0:
            yield from (result for turn in zip_longest(*shares) for result in turn if result is not None)
