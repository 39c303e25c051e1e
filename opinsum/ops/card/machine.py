"""What a verdict depends on, and where it can be kept."""

import ctypes
import hashlib
import os
import shutil
import stat
import sysconfig
import tempfile
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import torch


def obstacle(device: torch.device) -> str | None:
    """Why Triton cannot serve this card, where that is plain without trying."""
    if torch.version.cuda is None or not torch.cuda.is_available():
        return "the kernels need an NVIDIA card"
    if torch.cuda.get_device_capability(device) < (8, 0):
        return f"the kernels need an Ampere card or a later one, and this is a {torch.cuda.get_device_name(device)}"
    try:
        import_module("triton")
    except ImportError as error:
        return f"Triton cannot be imported: {error}"
    if not any(name and shutil.which(name) for name in (os.environ.get("CC"), "gcc", "clang")):
        return "Triton needs a C compiler, and there is no gcc or clang"
    if not Path(sysconfig.get_path("include", "posix_prefix"), "Python.h").exists():
        return "Triton needs Python's headers, and Python.h is missing"
    return None


def has_cuda_kernels(device: torch.device) -> bool:
    """They use Hopper's clusters, and are built only where there is nvcc."""
    is_hopper = device.type == "cuda" and torch.cuda.get_device_capability(device) == (9, 0)
    return is_hopper and find_spec("opinsum._cuda") is not None


def identity(device: torch.device) -> str:
    """A digest of the card's model, the driver and the build. Equal cards share it."""
    from triton import __version__ as triton_version

    card = torch.cuda.get_device_properties(device)
    facts = card.name, card.multi_processor_count, driver_version(), torch.__version__, triton_version, _build()
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:20]


@cache
def driver_version() -> str:
    try:
        nvml, version = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.create_string_buffer(80)
    except OSError:
        return "unknown"
    nvml.nvmlInit_v2()
    nvml.nvmlSystemGetDriverVersion(version, len(version))
    nvml.nvmlShutdown()
    return version.value.decode() or "unknown"


@cache
def _build() -> str:
    package, kernels, cuda = Path(__file__).parents[2], find_spec("opinsum.kernels"), find_spec("opinsum._cuda")
    assert kernels and kernels.origin
    files = [*Path(kernels.origin).parent.glob("*.py"), *package.glob("ops/**/*.py"), package / "card_trials.py"]
    files += [Path(cuda.origin)] if cuda and cuda.origin else []
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(files))).hexdigest()


@cache
def cache_folder() -> Path:
    """The user's cache, or else a private folder among the temporary files."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or _home() / ".cache", "opinsum")
    if _is_writable(usual):
        return usual
    spare = Path(tempfile.gettempdir(), f"opinsum-{os.getuid()}")
    # Compiled code is loaded from here, so nobody else may be able to write it.
    if _is_writable(spare):
        status = spare.lstat()
        if stat.S_ISDIR(status.st_mode) and status.st_uid == os.getuid() and not status.st_mode & 0o022:
            return spare
    return Path(tempfile.mkdtemp(prefix="opinsum-"))


def relocate_cache(variable: str, in_home: str) -> None:
    """Triton and CuPy fail where they cannot write their folders in the home, so point them elsewhere."""
    if variable not in os.environ and not _is_writable(_home() / in_home):
        os.environ[variable] = str(cache_folder() / in_home.lstrip("."))


def _home() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home() raises for a user who has none)


def _is_writable(folder: Path) -> bool:
    if not folder.is_absolute():
        return False
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True
