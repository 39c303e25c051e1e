"""Where a report goes, and in which format."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path

from opinsum.atomic import atomic_text
from opinsum.errors import OpinsumError
from opinsum.report.figures import Result
from opinsum.report.formats import write_csv, write_jsonl, write_points
from opinsum.report.page import write_html
from opinsum.report.text import write_text

_WRITERS = {"text": write_text, "jsonl": write_jsonl, "csv": write_csv, "points": write_points, "html": write_html}
SUFFIXES = {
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
        format = next((name for name, suffixes in SUFFIXES.items() if suffix in suffixes), None)
        if format is None:
            raise OpinsumError(f"{output}: no format goes with {suffix}; give --format, one of {choices}")
    if format not in _WRITERS:
        raise OpinsumError(f"unknown format {format!r}; choose one of {choices}")
    return format


def write_report(
    results: Iterable[Result], output: str | os.PathLike[str] | None = None, format: str | None = None
) -> None:
    """Write each (cluster, summary) as it comes, to standard output or to a file that appears only when whole."""
    format = choose_format(format, output)
    if output is None:
        _WRITERS[format](results, sys.stdout)
        return
    encoding = "utf-8-sig" if format in ("csv", "points") else "utf-8"  # Excel reads UTF-8 only after a byte-order mark
    with atomic_text(output, encoding) as stream:
        _WRITERS[format](results, stream)
