"""What Calamine does not tell of an .xlsx sheet: which rows and columns are in use, and how numbers are shown."""

import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree import ElementTree

from opinsum.corpus.number_formats import BUILT_IN, is_plain_number_format, show
from opinsum.errors import OpinsumError

WORKBOOK_PART = "xl/workbook.xml"

_REFERENCE = rb"""\sr=["']([A-Z]{1,3})(\d{1,7})["']"""
_FILLED_CELL = re.compile(rb"<(?:\w+:)?c(?=\s)[^>]*?" + _REFERENCE + rb"[^>]*+(?<!/)>(?!</)")
_LONG_INTEGER = rb"\d{16,40}"  # a float would round it
_CHEAP_AREA = 1_000_000  # cells
_MOST_BLANKS = 100  # for each filled cell, in a larger area


@dataclass(frozen=True)
class Layout:
    """`shown` has the text of numbers by row and column. All count from 0.

    If the sheet's empty rows and columns were closed up, `rows` and `columns` say where the others stood.
    """

    shown: dict[tuple[int, int], str] = field(default_factory=dict)
    rows: list[int] | None = None
    columns: list[int] | None = None


class Package:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive
        self._parts = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
        links = self._elements("xl/_rels/workbook.xml.rels", "{*}Relationship")
        targets = {link.get("Id"): posixpath.join("/xl", link.get("Target", "")) for link in links}
        self._sheets = {
            sheet.get("name"): self._parts.get(posixpath.normpath(targets.get(value, "")).lstrip("/").lower())
            for sheet in self._elements(WORKBOOK_PART, "{*}sheets/{*}sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        }
        custom = self._elements("xl/styles.xml", "{*}numFmts/{*}numFmt")
        codes = BUILT_IN | {each.get("numFmtId", ""): each.get("formatCode", "") for each in custom}
        styles = [codes.get(style.get("numFmtId", ""), "") for style in self._elements("xl/styles.xml", "{*}cellXfs/*")]
        self._formats = {b"%d" % index: code for index, code in enumerate(styles) if is_plain_number_format(code)}

    def _elements(self, part: str, path: str) -> list[ElementTree.Element]:
        if part not in self._parts:
            return []
        return ElementTree.fromstring(self._archive.read(self._parts[part])).findall(path)

    def layout(self, sheet: str, label: str) -> tuple[Layout, io.BytesIO | None]:
        """Calamine holds a whole rectangle, so a sheet with a far-off cell comes with a closed-up copy of the file."""
        if not (part := self._sheets.get(sheet)):
            return Layout(), None
        xml = self._archive.read(part)
        shown = dict(self._shown_numbers(xml))
        letters, digits, count = set(), set(), 0
        for match in _FILLED_CELL.finditer(xml):
            letters.add(match[1])
            digits.add(match[2])
            count += 1
        rows, columns = sorted({int(row) - 1 for row in digits}), sorted(map(_column, letters))
        area_in_use = len(rows) * len(columns)
        if area_in_use > max(_CHEAP_AREA, _MOST_BLANKS * count):
            raise OpinsumError(f"{label}: {count:,} cells scattered over {len(columns):,} columns are not a table")
        if not count or (rows[-1] + 1) * (columns[-1] + 1) <= max(_CHEAP_AREA, 2 * area_in_use):
            return Layout(shown), None
        return Layout(shown, rows, columns), self._with_part(part, _closed_up(xml, rows, columns))

    def _shown_numbers(self, xml: bytes) -> Iterator[tuple[tuple[int, int], str]]:
        if not (self._formats or re.search(b"v>" + _LONG_INTEGER + b"<", xml)):
            return
        styled = rb"""(?=[^>]*\ss=["'](?P<style>%b)["'])""" % (b"|".join(self._formats) or b"none")
        number = rb"""<(?:\w+:)?c(?=\s)(?![^>]*\st=["'][^n])(?:%b)?[^>]*?%b[^>]*>\s*""" % (styled, _REFERENCE)
        formula = rb"(?:<(?:\w+:)?f\b[^>]*(?:/>|>[^<]*</[^>]*>)\s*)?"
        value = rb"<(?:\w+:)?v>((?(style)\d[\d.]{0,40}(?:[eE][-+]?\d\d?)?|%b))<" % _LONG_INTEGER
        for match in re.finditer(number + formula + value, xml):
            style, letters, row, digits = match.groups()
            yield (int(row) - 1, _column(letters)), show(digits.decode(), self._formats.get(style, "0"))

    def _with_part(self, part: str, xml: bytes) -> io.BytesIO:
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as archive:
            for name in self._parts.values():
                if name == part or name not in self._sheets.values():
                    archive.writestr(name, xml if name == part else self._archive.read(name))
        copy.seek(0)
        return copy


def _closed_up(xml: bytes, rows: list[int], columns: list[int]) -> bytes:
    new_rows = {row: number for number, row in enumerate(rows, 1)}
    new_columns = {column: _letters(index) for index, column in enumerate(columns)}

    def move(cell: re.Match[bytes]) -> bytes:
        reference = b"%b%d" % (new_columns[_column(cell[1])], new_rows[int(cell[2]) - 1])
        return xml[cell.start() : cell.start(1)] + reference + xml[cell.end(2) : cell.end()]

    return _FILLED_CELL.sub(move, xml)


def _column(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters))) - 1


def _letters(column: int) -> bytes:
    return (_letters(column // 26 - 1) if column >= 26 else b"") + bytes([ord("A") + column % 26])
