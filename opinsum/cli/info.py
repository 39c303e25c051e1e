"""`opinsum info`."""

import platform
from collections.abc import Sequence
from importlib import metadata
from typing import Annotated

import typer

from opinsum import __version__


def info(
    recheck: Annotated[bool, typer.Option("--recheck", help="Check the kernels on each GPU again.")] = False,
) -> None:
    """Show versions, devices, and the kernel that each op will use. A new GPU is checked first."""
    import torch

    from opinsum.ops import card, kernel_report
    from opinsum.ops.card import machine

    versions = [("opinsum", __version__), ("python", platform.python_version()), ("torch", torch.__version__)]
    versions += [(name, _version(name)) for name in ("triton", "cupy", "numpy", "scipy")]
    devices = [("cpu", f"{platform.machine()}, {torch.get_num_threads()} threads")]
    for index in range(torch.cuda.device_count()):
        gpu = torch.cuda.get_device_properties(index)
        devices.append((f"cuda:{index}", f"{gpu.name}, sm_{gpu.major}{gpu.minor}, {gpu.total_memory / 2**30:.0f} GiB"))
    _print_table("Versions", versions)
    _print_table("Devices", devices)
    models = {torch.cuda.get_device_name(index): index for index in reversed(range(torch.cuda.device_count()))}
    for index in sorted(models.values()):  # equal cards share a verdict
        device = torch.device("cuda", index)
        verdict = card.recheck(device) if recheck else card.verdict_on(device)
        _print_table(f"Check of {device}, driver {machine.driver_version()}", verdict.rows())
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
