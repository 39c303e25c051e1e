"""Runs Python in a process of its own, on the CPU."""

import json
import os
import subprocess
import sys

import pytest

ON_CPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}


def command(*arguments, folder=None):
    """In a `folder` that holds another build of opinsum, `-m opinsum` runs that one."""
    return lambda: (
        subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, text=True, env=ON_CPU, cwd=folder
        ).stdout
    )


def earlier_release():
    if "OPINSUM_RELEASE" not in os.environ:
        pytest.skip("set OPINSUM_RELEASE to a folder that holds the package of release 0.1.0, built")
    return os.environ["OPINSUM_RELEASE"]


def has_summaries(count):
    def check(output):
        assert sum(bool(json.loads(line)["summary"]) for line in output.splitlines()) == count

    return check
