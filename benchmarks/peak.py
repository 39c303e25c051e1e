"""The most that a device can do in a second, measured in this run. A CPU's arithmetic needs a C++ compiler."""

import ctypes
import os
import platform
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

HERE = Path(__file__).parent


def clock():
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return time.perf_counter()


def seconds(run):
    start = clock()
    run()
    return clock() - start


@cache
def bandwidth(device):
    """Bytes read and written by a large copy."""
    block = torch.randn(2**28, device=device)
    copy = torch.empty_like(block)
    return 2 * block.nbytes / min(seconds(lambda: copy.copy_(block)) for _ in range(5))


@cache
def rate(device, precision):
    """Operations, two to a multiply-add. A CPU has "float32", "int8", and "estimate" for a search's 16-bit integers."""
    if device == "cuda":
        size, cost = 8192, 3  # a float32 product costs three 16-bit ones
        a = torch.randn(size, size, device=device, dtype=torch.float16)
        return 2 * size**3 / cost / min(seconds(lambda: torch.nn.functional.linear(a, a)) for _ in range(5))
    # The best moment of one thread, times the threads, would overrate those that share a core or a power limit.
    spin, threads, rounds = getattr(_loops(), precision), torch.get_num_threads(), 5_000_000
    spin.argtypes, spin.restype = [ctypes.c_int64], ctypes.c_int64
    with ThreadPoolExecutor(threads) as pool:
        fastest = min(seconds(lambda: list(pool.map(spin, [rounds] * threads))) for _ in range(30))
    return 2 * spin(1) * rounds * threads / fastest


@cache
def _loops():
    native = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
    flags = ["-std=c++17", "-O2", native, "-ffp-contract=fast", "-shared", "-fPIC", f"-I{HERE.parent / 'csrc' / 'cpu'}"]
    with TemporaryDirectory() as folder:
        library = Path(folder, "peak.so")
        subprocess.run([os.environ.get("CXX", "c++"), *flags, HERE / "peak.cpp", "-o", library], check=True)
        return ctypes.CDLL(library)


def floor(device, operations, traffic):
    """The least time that this work could take. `operations` are float32, or a count for each precision."""
    counts = operations if isinstance(operations, dict) else {"float32": operations}
    arithmetic = sum(count / rate(device, precision) for precision, count in counts.items() if count)
    return max(arithmetic, traffic / bandwidth(device) if traffic else 0)
