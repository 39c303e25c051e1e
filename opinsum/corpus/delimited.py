"""Delimited text to rows: the choice of separator, and quotes as people type them."""

import csv
import re
from collections.abc import Iterator, Sequence

from opinsum.corpus.columns import Columns
from opinsum.corpus.files import File, lines
from opinsum.corpus.headers import Header, as_table, find_header
from opinsum.corpus.limits import MAX_UNIT_CHARACTERS
from opinsum.corpus.skipped import Skipped
from opinsum.corpus.table import Place, Row, Table
from opinsum.errors import OpinsumError

_SEPARATORS = "\t,;|"
_FOLDS_ROWS = "a quote is not closed on its line, and would fold the rows below it into one cell"
_FAULTS = {
    "field larger": f"a cell is longer than the limit of {MAX_UNIT_CHARACTERS:,} characters, or a quote is not closed",
    "end of data": "a quote is not closed",
    "expected after": 'a quote is not closed, or one inside a quoted cell is not doubled ("")',
}
_IN_PROSE = re.compile(r"[,;|] |\d,\d{3}\b")
_SHORT_CELL = 8  # characters
_LETTERS = re.compile(r"[^\W\d_]{2}")


def read_delimited(file: File, text: str, columns: Columns, skipped: Skipped) -> tuple[Table, Header]:
    """Split on the separator that gives the best header."""
    text = text.replace("\n\ufeff", "\n")  # files joined end to end keep their byte-order marks
    headers = {separator: find_header(_split(file.name, text, separator), columns) for separator in _SEPARATORS}
    separator = max(headers, key=lambda each: (headers[each].recognised, headers[each].rows_as_wide))
    header = headers[separator]
    return as_table(file.name, file.id, _split(file.name, text, separator), header, skipped), header


def _split(name: str, text: str, separator: str) -> Iterator[Row]:
    """The csv module reads all that it can. After a row that it cannot, it starts again."""
    position, line, row = 0, 1, 1
    widths: set[int] = set()
    taken: list[str] = []

    def take(text_line: str) -> str:
        taken.append(text_line)
        return text_line

    while position < len(text):
        reader = csv.reader(map(take, lines(text, position)), delimiter=separator, skipinitialspace=True, strict=True)
        is_sound = True
        while is_sound and position < len(text):
            taken.clear()
            try:
                cells = next(reader)
                if len(taken) > 1 and _are_rows(taken, separator, widths):
                    raise csv.Error(_FOLDS_ROWS)
            except csv.Error as error:
                is_sound = False
                cells, taken[:] = _mend(text, position, separator, widths)
                if not cells:
                    cause = next((cause for sign, cause in _FAULTS.items() if sign in str(error)), error)
                    raise OpinsumError(f"{name}, line {line}: {cause}") from None
            yield Place(name, "line", line, row), cells
            widths.add(len(cells))
            position += sum(map(len, taken))
            line += len(taken)
            row += 1


def _are_rows(text_lines: Sequence[str], separator: str, widths: set[int]) -> bool:
    """Whether the lines of a quoted cell are really rows, between two quotes that are not a pair."""
    first, *rest = (line for line in text_lines if line.strip())
    width = first.count(separator) + 1
    if width < 2 or width not in widths or sum(line.count('"') for line in text_lines) != 2:
        return False
    rows = [line for line in rest if line.count(separator) + 1 == width and _LETTERS.search(line)]
    if separator != "\t":
        rows = [line for line in rows if not _IN_PROSE.search(line) and _is_like(line, first, separator)]
        if rest[-1] not in rows:
            return False
        ends_in_inches = bool(re.search(r'\d"', rest[-1]))
        if len(rows) * (width - 1) < 2 and not ends_in_inches:  # one comma with no space after it proves little
            return False
    return 2 * len(rows) > len(rest)


def _is_like(line: str, first: str, separator: str) -> bool:
    """Whether a line's outer cell is like the first line's: about as short, and with a digit if that has one."""
    outer = -1 if first.lstrip().startswith('"') else 0
    cell, model = (own.split(separator)[outer].strip() for own in (line, first))
    is_alone = line.strip().strip(separator) == cell  # an item of a list, with its comma
    return not is_alone and len(cell) <= 2 * len(model) + _SHORT_CELL and _has_digit(cell) == _has_digit(model)


def _has_digit(cell: str) -> bool:
    return any(map(str.isdigit, cell))


def _mend(text: str, start: int, separator: str, widths: set[int]) -> tuple[list[str], list[str]]:
    """The cells and lines of a row with spaces after a closing quote, or quotes that are part of its text.

    Nothing, unless the result is as wide as an earlier row. Many tab-separated files quote nothing, so there any
    line can be taken as it stands.
    """
    mark = re.escape(separator)
    cell = re.compile(rf'(?: *"((?:[^"]|"")*+)" *|([^{mark}\r\n]*))({mark}|\r{{0,2}}\n|\r|\Z)')
    cells, position, is_balanced = [], start, True
    while match := cell.match(text, position):
        quoted, bare, end = match.groups()
        cells.append(quoted.replace('""', '"') if bare is None else bare)
        if bare and bare.lstrip().startswith('"'):
            is_balanced &= bare.count('"') % 2 == 0 and '\\"' not in bare
        position = match.end()
        if end != separator:
            break
    taken = list(lines(text[start:position]))
    fits = (len(cells) in widths or not widths) and max(map(len, cells)) <= csv.field_size_limit()
    if fits and is_balanced and not (len(taken) > 1 and _are_rows(taken, separator, widths)):
        return cells, taken
    return (taken[0].rstrip("\r\n").split(separator), taken[:1]) if separator == "\t" else ([], [])
