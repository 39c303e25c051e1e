"""Keeping reports and reviews apart: a report neither replaces an input nor is read as one."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from opinsum.errors import OpinsumError
from opinsum.report.destination import SUFFIXES

_READ_AS_REVIEWS = {".txt", *SUFFIXES["jsonl"], *SUFFIXES["csv"]}
_OPENING_BYTES = 4096
_REPORT_OPENING = re.compile(
    rb"""(?:\xef\xbb\xbf)? (?:
        # the header of either table
        "?id"?, (?: "?title"?,"?summary"?,"?method"?,"?evidence | "?subject"?,"?point"?,"?stance )
        # a record of JSON Lines
      | \{"id":\ ".*",\ "method":\ "(?:abstractive|composed|extractive)",\ "evidence":
        # text: a subject with its number of reviews, then an indented sentence
      | .*\ \([\d,]+\ (?:review|argument)s?\b[^()\n]*\)(?:\ \[extractive\])?\r?\n\ \ \S
    )""",
    re.VERBOSE,
)


def check_not_input(output: Path, inputs: Iterable[Path]) -> None:
    """Refuse to write what is read: by any name, through standard input, or next time as part of a folder."""
    for path in inputs:
        if str(path) == "-":
            is_read = output.is_file() and os.path.samestat(os.fstat(0), output.stat())
        else:
            is_read = output.is_file() and path.exists() and path.samefile(output)
        if is_read:
            raise OpinsumError(f"{output}: this file is part of the input; choose another --output")
        if path.resolve() in output.resolve().parents and output.suffix.lower() not in SUFFIXES["html"]:
            raise OpinsumError(f"{output}: a file in {path} is part of the input; choose an --output outside it")


def check_no_reports(inputs: Iterable[Path]) -> None:
    """Refuse a folder in which an earlier report lies among the reviews."""
    for folder in filter(os.path.isdir, inputs):
        for path in folder.rglob("*"):
            hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            if path.suffix.lower() in _READ_AS_REVIEWS and not hidden and path.is_file() and _is_report(path):
                raise OpinsumError(f"{path}: this is a report by opinsum, not reviews; move it out of {folder}")


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return _REPORT_OPENING.match(file.read(_OPENING_BYTES)) is not None
