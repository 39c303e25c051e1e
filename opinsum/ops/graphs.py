"""Replays GPU work from CUDA graphs, so that the host launches nothing one kernel at a time."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

Recording = TypeVar("Recording")
Result = TypeVar("Result")
Inputs = Sequence[Tensor | None]

_capturing = threading.Lock()  # torch allows one capture at a time


class GraphCache(Generic[Recording]):
    """Recordings of one job, one for each shape of its inputs. They share memory, so use results before the next call.

    A shape is recorded when it comes for the second time: the first run compiles the kernels, and may be the only one.
    """

    def __init__(self, device: torch.device, capacity: int) -> None:
        self._capacity = capacity
        self._stream, self._pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        self._seen: set[Hashable] = set()
        self._recordings: OrderedDict[Hashable, tuple[Inputs, Recording]] = OrderedDict()

    def lookup(self, key: Hashable, inputs: Inputs, record: Callable[..., Recording]) -> Recording | None:
        """The recording, loaded with these inputs and ready to replay, or None if the job should run directly."""
        shapes = tuple(None if x is None else (x.shape, x.dtype) for x in inputs)
        precision = torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda")
        key = (key, shapes, precision, torch.backends.cuda.matmul.fp32_precision, torch.is_inference_mode_enabled())
        if key not in self._recordings:
            if key not in self._seen:
                self._seen.add(key)
                return None
            buffers = [None if x is None else x.clone(memory_format=torch.contiguous_format) for x in inputs]
            self._recordings[key] = buffers, record(*buffers)
            if len(self._recordings) > self._capacity:
                self._recordings.popitem(last=False)
        self._recordings.move_to_end(key)
        loaded, recording = self._recordings[key]
        for buffer, given in zip(loaded, inputs, strict=True):
            if buffer is not None and given is not None:
                buffer.copy_(given)
        return recording

    def capture(self, work: Callable[..., Result], *arguments: Any) -> tuple[torch.cuda.CUDAGraph, Result]:
        """Unlike `torch.cuda.graph`, this neither waits for the device nor empties the allocator's cache."""
        graph, current = torch.cuda.CUDAGraph(), torch.cuda.current_stream(self._stream.device)
        self._stream.wait_stream(current)  # a capture resets the random state that earlier replays may be reading
        with _capturing, torch.cuda.stream(self._stream):
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            try:
                return graph, work(*arguments)
            finally:
                graph.capture_end()
                current.wait_stream(self._stream)
