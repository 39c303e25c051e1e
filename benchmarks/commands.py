"""Runs Python in a process of its own, on the CPU."""

import json
import os
import subprocess
import sys

ON_CPU = os.environ | {"CUDA_VISIBLE_DEVICES": ""}


def command(*arguments):
    return lambda: (
        subprocess.run([sys.executable, *arguments], check=True, capture_output=True, text=True, env=ON_CPU).stdout
    )


def has_summaries(count):
    def check(output):
        assert sum(bool(json.loads(line)["summary"]) for line in output.splitlines()) == count

    return check
