"""Rows of cells to records: where the header is, and how many rows it takes."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Any

from opinsum.corpus.cells import Merged, as_text, count_words, is_figure
from opinsum.corpus.columns import Columns, check_width
from opinsum.corpus.names import fold, is_question, is_text_name
from opinsum.corpus.skipped import Skipped
from opinsum.corpus.table import Place, Record, Row, Table
from opinsum.errors import OpinsumError

_TOP_ROWS = 50  # the header is among these
_SENTENCE_WORDS = 3
_ANSWER_TYPES = {"response", "openendedresponse"}  # SurveyMonkey's second row
_SURVEY_FIELDS = {"startdate", "responseid", "openendedresponse"}
_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")  # Qualtrics's third row


@dataclass(frozen=True)
class Header:
    """A guess at the header, and the signs that it is right. `first_wide` is the first row that is not a title."""

    recognised: bool = False
    rows_as_wide: int = 0  # zero for a single column, which any separator would give
    index: int = 0
    first_wide: int = 0


def find_header(rows: Iterable[Row], columns: Columns) -> Header:
    """Titles and notes above a header fill at most half of the table's width."""
    top: list[list[str]] = []
    with suppress(OpinsumError):  # a broken row is reported when the table is read, if this separator wins
        top.extend([as_text(cell) for cell in cells] for _, cells in islice(rows, _TOP_ROWS))
    filled = [sum(map(bool, cells)) for cells in top]
    widths = sorted(count for count in filled if count)
    if not widths:
        return Header()
    wide = [index for index, count in enumerate(filled) if 2 * count > widths[len(widths) * 3 // 4]]
    recognised = _recognised(top, filled, wide, columns)
    index = (recognised or wide)[0]
    as_wide = sum(len(cells) == len(top[index]) for cells in top[index:]) if filled[index] > 1 else 0
    return Header(bool(recognised), as_wide if 2 * as_wide > len(widths) - index else 0, index, wide[0])


def _recognised(top: list[list[str]], filled: list[int], wide: list[int], columns: Columns) -> list[int]:
    """The rows that have the names asked for or a usual one, best first. A cell that says "Comment" is not enough."""
    ranks = {}
    for index in wide:
        cells = top[index]
        text = [cells.index(name) for name in columns.text_among(cells)]
        if not (columns.are_in(cells) if columns.named else text and not any(map(str.isdigit, cells))):
            continue
        heads_text = any(_heads_text(top[index + 1 :], column) for column in text)
        rows_above = [top[above] for above in wide if above < index and filled[above] >= filled[index]]
        if rows_above and not _are_notes(rows_above, cells, text, heads_text, is_set_apart=not filled[index - 1]):
            continue
        below = [cell for cell in next(filter(any, top[index + 1 :]), []) if cell]
        is_title = filled[index] == len(below) == 1 and is_text_name(below[0]) and not columns.named
        ranks[index] = (is_title, not heads_text)
    return sorted(ranks, key=ranks.__getitem__)


def _heads_text(rows: list[list[str]], column: int) -> bool:
    """Whether a column holds a fair part of the words in these rows."""
    words = [sum(map(count_words, cells)) for cells in zip_longest(*rows, fillvalue="")]
    return column < len(words) and 2 * words[column] >= max(*words, 1)


def _are_notes(rows: list[list[str]], cells: list[str], text: list[int], heads_text: bool, is_set_apart: bool) -> bool:
    """Whether rows as wide as `cells` and above it are notes, such as "Exported, 4 May", and not the table itself."""
    if any(map(is_figure, cells)) or (text and not heads_text):
        return False
    has_reviews = any(count_words(cell) >= _SENTENCE_WORDS for row in rows[1:] for cell in row)
    return is_set_apart or not has_reviews


def as_table(name: str, id: str, rows: Iterable[Row], header: Header, skipped: Skipped) -> Table:
    """Nothing beyond the header is read, and nothing is counted as skipped, until the records are."""
    rows = iter(rows)
    above = list(islice(rows, header.index))[header.first_wide :]
    top: list[Row] = []
    fault = None
    try:
        top.extend(islice(rows, 3))
    except OpinsumError as error:  # plain text is tried as a table too, and need not be one
        fault = error
    heading = [as_text(cell) for cell in top[0][1]] if top else []
    counts = Counter(heading)
    names = [name if name and counts[name] == 1 else f"{name}#{number}" for number, name in enumerate(heading, 1)]
    depth = 1 + _further_header_rows(heading, [cells for _, cells in top[1:]])

    def records() -> Iterator[tuple[Place, Record]]:
        if fault:
            raise fault
        if top:
            check_width(heading, top[0][0])
        for reason, left_out in (("above the header", above), ("of further headings", top[1:depth])):
            for place in (place for place, cells in left_out if any(map(as_text, cells))):
                skipped.add("row", reason, place)
        yield from _records(chain(top[depth:], rows), names, [cells for _, cells in top[:depth]])

    return Table(name, id, records(), _labels(names, heading, top[1][1]) if depth > 1 else {})


def _further_header_rows(heading: list[str], rows: list[Sequence[Any]]) -> int:
    """Survey tools write the questions, or the types of their answers, under the names."""
    for count, cells in enumerate(rows, 1):
        if any(_IMPORT_ID.match(as_text(cell)) for cell in cells):
            return count
    if not rows or any(is_figure(as_text(cell)) for cell in rows[0]):
        return 0
    pairs = [(name, as_text(cell)) for name, cell in zip(heading, rows[0], strict=False)]
    below = [fold(cell) for _, cell in pairs]
    under_codes = [cell for name, cell in pairs if re.fullmatch(r"Q\d+[\w.]*", name)]
    return int(
        any(isinstance(cell, Merged) for cell in rows[0])
        or not _SURVEY_FIELDS.isdisjoint(below)
        or ("response" in below and not below[0])
        or (all(under_codes) and 2 * sum("?" in cell for cell in under_codes) > len(under_codes))
    )


def _labels(names: list[str], heading: list[str], second_row: Sequence[Any]) -> dict[str, str]:
    """A question that spans several columns is written over the first of them only."""
    labels, above = {}, ""
    for name, own, below in zip(names, heading, map(as_text, second_row), strict=False):
        above = own or above
        if below and fold(below) not in _ANSWER_TYPES and not _IMPORT_ID.match(below):
            labels[name] = f"{above} {below}" if is_question(above) and above != below else below
    return labels


def _records(rows: Iterable[Row], names: list[str], headings: list[Sequence[Any]]) -> Iterator[tuple[Place, Record]]:
    for place, cells in rows:
        if len(cells) < len(names):
            cells = [*cells, *[""] * (len(names) - len(cells))]
        elif len(cells) > len(names) and any(map(as_text, cells[len(names) :])):
            raise OpinsumError(
                f"{place}: {len(cells)} cells under {len(names)} column names; quote text that holds the separator"
            )
        if cells not in headings:  # files joined end to end repeat them
            yield place, dict(zip(names, cells, strict=False))
