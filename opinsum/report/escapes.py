"""Users' text, made so that no terminal or spreadsheet obeys it. Any format may end up on a terminal."""

import re

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # all but tab and line feed
_UNSAFE_IN_JSON = re.compile(f"{_CONTROLS.pattern}|[\u2028\u2029]")  # str.splitlines cuts at the last two
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]")


def without_controls(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def one_line(text: str) -> str:
    return " ".join(without_controls(text).split())


def escaped_json(line: str) -> str:
    """The same value, with escapes for the controls that `json` leaves as they are."""
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def not_a_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text
