"""Replays GPU work from CUDA graphs, so that the host launches nothing one kernel at a time."""

import logging
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

log = logging.getLogger(__name__)

Recording = TypeVar("Recording")
Result = TypeVar("Result")
Inputs = Sequence[Tensor | None]

# Torch allows one capture at a time. The streams below are used only under this lock, so threads may share them.
_capturing = threading.Lock()
_this_thread = threading.local()


def _draw_stream(device: torch.device) -> torch.cuda.Stream:
    """Torch deals 32 streams of each priority in turn. Other code's work must not land on ours during a capture."""
    return torch.cuda.Stream(device, priority=-1)


_side_stream = cache(_draw_stream)


@contextmanager
def beside(work: Callable[[], None]) -> Iterator[None]:
    """In a recording, `work` runs at the same time as the block. Elsewhere the host is the limit, and it runs first."""
    side = getattr(_this_thread, "side_stream", None)
    if side is None:
        work()
        yield
        return
    main = torch.cuda.current_stream(side.device)
    side.wait_stream(main)
    try:
        with torch.cuda.stream(side):
            work()
        yield
    finally:
        main.wait_stream(side)  # or the capture could not end


class GraphCache(Generic[Recording]):
    """Recordings of one job, one for each shape of its inputs. They share memory, so use results before the next call.

    A shape is recorded when it comes for the second time: the first run compiles the kernels, and may be the only one.
    Once a recording has failed, as it may for lack of memory, all are dropped and the job runs plainly.
    """

    def __init__(self, device: torch.device, capacity: int) -> None:
        self._capacity, self._device, self._pool = capacity, device, torch.cuda.graph_pool_handle()
        with _capturing:
            self._side = self._stream = _side_stream(device)
            while self._stream == self._side:
                self._stream = _draw_stream(device)
        self._seen: set[Hashable] = set()
        self._recordings: OrderedDict[Hashable, tuple[Inputs, Recording]] = OrderedDict()
        self._has_failed = False

    def run(
        self,
        key: Hashable,
        inputs: Inputs,
        plainly: Callable[..., Result],
        record: Callable[..., Recording],
        replay: Callable[[Recording], Result],
    ) -> Result:
        """`plainly` and `record` take the inputs."""
        shapes = tuple(None if x is None else (x.shape, x.dtype) for x in inputs)
        precision = torch.is_autocast_enabled() and torch.get_autocast_dtype("cuda")
        key = (key, shapes, precision, torch.backends.cuda.matmul.fp32_precision, torch.is_inference_mode_enabled())
        if key not in self._seen and not self._has_failed:
            # On copies, as in a recording: a slice that is aligned otherwise could load other kernels.
            result = plainly(*_copies(inputs))
            self._seen.add(key)
            return result
        if key not in self._recordings and not self._has_failed:
            self._record(key, inputs, record)
        if self._has_failed:
            return plainly(*inputs)
        self._recordings.move_to_end(key)
        buffers, recording = self._recordings[key]
        for buffer, given in zip(buffers, inputs, strict=True):
            if buffer is not None and given is not None:
                buffer.copy_(given)
        return replay(recording)

    def capture(self, work: Callable[..., Result], *arguments: Any) -> tuple[torch.cuda.CUDAGraph, Result]:
        """Unlike `torch.cuda.graph`, this neither waits for the device nor empties the allocator's cache."""
        graph, current = torch.cuda.CUDAGraph(), torch.cuda.current_stream(self._device)
        with _capturing, torch.cuda.stream(self._stream):
            self._stream.wait_stream(current)  # a capture resets the random state that earlier replays may be reading
            graph.capture_begin(self._pool, capture_error_mode="thread_local")
            _this_thread.side_stream = self._side
            try:
                result = work(*arguments)
            except BaseException:
                with suppress(RuntimeError):  # a spoilt capture's own error would hide the cause
                    graph.capture_end()
                raise
            finally:
                _this_thread.side_stream = None
            graph.capture_end()
            current.wait_stream(self._stream)
        return graph, result

    def _record(self, key: Hashable, inputs: Inputs, record: Callable[..., Recording]) -> None:
        # A capture can neither use nor free the blocks that plain runs left in the allocator's cache.
        idle = torch.cuda.memory_reserved(self._device) - torch.cuda.memory_allocated(self._device)
        if torch.cuda.mem_get_info(self._device)[0] < 2 * idle:
            torch.cuda.empty_cache()
        try:
            buffers = _copies(inputs)
            self._recordings[key] = buffers, record(*buffers)
        except RuntimeError as error:
            log.warning("Going on without CUDA graphs: %s", str(error).partition("\n")[0][:200])
            self._has_failed = True
        if self._has_failed:  # out here, the traceback no longer holds the recording's tensors
            self._recordings.clear()
            torch.cuda.empty_cache()
        elif len(self._recordings) > self._capacity:
            self._recordings.popitem(last=False)


def _copies(inputs: Inputs) -> Inputs:
    return [None if x is None else x.clone(memory_format=torch.contiguous_format) for x in inputs]
