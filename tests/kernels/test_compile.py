import os
import subprocess
import sys
from pathlib import Path

import pytest

# The most shared memory that a block may have on any card of each generation.
SHARED_BYTES = {80: 99 * 1024, 86: 99 * 1024, 90: 227 * 1024}


def compiled(capability, work):
    """-> name, registers, stack, shared memory and loads of weights in loops, for each kernel."""
    pytest.importorskip("triton")
    command = [sys.executable, Path(__file__).with_name("compile_for.py"), str(capability), work]
    output = subprocess.check_output(command, text=True, env=os.environ | {"TRITON_INTERPRET": "0"})
    return [(name, *map(int, figures)) for name, *figures in map(str.split, output.splitlines())]


@pytest.mark.parametrize(("capability", "work"), [(80, "model"), (86, "lstm"), (90, "model")])
def test_kernels_compile_and_fit(capability, work):
    kernels = compiled(capability, work)
    if work == "model":
        assert {"_attend", "_attend_back", "_topk", "_product", "extend_beams"} <= {name for name, *_ in kernels}
    for name, _, stack, shared, _ in kernels:
        assert shared <= SHARED_BYTES[capability] and stack <= 1024, name
    # The model's 150 units get the binary that serves 256. It keeps its weights on the chip, and spills nothing.
    lstms = [(stack, loads) for name, _, stack, _, loads in kernels if name in ("_forward", "_backward")]
    assert lstms == [(0, 0), (0, 0)]
