"""Rows of cells to records: delimited text, workbooks, Parquet and data frames."""

import csv
import io
import zipfile
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from opinsum.corpus.cells import as_text
from opinsum.corpus.columns import Columns, Record, check_width
from opinsum.corpus.files import File, check_size, lines, unpacking
from opinsum.corpus.limits import MAX_UNIT_CHARACTERS
from opinsum.corpus.skipped import Skipped
from opinsum.errors import OpinsumError

Row = tuple[str, Sequence[Any]]  # its place, such as "reviews.csv, line 7", and its cells

_SEPARATORS = "\t,;|"
_TOP_ROWS = 50  # the header is among these
_CSV_FAULTS = {
    "field larger": f"a cell is longer than the limit of {MAX_UNIT_CHARACTERS:,} characters, or a quote is not closed",
    "end of data": "a quote is not closed",
    "expected after": 'a quote is not closed, or one inside a quoted cell is not doubled ("")',
}


@dataclass(frozen=True)
class Table:
    """Records with their places. `name` is for messages, and `id` names the cluster that ungrouped rows form."""

    name: str
    id: str
    records: Iterable[tuple[str, Record]]


@dataclass(frozen=True)
class Header:
    """A guess at the header, and the signs that it is right."""

    recognised: bool = False
    rows_as_wide: int = 0  # zero for a single column, which any separator would give
    index: int = 0


def _find_header(rows: Iterable[Row], columns: Columns) -> Header:
    """Titles and notes above a header fill at most half of the table's width."""
    top: list[list[str]] = []
    with suppress(OpinsumError):  # a broken row is reported when the table is read, if this separator wins
        top.extend([as_text(cell) for cell in cells] for _, cells in islice(rows, _TOP_ROWS))
    filled = [sum(map(bool, cells)) for cells in top]
    widths = sorted(count for count in filled if count)
    if not widths:
        return Header()
    wide = [index for index, count in enumerate(filled) if 2 * count > widths[len(widths) * 3 // 4]]
    recognised = [index for index in wide if columns.is_header(top[index])]
    index = (recognised or wide)[0]
    as_wide = sum(len(cells) == len(top[index]) for cells in top[index:]) if filled[index] > 1 else 0
    return Header(bool(recognised), as_wide if 2 * as_wide > len(widths) - index else 0, index)


def _records(rows: Iterable[Row], header: Header) -> Iterator[tuple[str, Record]]:
    rows = islice(rows, header.index, None)
    place, heading = next(rows, ("", ()))
    check_width(heading, place)
    names = [as_text(cell) for cell in heading]
    counts = Counter(names)
    names = [name if name and counts[name] == 1 else f"{name}#{number}" for number, name in enumerate(names, 1)]
    for place, cells in rows:
        if len(cells) > len(names) and any(map(as_text, cells[len(names) :])):
            raise OpinsumError(
                f"{place}: {len(cells)} cells under {len(names)} column names; quote text that holds the separator"
            )
        if cells != heading:  # files joined end to end repeat it
            yield place, dict(zip(names, [*cells, *[""] * (len(names) - len(cells))], strict=False))


def _split(name: str, text: str, separator: str) -> Iterator[Row]:
    unread = lines(text)
    put_back: deque[str] = deque()
    row_lines: list[str] = []

    def next_line() -> str:
        row_lines.append(put_back.popleft() if put_back else next(unread))
        return row_lines[-1]

    line = 1
    while True:
        reader = csv.reader(iter(next_line, None), delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error as error:
            if separator != "\t":
                cause = next((cause for sign, cause in _CSV_FAULTS.items() if sign in str(error)), error)
                raise OpinsumError(f"{name}, line {line}: {cause}") from None
            # Many tab-separated files quote nothing, so a quote that does not parse is part of the text.
            put_back.extendleft(reversed(row_lines[1:]))
            del row_lines[1:]
            cells = row_lines[0].split(separator)
        yield f"{name}, line {line}", cells
        line += len(row_lines)
        row_lines.clear()


def read_delimited(file: File, text: str, columns: Columns) -> tuple[Table, Header]:
    """Split on the separator that gives the best header."""
    headers = {separator: _find_header(_split(file.name, text, separator), columns) for separator in _SEPARATORS}
    separator = max(headers, key=lambda each: (headers[each].recognised, headers[each].rows_as_wide))
    header = headers[separator]
    return Table(file.name, file.id, _records(_split(file.name, text, separator), header)), header


def read_workbook(file: File, columns: Columns, skipped: Skipped) -> Iterator[Table]:
    """The visible sheets that have the columns asked for or, failing that, the longest."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    stream = io.BytesIO(file.read_bytes())
    with unpacking(file.name, CalamineError):
        if zipfile.is_zipfile(stream):
            check_size(file.name, sum(part.file_size for part in zipfile.ZipFile(stream).infolist()))
        stream.seek(0)
        book = CalamineWorkbook.from_filelike(stream)
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {name: _sheet_rows(file, book, name) for name in visible}
    headers = {name: _find_header(rows, columns) for name, rows in sheets.items() if rows}
    chosen = [name for name, header in headers.items() if header.recognised]
    chosen = chosen or sorted(headers, key=lambda name: -len(sheets[name]))[:1]
    for name, header in headers.items():
        label = f"{file.name}, sheet {name}"
        if name in chosen:
            yield Table(label, f"{file.id}/{name}" if len(chosen) > 1 else file.id, _records(sheets[name], header))
        else:
            skipped.add("sheet", "without the columns", label)


def _sheet_rows(file: File, book: Any, name: str) -> list[Row]:
    knows_merges = file.suffix != ".ods"
    sheet = book.get_sheet_by_name(name, load_merged_cells=knows_merges)
    rows = sheet.to_python(skip_empty_area=False)
    # A subject's name is often merged down beside its reviews; only the top cell holds it.
    for (top, column), (bottom, right) in sheet.merged_cell_ranges if knows_merges else ():
        for row in rows[top + 1 : bottom + 1] if column == right else ():
            row[column : column + 1] = rows[top][column : column + 1]
    return [(f"{file.name}, sheet {name}, row {number}", cells) for number, cells in enumerate(rows, 1)]


def read_parquet(file: File) -> Iterator[Record]:
    import pyarrow
    import pyarrow.parquet

    size = 0
    with unpacking(file.name, pyarrow.ArrowException):
        table = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(file.read_bytes()))
        check_size(file.name, sum(table.metadata.row_group(i).total_byte_size for i in range(table.num_row_groups)))
        for batch in table.iter_batches(batch_size=1024):
            size += batch.nbytes  # dictionary encoding hides repeated text from the metadata
            check_size(file.name, size)
            yield from batch.to_pylist()


def read_frame(frame: Any) -> list[Record]:
    """The rows of a pandas data frame, or of anything that Arrow can read, such as a Polars one."""
    if hasattr(frame, "notna"):
        frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
        return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))
    import pyarrow

    return list(pyarrow.table(frame).to_pylist())
