"""`opinsum info`."""

import platform
from collections.abc import Sequence
from importlib import metadata

from opinsum import __version__


def info() -> None:
    """Show versions, devices, and the kernel that each op will use."""
    import torch

    from opinsum.ops import kernel_report

    versions = [("opinsum", __version__), ("python", platform.python_version()), ("torch", torch.__version__)]
    versions += [(name, _version(name)) for name in ("triton", "cupy", "numpy", "scipy")]
    devices = [("cpu", f"{platform.machine()}, {torch.get_num_threads()} threads")]
    for index in range(torch.cuda.device_count()):
        gpu = torch.cuda.get_device_properties(index)
        devices.append((f"cuda:{index}", f"{gpu.name}, sm_{gpu.major}{gpu.minor}, {gpu.total_memory / 2**30:.0f} GiB"))
    _print_table("Versions", versions)
    _print_table("Devices", devices)
    _print_table("Kernels", kernel_report())


def _version(package: str) -> str:
    # CuPy's distributions are named after their CUDA version.
    names = (package, f"{package}-cuda13x", f"{package}-cuda12x")
    return next((found.version for name in names for found in metadata.distributions(name=name)), "not installed")


def _print_table(heading: str, rows: Sequence[Sequence[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(heading)
    for row in rows:
        print("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
