"""Which contenders meet on which sizes."""

import pytest
import torch

DEVICES = ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def matches(cpu, cuda, contenders, too_slow=lambda contender, *sizes: False):
    """Parametrises `device, sizes, contender`. On a GPU every contender also runs from a CUDA graph."""
    rows = [("cpu", sizes, name) for sizes in cpu for name in contenders]
    rows += [("cuda", sizes, name + graph) for sizes in cuda for name in contenders for graph in ("", "+graph")]
    return pytest.mark.parametrize(
        ("device", "sizes", "contender"),
        [
            pytest.param(device, sizes, name, id="-".join(map(str, [device, *sizes, name])))
            for device, sizes, name in rows
            if device in DEVICES and not too_slow(name, *sizes)
        ],
    )
