"""Where a report goes, and in which format."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from opinsum.atomic import atomic_path
from opinsum.errors import OpinsumError
from opinsum.report.formats import Result, write_csv, write_jsonl, write_text
from opinsum.report.page import write_html

_WRITERS = {"text": write_text, "jsonl": write_jsonl, "csv": write_csv, "html": write_html}
_SUFFIXES = {
    "text": ("", ".txt"),
    "jsonl": (".jsonl", ".ndjson", ".json"),
    "csv": (".csv",),
    "html": (".html", ".htm"),
}


def choose_format(format: str | None, output: str | os.PathLike[str] | None) -> str:
    """The format asked for, or else the one that the output's suffix names."""
    choices = ", ".join(_WRITERS)
    if format is None:
        suffix = Path(output or "").suffix.lower()
        format = next((name for name, suffixes in _SUFFIXES.items() if suffix in suffixes), None)
        if format is None:
            raise OpinsumError(f"{output}: no format goes with {suffix}; give --format, one of {choices}")
    if format not in _WRITERS:
        raise OpinsumError(f"unknown format {format!r}; choose one of {choices}")
    return format


def check_not_input(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse to replace a file that is read: by any name, through standard input, or as part of a folder."""
    if not output.is_file():
        return
    for path in inputs:
        if str(path) == "-":
            is_read = os.path.samestat(os.fstat(0), output.stat())
        else:
            is_read = path.exists() and (path.samefile(output) or path.resolve() in output.resolve().parents)
        if is_read:
            raise OpinsumError(f"{output}: this file is part of the input; choose another --output")


def write_report(
    results: Iterable[Result], output: str | os.PathLike[str] | None = None, format: str | None = None
) -> None:
    """Write each (cluster, summary) as it comes, to standard output or to a file that appears only when whole."""
    format = choose_format(format, output)
    if output is None:
        _WRITERS[format](results, sys.stdout)
        return
    encoding = "utf-8-sig" if format == "csv" else "utf-8"  # Excel reads UTF-8 only after a byte-order mark
    with atomic_path(output) as path, path.open("w", encoding=encoding, errors="replace", newline="") as stream:
        _WRITERS[format](results, stream)
