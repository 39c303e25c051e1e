"""The value of one cell or JSON field."""

import html
import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from opinsum.errors import OpinsumError

_ENTITY = re.compile(r"&#?\w{1,32};")  # html.unescape alone would also rewrite the "&copy" of a URL
_HALF_EMOJI = re.compile("[\ud800-\udfff]")  # left by cutting JSON text short, and impossible to write out
_NO_ANSWER = re.compile(
    r"(?:#?n[/.]?a|\\n|<na>|nan|null|nil|none|no comments?|not applicable|\(blank\))?[-–—_.?/ ]*", re.I
)
_FIGURE = re.compile(r"[-+]?\d[\d\s.,:/%+TZ-]*(?:[AP]M)?(?: [A-Z]{3}[-+\d:]*)?")
# Chinese, Japanese and Thai put no spaces between words, so every two letters count as one.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u4e00-\u9fff]{1,2}|[^\W\d_][^\s\u3000-\u9fff]*")


class Merged(str):
    """The text of a merged cell, as the rows under its first see it."""


def is_list(value: Any) -> bool:
    return not isinstance(value, (str, bytes, Mapping)) and isinstance(value, Iterable)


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


def is_no_answer(text: str) -> bool:
    """Whether the text is blank, or what people and programs write for a blank, such as N/A."""
    return len(text) < 20 and _NO_ANSWER.fullmatch(text) is not None


def is_figure(text: str) -> bool:
    """Whether the text is a number, a date or a time."""
    return len(text) < 40 and _FIGURE.fullmatch(text) is not None


def count_words(text: str) -> int:
    return len(_WORD.findall(text, 0, 1000))


def describe(value: Any) -> str:
    if isinstance(value, Mapping):
        return "an object"
    return "bytes" if isinstance(value, bytes) else "a list" if is_list(value) else str(value)[:40]
