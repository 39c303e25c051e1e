"""Files that are replaced whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch file that takes the place of `path` only if the block succeeds."""
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)  # a device or pipe, such as /dev/stdout, must be written and not replaced
        return
    target = Path(path).resolve()
    scratch = target.with_name(f".{secrets.token_hex(4)}.tmp{target.suffix}")
    try:
        scratch.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    try:
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
