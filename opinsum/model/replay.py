"""Runs a search until every beam has ended: on a GPU, several words at a time from CUDA graphs."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn

from opinsum.model.beam_search import Hypotheses, Limits
from opinsum.ops.card.verdict import REPLAY
from opinsum.ops.dispatch import has_kernels
from opinsum.ops.graphs import GraphCache
from opinsum.ops.search import Beams, has_ended

# After each word, a search yields its beams and a function that ranks them.
Progress = tuple[Beams, Callable[[Beams], Hypotheses]]
Search = Callable[..., Iterator[Progress]]

# Asking a GPU whether all beams have ended costs about as much as one more word.
WORDS_BETWEEN_CHECKS = 6
RECORDED_SHAPES = 16


class _Stage(NamedTuple):
    advance: torch.cuda.CUDAGraph
    ended: Tensor
    finish: torch.cuda.CUDAGraph
    hypotheses: Hypotheses


class _PerThread(threading.local):
    def __init__(self) -> None:
        self.caches: WeakKeyDictionary[nn.Module, dict[torch.cuda.Stream, GraphCache[list[_Stage]]]]
        self.caches = WeakKeyDictionary()


_local = _PerThread()


def run_search(search: Search, limits: Limits, *inputs: Tensor | None) -> Hypotheses:
    steps = search(limits, *inputs)
    for count in _stage_lengths(limits, 1):
        beams, rank = _skip(steps, count)
        if has_ended(beams).all():
            break
    return rank(beams)


def replay_search(model: nn.Module, search: Search, limits: Limits, *inputs: Tensor | None) -> Hypotheses:
    """As `run_search`, for a search that never waits for the device. Graphs read the weights in place."""
    if torch.cuda.is_current_stream_capturing():
        beams, rank = _skip(search(limits, *inputs), limits.max_length + 1)
        return rank(beams)
    if not has_kernels(next(model.parameters()), REPLAY):
        return run_search(search, limits, *inputs)
    stream, caches = torch.cuda.current_stream(), _local.caches.setdefault(model, {})
    cache = caches.get(stream) or caches.setdefault(stream, GraphCache(stream.device, RECORDED_SHAPES))

    def record(*buffers: Tensor | None) -> list[_Stage]:
        steps, stages = search(limits, *buffers), []
        for count in _stage_lengths(limits, WORDS_BETWEEN_CHECKS):
            graph, (beams, rank, ended) = cache.capture(_advance, steps, count)
            stages.append(_Stage(graph, ended, *cache.capture(rank, beams)))
        return stages

    weights = tuple((parameter.data_ptr(), parameter.dtype) for parameter in model.parameters())
    return cache.run((limits, weights), inputs, partial(run_search, search, limits), record, _replay)


def _replay(stages: list[_Stage]) -> Hypotheses:
    for stage in stages:
        stage.advance.replay()
        if stage is stages[-1] or stage.ended:
            break
    stage.finish.replay()
    return Hypotheses(*(part.clone() for part in stage.hypotheses))


def _stage_lengths(limits: Limits, stride: int) -> list[int]:
    """No beam ends before `min_length` words, and all have ended one step after `max_length`."""
    first, total = limits.min_length + stride, limits.max_length + 1
    return [min(first, total)] + [min(stride, total - done) for done in range(first, total, stride)]


def _skip(steps: Iterator[Progress], count: int) -> Progress:
    return next(islice(steps, count - 1, None))


def _advance(steps: Iterator[Progress], count: int) -> tuple[Beams, Callable[[Beams], Hypotheses], Tensor]:
    beams, rank = _skip(steps, count)
    return beams, rank, has_ended(beams).all()
