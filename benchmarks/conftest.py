"""Times one contender on one piece of work, after checking its result."""

import os
import statistics
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch
from peak import clock, floor, seconds

from opinsum.ops import card

torch.backends.cudnn.allow_tf32 = False  # on by default, which would be a lower precision than ours
torch._dynamo.config.recompile_limit = 256

SECONDS_A_CONTENDER = float(os.environ.get("OPINSUM_BENCHMARK_SECONDS", "0.6"))
# What --headline times: these sizes of these tests, with these contenders. Compiled rivals are slow to start, and last.
HEADLINE_WORK = {
    "test_layer": [("forward", 32, 128), ("forward", 1, 2048), ("forward and backward", 32, 128)],
    "test_training_step": [("paper", 32, 128)],
    "test_decode": [("paper", 1, 128), ("paper", 64, 128)],
    "test_attention": [("forward", 32, 1, 8192), ("forward", 32, 20, 2048)],
    "test_topk": [(64,)],
}
HEADLINE_CONTENDERS = {"fused", "fused+graph", "eager", "eager+graph", "nn.LSTM", "nn.LSTM+graph"}
COMPILED_IN_HEADLINE = {"test_attention", "test_topk"}

_ours = {}  # the best median so far of each piece of work


def repeat(run, count):
    for _ in range(count):
        run()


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


def pytest_addoption(parser):
    parser.addoption("--headline", action="store_true", help="time a few cases, without pytest-benchmark")


def is_headline(item):
    if item.originalname not in HEADLINE_WORK:
        return False
    given, on_gpu = item.callspec.params, torch.cuda.is_available()
    if given["sizes"] not in HEADLINE_WORK[item.originalname] or (given["device"] == "cuda") != on_gpu:
        return False
    is_compiled = on_gpu and given["contender"] == "compile+graph" and item.originalname in COMPILED_IN_HEADLINE
    return is_compiled or given["contender"] in HEADLINE_CONTENDERS


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if not config.getoption("headline"):
        for item in items:
            item.add_marker(pytest.mark.benchmark(timer=clock))
            if "measure" in item.fixturenames and "benchmark" not in item.fixturenames:
                item.fixturenames.append("benchmark")  # or --benchmark-only would skip it
        return
    items[:] = sorted(filter(is_headline, items), key=lambda item: "compile" in item.name)
    gpu = torch.device("cuda", 0)
    if torch.cuda.is_available() and not card.is_checked(gpu):  # there is no time for it, and results are compared here
        card.assume(gpu, card.Verdict.trusting().with_replay())


def announce(work, contender, median):
    """At once, so that a run that is cut short keeps what it measured. Ours comes before its rivals."""
    if contender.startswith("fused"):
        _ours[work] = min(median, _ours.get(work, median))
    ratio = f", {median / _ours[work]:.2f} times ours" if work in _ours and not contender.startswith("fused") else ""
    print(f"\n{work}: {contender} {median * 1e3:.4g} ms{ratio} ", end="", flush=True)


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


@pytest.fixture(scope="session")
def data_dir():
    if "OPINSUM_DATA" not in os.environ:
        pytest.skip("set OPINSUM_DATA to the folder of real corpora")
    return Path(os.environ["OPINSUM_DATA"])


@pytest.fixture
def measure(request):
    benchmark = None if request.config.getoption("headline") else request.getfixturevalue("benchmark")

    def measure(work, device, contender, run, check, operations=0, traffic=0):
        """A contender named `x+graph` is replayed from a CUDA graph. `operations` and `traffic` give the floor."""
        on_gpu = device == "cuda"
        if not on_gpu and "bfloat16" in work and not torch.ops.mkldnn._is_mkldnn_bf16_supported():
            pytest.skip("this processor has no bfloat16 products, so the rivals only emulate them")
        if not on_gpu and contender == "fused" and not find_spec("opinsum._cpu"):
            pytest.skip("the CPU's kernels are not built")
        if (
            on_gpu
            and contender.startswith("fused")
            and not (verdict := card.verdict_on(torch.device("cuda", 0))).is_complete
        ):
            print(f"\nOurs is partly plain PyTorch: {verdict.reason()}", end="")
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
        if benchmark and benchmark.disabled:
            return
        if benchmark and (operations or traffic):
            info["floor"] = floor(device, operations, traffic)
        if on_gpu or "compile" in contender or once < 1:  # otherwise the checked run has warmed it up
            once = seconds(run)
            once = seconds(run) if once < 0.2 else once
        # Many short calls between two waits for the device, so that the wait itself is not measured.
        iterations = max(1, min(100, int(3e-3 / once)))
        rounds = 1 if once > 5 else max(3, int(SECONDS_A_CONTENDER / (once * iterations)))
        if benchmark:
            benchmark.group = f"{device}: {work}"
            benchmark.extra_info |= info
            benchmark.pedantic(run, rounds=rounds, iterations=iterations)
            median = benchmark.stats["median"]
        else:
            median = statistics.median(seconds(lambda: repeat(run, iterations)) for _ in range(rounds)) / iterations
        announce(work, contender, median)

    return measure
