"""Runs Python in a process of its own, on the CPU."""

import json
import os
import subprocess
import sys

import pytest

RELEASE = "release 0.1.0"
ON_CPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}

# A process starts with its parent's peak, so a small one stands between the command and this one.
PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


def command(*arguments, folder=None):
    """In a `folder` that holds another build of opinsum, `-m opinsum` runs that one."""
    return lambda: (
        subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, text=True, env=ON_CPU, cwd=folder
        ).stdout
    )


def measure_once(benchmark, work, contender, arguments, check):
    """The time and peak memory of a long run of Python. The run that is timed is the one that is checked."""
    run = command("-c", PRINT_PEAK, sys.executable, *arguments, folder=folder_of(contender))
    benchmark.group = f"cpu: {work}"
    *lines, peak = benchmark.pedantic(run, rounds=1).removesuffix("\n").split("\n")
    check("\n".join(lines))
    benchmark.extra_info |= {"work": work, "device": "CPU", "contender": contender, "peak_bytes": int(peak)}


def folder_of(contender):
    if contender != RELEASE:
        return None
    if "OPINSUM_RELEASE" not in os.environ:
        pytest.skip("set OPINSUM_RELEASE to a folder that holds the package of release 0.1.0, built")
    return os.environ["OPINSUM_RELEASE"]


def has_summaries(count):
    def check(output):
        assert sum(bool(json.loads(line)["summary"]) for line in output.strip().split("\n")) == count

    return check
