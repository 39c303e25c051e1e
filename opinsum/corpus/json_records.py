"""JSON and JSON Lines to records, one value at a time."""

import json
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import Any

from opinsum.corpus.cells import describe, is_list
from opinsum.corpus.corpora import from_paper_format
from opinsum.corpus.labelled_points import holds_points
from opinsum.corpus.limits import MAX_NESTING
from opinsum.corpus.table import Place, Record
from opinsum.errors import OpinsumError

_DECODER = json.JSONDecoder(parse_float=Decimal)  # so that the id 1.10 stays as typed
_SPACE = re.compile(r"[\s\ufeff]*")
_ARRAY_OF_RECORDS = re.compile(r"\[\s*[\[{]")
_OPENING = re.compile(r'\s*(\{\s*["}]|\[\s*[\[{"\]])')
_TOO_DEEP = f"nested deeper than the limit of {MAX_NESTING} levels"


def looks_like_json(text: str) -> bool:
    return bool(_OPENING.match(text))


def read_json(name: str, text: str) -> Iterator[tuple[Place, Record]]:
    """Any run of values. An array of records stands for those records, as does a lone object wrapped around one."""
    scanner = _Scanner(name, text)
    while not scanner.at_end():
        if _ARRAY_OF_RECORDS.match(text, scanner.position):
            scanner.expect("[")
            yield as_record(*scanner.value())
            while scanner.expect(",]") == ",":
                yield as_record(*scanner.value())
            continue
        first = scanner.values_read == 0
        place, value = scanner.value()
        if first and scanner.at_end() and (wrapped := _wrapped_records(value)):
            yield from (as_record(Place(name, "record", number), item) for number, item in enumerate(wrapped, 1))
        else:
            yield as_record(place, value)


class _Scanner:
    """Walks the text, so that each value has a line number and a large array is never held whole."""

    def __init__(self, name: str, text: str) -> None:
        self._name, self._text = name, text
        self._line = 1
        self._has_lines = text.find("\n", 0, -1) >= 0
        self.position = self.values_read = 0

    @property
    def _place(self) -> Place:
        return Place(self._name, "line", self._line, self._line if self._has_lines else 0)

    def _move_to(self, position: int) -> None:
        self._line += self._text.count("\n", self.position, position)
        self.position = position

    def at_end(self) -> bool:
        """Skips any space."""
        if space := _SPACE.match(self._text, self.position):
            self._move_to(space.end())
        return self.position == len(self._text)

    def expect(self, marks: str) -> str:
        if self.at_end() or self._text[self.position] not in marks:
            raise OpinsumError(f"{self._place}: invalid JSON: expecting {' or '.join(map(repr, marks))}")
        self.position += 1
        return self._text[self.position - 1]

    def value(self) -> tuple[Place, Any]:
        self.at_end()
        place = self._place
        try:
            value, end = _DECODER.raw_decode(self._text, self.position)
        except json.JSONDecodeError as error:
            cause = f"{error.msg.removesuffix(' at')} at line {error.lineno}, column {error.colno}"
            raise OpinsumError(f"{place}: invalid JSON: {cause}") from None
        except RecursionError:
            raise OpinsumError(f"{place}: {_TOO_DEEP}") from None
        except (ValueError, ArithmeticError):
            raise OpinsumError(f"{place}: a number is too large") from None
        self._move_to(end)
        self.values_read += 1
        return place, value


def _wrapped_records(value: Any) -> list[Any]:
    """The records of `{"data": [{...}, ...]}`."""
    if not isinstance(value, dict) or "units" in value or holds_points(value.get("points")):
        return []
    arrays = [item for item in value.values() if isinstance(item, list) and item and isinstance(item[0], dict)]
    return arrays[0] if len(arrays) == 1 else []


def as_record(place: Place, value: Any) -> tuple[Place, Record]:
    """A bare list is one cluster's units, and a bare string is one review."""
    try:
        if isinstance(value, Mapping):
            return place, dict(_flatten(from_paper_format(value), "", 1))
        if is_list(value):
            return as_record(place, {"units": list(value)})
        if value is None or isinstance(value, str):
            return place, {"text": value} if value else {}
        raise OpinsumError(f"expected an object, found {describe(value)}")
    except OpinsumError as error:
        raise OpinsumError(f"{place}: {error}") from None


def _flatten(record: Mapping[Any, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    """A field of an inner object becomes the column `outer.inner`."""
    if depth > MAX_NESTING:
        raise OpinsumError(_TOO_DEEP)
    for key, value in record.items():
        if isinstance(value, dict) and key != "units":
            yield from _flatten(value, f"{prefix}{key}.", depth + 1)
        else:
            yield f"{prefix}{key}", value
