"""The parts of check_gpu.sh that need Python: describe_gpu.py machine|capability|verdict"""

import os
import platform
import sys
from importlib import metadata

import torch

from opinsum.ops import card

HAS_GPU = torch.cuda.is_available()


def machine() -> None:
    print(
        f"Python {platform.python_version()}, {platform.machine()}, {os.cpu_count()} cores, CUDA {torch.version.cuda}"
    )
    packages = {found.name: found.version for found in metadata.distributions()}
    wanted = ("torch", "triton", "cupy", "numpy", "pytest")
    print(", ".join(f"{name} {version}" for name, version in sorted(packages.items()) if name.startswith(wanted)))
    for index in range(torch.cuda.device_count()):
        gpu = torch.cuda.get_device_properties(index)
        size = f"{gpu.multi_processor_count} multiprocessors, {gpu.total_memory / 2**30:.0f} GiB"
        print(f"{gpu.name}, sm_{gpu.major}{gpu.minor}, {size}, driver {card.machine.driver_version()}")


def capability() -> None:
    print(".".join(map(str, torch.cuda.get_device_capability())) if HAS_GPU else "none")


def verdict() -> None:
    if not HAS_GPU:
        import opinsum.card_trials  # noqa: F401 (a rehearsal shows that the trials can be imported)

        print("Skipped: there is no card")
        sys.exit(77)
    found = card.recheck(torch.device("cuda", 0))
    for row in found.rows():
        print(*row, sep=", ")
    print("Chosen:", "; ".join(f"{op}: {kernel}" for op, kernel in found.describe().items()))
    sys.exit(bool(found.obstacle) or any(result.failure for result in found.results))


if __name__ == "__main__":
    {"machine": machine, "capability": capability, "verdict": verdict}[sys.argv[1]]()
