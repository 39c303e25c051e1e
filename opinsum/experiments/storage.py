"""Results on disk. Each is written whole or not at all, so a run can resume from whatever is there."""

import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from opinsum.atomic import atomic_path
from opinsum.errors import OpinsumError


def load_or_compute(path: Path, compute: Callable[[], Any]) -> Any:
    """The JSON value at `path`, computed and saved first if it is not there."""
    if not path.exists():
        write_records(path, [compute()])
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise OpinsumError(f"{path} is damaged; delete it") from error


def write_records(path: Path, records: Iterable[Any]) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
