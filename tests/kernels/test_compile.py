import os
import subprocess
import sys
from pathlib import Path

import pytest

# The most shared memory that a block may have on any card of each generation.
SHARED_BYTES = {80: 99 * 1024, 90: 227 * 1024}


@pytest.mark.parametrize("capability", SHARED_BYTES)
def test_every_kernel_compiles_and_fits(capability):
    pytest.importorskip("triton")
    script, environment = Path(__file__).with_name("compile_for.py"), os.environ | {"TRITON_INTERPRET": "0"}
    output = subprocess.check_output([sys.executable, script, str(capability)], text=True, env=environment)
    kernels = [line.split() for line in output.splitlines()]
    assert {"_forward", "_backward", "_attend", "_topk", "_product", "extend_beams"} <= {name for name, *_ in kernels}
    for name, _, stack, shared in kernels:
        assert int(shared) <= SHARED_BYTES[capability] and int(stack) <= 1024, name
