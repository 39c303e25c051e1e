"""Times one contender on one piece of work, after checking its result."""

import os
import time
from functools import cache
from pathlib import Path

import pytest
import torch

torch.backends.cudnn.allow_tf32 = False  # on by default, which would be a lower precision than ours
torch._dynamo.config.recompile_limit = 256

SECONDS_A_CONTENDER = float(os.environ.get("OPINSUM_BENCHMARK_SECONDS", "0.6"))


def clock():
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(run):
    start = clock()
    run()
    return clock() - start


def graphed(run):
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        run()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=side):
        result = run()

    def replay(keep_alive=run):
        graph.replay()
        return result

    return replay


@cache
def ceilings(device):
    """Measured bytes and float32 operations a second. On a GPU a float32 product costs three 16-bit ones."""
    block = torch.randn(2**28 if device == "cuda" else 2**25, device=device)
    copy = torch.empty_like(block)
    bandwidth = 2 * block.nbytes / min(seconds(lambda: copy.copy_(block)) for _ in range(5))
    if device == "cuda":
        size, cost = 8192, 3
        a = torch.randn(size, size, device=device, dtype=torch.float16)
    else:
        size, cost = 2048, 1
        a = torch.randn(size, size).to_mkldnn()
    return bandwidth, 2 * size**3 / cost / min(seconds(lambda: torch.nn.functional.linear(a, a)) for _ in range(5))


def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.benchmark(timer=clock))


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def data_dir():
    if "OPINSUM_DATA" not in os.environ:
        pytest.skip("set OPINSUM_DATA to the folder of real corpora")
    return Path(os.environ["OPINSUM_DATA"])


@pytest.fixture
def measure(benchmark):
    def measure(work, device, contender, run, check, operations=0, traffic=0):
        """A contender named `x+graph` is replayed from a CUDA graph. `operations` and `traffic` give the floor."""
        on_gpu = device == "cuda"
        if not on_gpu and "bfloat16" in work and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
            pytest.skip("this processor has no bfloat16 products, so the rivals only emulate them")
        if on_gpu:
            torch.cuda.reset_peak_memory_stats()
            held = torch.cuda.memory_allocated()
        start = clock()
        check(run())
        once = clock() - start
        info = {"work": work, "device": torch.cuda.get_device_name() if on_gpu else "CPU", "contender": contender}
        if on_gpu:
            info["peak_bytes"] = torch.cuda.max_memory_allocated() - held
        if contender.endswith("+graph"):
            run = graphed(run)
        if benchmark.disabled:
            return
        if operations or traffic:
            bandwidth, rate = ceilings(device)
            info["floor"] = max(operations / rate, traffic / bandwidth)
        if on_gpu or "compile" in contender or once < 1:  # otherwise the checked run has warmed it up
            once = seconds(run)
            once = seconds(run) if once < 0.2 else once
        # Many short calls between two waits for the device, so that the wait itself is not measured.
        iterations = max(1, min(100, int(3e-3 / once)))
        benchmark.group = f"{device}: {work}"
        benchmark.extra_info |= info
        rounds = 1 if once > 5 else max(3, int(SECONDS_A_CONTENDER / (once * iterations)))
        benchmark.pedantic(run, rounds=rounds, iterations=iterations)

    return measure
