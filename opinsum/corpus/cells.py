"""The value of one cell or JSON field."""

import html
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from opinsum.errors import OpinsumError

_ENTITY = re.compile(r"&#?\w{1,32};")  # html.unescape alone would also rewrite the "&copy" of a URL
_HALF_EMOJI = re.compile("[\ud800-\udfff]")  # left by cutting JSON text short, and impossible to write out


def is_list(value: Any) -> bool:
    return not isinstance(value, str | bytes | Mapping) and isinstance(value, Iterable)


def as_list(value: Any) -> list[Any]:
    return list(value) if is_list(value) else [value]


def as_text(value: Any) -> str:
    """The text without its outer spaces, with HTML entities decoded and LF for line breaks. Empty if missing."""
    if isinstance(value, str):
        if "&" in value:
            value = _ENTITY.sub(lambda entity: html.unescape(entity[0]), value)
        if not value.isascii():
            value = _HALF_EMOJI.sub("\ufffd", value)
        return value.replace("\r\n", "\n").strip()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))  # spreadsheets and data frames hold 7 as 7.0
    if isinstance(value, Iterable):
        raise OpinsumError(f"expected text, found {describe(value)}")
    return str(value)


def describe(value: Any) -> str:
    if isinstance(value, Mapping):
        return "an object"
    return "bytes" if isinstance(value, bytes) else "a list" if is_list(value) else str(value)[:40]
