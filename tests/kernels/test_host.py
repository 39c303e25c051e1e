"""The host's side of graphs, ranks and CuPy, against stand-ins for the libraries that need a card."""

import sys
from contextlib import nullcontext
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from opinsum import distributed
from opinsum.errors import OpinsumError
from opinsum.ops import graphs


class Stream:
    """Dealt in turn from a small pool, as torch's are."""

    def __init__(self):
        self.device, self.waited_for = "cpu", []

    def wait_stream(self, other):
        self.waited_for.append(other)


@pytest.fixture
def cuda(monkeypatch):
    main, pool, events = Stream(), iter([Stream(), Stream()] * 9), []

    class Graph:
        def capture_begin(self, *_, **__):
            events.append("begin")

        def capture_end(self):
            if "fork" in events and graphs._side_stream("cpu") not in main.waited_for:
                raise RuntimeError("capturing stream has unjoined work")
            events.append("end")

    answers = {"graph_pool_handle": 0, "current_stream": main, "memory_reserved": 0, "memory_allocated": 0}
    for name, answer in (answers | {"mem_get_info": (1, 1), "stream": nullcontext()}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.cuda, "Stream", lambda *_, **__: next(pool))
    monkeypatch.setattr(torch.cuda, "CUDAGraph", Graph)
    monkeypatch.setattr(torch.cuda, "empty_cache", lambda: events.append("free"))
    yield SimpleNamespace(main=main, events=events)
    graphs._side_stream.cache_clear()


def test_a_shape_runs_on_aligned_copies_and_is_then_replayed(cuda):
    cache, misaligned = graphs.GraphCache("cpu", 2), torch.arange(9.0)[1:]
    job = (lambda x: x.data_ptr() % 16, lambda x: cache.capture(lambda: x), lambda recording: recording[1].tolist())
    assert cache.run(0, [misaligned], *job) == 0
    assert [cache.run(0, [misaligned + n], *job)[0] for n in (1, 2)] == [2, 3]
    assert cuda.events == ["begin", "end"]


def test_running_out_of_memory_in_a_capture_drops_the_graphs(cuda, caplog):
    def work():
        with graphs.beside(lambda: cuda.events.append("fork")):
            raise torch.OutOfMemoryError("out of memory")

    cache = graphs.GraphCache("cpu", 2)
    assert [cache.run(0, [], lambda: "plain", lambda: cache.capture(work), print) for _ in range(3)] == ["plain"] * 3
    assert cuda.events == ["begin", "fork", "end", "free"]
    assert caplog.messages == ["Going on without CUDA graphs: out of memory"]


def test_no_capture_runs_on_a_side_stream(cuda):
    caches = [graphs.GraphCache("cpu", 2) for _ in range(3)]
    assert not {cache._stream for cache in caches} & {cache._side for cache in caches}


@pytest.mark.parametrize(
    ("other", "group"), [(("a", "1"), "nccl"), (("b", "0"), "nccl"), (("a", "0"), None), (None, None)]
)
def test_nccl_is_for_ranks_with_a_card_each(monkeypatch, other, group):
    monkeypatch.setattr(distributed, "_from_all", lambda own: [own, other])
    monkeypatch.setattr("socket.gethostname", lambda: "a")
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(uuid=0))
    nccl = SimpleNamespace(
        is_nccl_available=lambda: True, get_backend=lambda: "gloo", new_group=lambda backend: backend
    )
    monkeypatch.setattr(distributed, "dist", nccl)
    assert distributed.gradient_group(torch.device("cuda", 0)) == group


def test_ranks_train_on_the_cpu_unless_all_have_a_card(monkeypatch):
    monkeypatch.setattr(distributed, "resolve_device", lambda *_: torch.device("cuda", 0))
    for other in ("cpu", "cuda"):
        monkeypatch.setattr(distributed, "_from_all", lambda own, other=other: [own, other])
        assert distributed.training_device("auto").type == other


def test_a_cupy_that_imports_but_does_not_work(monkeypatch, caplog):
    pytest.importorskip("scipy")
    from opinsum.importance import ridge

    def fail(*_):
        raise OSError("libnvrtc.so.12: cannot open shared object file")

    monkeypatch.setenv("CUPY_CACHE_DIR", "unused")
    for name in ("cupy", "cupyx.scipy.sparse"):
        monkeypatch.setitem(sys.modules, name, SimpleNamespace(asarray=fail, __spec__=name))
    problem = [[0.0], [1.0]], [0, 1], [0, 0], 1.0, 1.0
    want = ridge.fit_ridge(*problem)
    assert not caplog.messages  # too small to try
    monkeypatch.setattr(ridge, "_LEAST_CELLS_FOR_A_GPU", 1)
    np.testing.assert_array_equal(ridge.fit_ridge(*problem), want)
    assert "libnvrtc" in caplog.text
    with pytest.raises(OpinsumError, match="libnvrtc"):
        ridge.fit_ridge(*problem, device="cuda")
