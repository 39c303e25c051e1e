"""Files that are replaced whole or not at all."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_SCRATCH = ".{}.tmp{}"


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block succeeds."""
    if _is_special(Path(path)):
        with _naming(path, _NO_ROOM):
            yield Path(path)
        return
    target = Path(path).resolve()
    scratch = target.with_name(_SCRATCH.format(secrets.token_hex(4), target.suffix))
    with _naming(path):
        scratch.touch(exist_ok=False)
    try:
        if target.exists():
            shutil.copymode(target, scratch)
        with _naming(path, _NO_ROOM):
            yield scratch
        with _naming(path):
            with scratch.open("r+b") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def atomic_text(path: str | os.PathLike[str], encoding: str) -> Iterator[TextIO]:
    """For text that takes long to make. It gathers in a file with no name, of which even a kill leaves nothing."""
    if _is_special(Path(path)):
        with atomic_path(path) as device, device.open("w", encoding=encoding, errors="replace", newline="") as stream:
            yield stream
        return
    with _naming(path):
        folder = Path(path).resolve().parent
        draft = tempfile.TemporaryFile("w+", encoding=encoding, errors="replace", newline="", dir=folder)  # noqa: SIM115
    with _naming(path, _NO_ROOM), draft:
        yield draft
        draft.seek(0)
        with atomic_path(path) as scratch, scratch.open("w", encoding=encoding, newline="") as whole:
            shutil.copyfileobj(draft, whole)


def remove_scratch(folder: Path) -> None:
    """Delete what killed writers left in a folder. No other process may be writing there."""
    for path in folder.glob(_SCRATCH.format("[0-9a-f]" * 8, "*")):
        path.unlink()


def _is_special(path: Path) -> bool:
    """A device or pipe, such as /dev/stdout, must be written and not replaced."""
    return path.exists() and not path.is_file()


@contextmanager
def _naming(path: str | os.PathLike[str], only: tuple[int, ...] | None = None) -> Iterator[None]:
    """Have errors, or `only` some, name the user's path rather than a scratch file or none."""
    try:
        yield
    except OSError as error:
        if only is not None and error.errno not in only:
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
