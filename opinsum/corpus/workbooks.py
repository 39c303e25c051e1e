"""Workbooks to tables: each sheet's rows, and the choice of the sheets that hold reviews."""

import io
import zipfile
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any
from xml.etree.ElementTree import ParseError

from opinsum.corpus.cells import Merged, as_text
from opinsum.corpus.columns import Columns, names_in
from opinsum.corpus.files import File, check_size, unpacking
from opinsum.corpus.headers import as_table, find_header
from opinsum.corpus.names import fold, listed, matches
from opinsum.corpus.obvious import Sample
from opinsum.corpus.skipped import Skipped
from opinsum.corpus.table import SAMPLE_RECORDS, Place, Row, Table
from opinsum.corpus.xlsx import WORKBOOK_PART, Layout, Package
from opinsum.errors import OpinsumError


def read_workbook(file: File, columns: Columns, wanted: Sequence[str], skipped: Skipped) -> Iterator[Table]:
    """The sheets that are `wanted` or, if none is, the visible ones that hold reviews."""
    sheets = {name: rows for name, rows in _read_sheets(file, wanted).items() if rows}

    def table(name: str, skipped: Skipped) -> Table:
        rows = sheets[name]
        header = find_header(rows, columns)
        in_use = (row for index, row in enumerate(rows) if row[1] or index < header.index)
        return as_table(_label(file, name), f"{file.id}/{name}", in_use, header, skipped)

    # Sheets with the same header stand or fall together, and their columns are chosen together.
    alike: dict[frozenset[str], list[str]] = {}
    samples = {}
    for name in sheets:
        trial = table(name, Skipped())
        samples[name] = replace(trial, sample=[record for _, record in islice(trial.records, SAMPLE_RECORDS)])
        alike.setdefault(frozenset(names_in(samples[name].sample)), []).append(name)
    for names in alike.values():
        pooled = [record for name in names for record in samples[name].sample[: SAMPLE_RECORDS // len(names) + 1]]
        samples |= {name: replace(samples[name], sample=pooled) for name in names}

    chosen = list(sheets) if wanted or len(alike) < 2 else _with_reviews(file, samples, columns)
    chosen = chosen or [max(sheets, key=lambda name: len(sheets[name]))] if sheets else []
    for name in sheets:
        if name in chosen:
            read = replace(table(name, skipped), sample=samples[name].sample)
            yield read if len(chosen) > 1 else replace(read, id=file.id)
        else:
            skipped.add("sheet", "without the columns", _label(file, name))


def _with_reviews(file: File, sheets: dict[str, Table], columns: Columns) -> list[str]:
    """A sheet with a usual name for its reviews comes before one that merely has prose, and that before notes."""
    ranks, texts = {}, {}
    for name, sheet in sheets.items():
        names = names_in(sheet.sample)
        if not columns.are_in([*names, *sheet.labels.values()]):
            continue
        if columns.text:
            cells = (record[column] for column in columns.text_among(names) or names for record in sheet.sample)
            if any(isinstance(cell, str) and cell for cell in cells):  # a pivot table counts them under that name
                ranks[name] = 0
            continue
        named = [found for each in columns.named for found in matches(each, names)]
        free = Sample(sheet.sample, [each for each in names if each not in named], sheet.labels)
        if free.may_hold_reviews:
            ranks[name] = 2 if free.usual or free.questions else len(names) > 1
            texts[name] = frozenset(map(fold, free.text_columns()))
    best = [name for name in ranks if ranks[name] == max(ranks.values())]
    if len({texts.get(name) for name in best}) > 1:
        raise OpinsumError(f"{file.name}: say where the reviews are, with --sheet or --text; {listed(best, 'sheets')}")
    return best


def _label(file: File, sheet: str) -> str:
    return f"{file.name}, sheet {sheet}"


def _read_sheets(file: File, wanted: Sequence[str]) -> dict[str, list[Row]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    data = file.read_bytes()
    with unpacking(file.name, CalamineError, ParseError, NotImplementedError):
        package = None
        if zipfile.is_zipfile(io.BytesIO(data)):
            archive = zipfile.ZipFile(io.BytesIO(data))
            check_size(file.name, sum(part.file_size for part in archive.infolist()))
            package = Package(archive) if WORKBOOK_PART in archive.namelist() else None
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for name in wanted:
            if not matches(name, book.sheet_names):
                raise OpinsumError(f"{file.name}: no sheet {name!r}; {listed(book.sheet_names, 'sheets')}")
        visible = [sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible]
        sheets = {}
        for name in [found for each in wanted for found in matches(each, book.sheet_names)] or visible:
            layout, copy = package.layout(name, _label(file, name)) if package else (Layout(), None)
            knows_merges = file.suffix != ".ods"
            source = CalamineWorkbook.from_filelike(copy) if copy else book
            sheet = source.get_sheet_by_name(name, load_merged_cells=knows_merges)
            sheets[name] = _rows(_label(file, name), sheet, layout, sheet.merged_cell_ranges if knows_merges else [])
        return sheets


def _rows(label: str, sheet: Any, layout: Layout, merges: Sequence[Any]) -> list[Row]:
    """The rows in use. One empty row stands for any run of them."""
    if sheet.start is None:
        return []
    margin = [""] * sheet.start[1]
    numbers = layout.rows or range(sheet.end[0] + 1)
    columns = {column: index for index, column in enumerate(layout.columns or range(sheet.end[1] + 1))}
    rows = zip(numbers, sheet.iter_rows(), strict=False)
    filled = {number: margin + cells for number, cells in rows if cells.count("") < len(cells)}
    for (row, column), text in layout.shown.items():
        if row in filled and column in columns:
            filled[row][columns[column]] = text
    # A subject's name is often merged down beside its reviews; only the top cell holds it.
    in_use = list(filled)
    for (top, column), (bottom, _) in merges:
        if top in filled and column in columns:
            merged = Merged(as_text(filled[top][columns[column]]))
            for row in in_use[bisect_right(in_use, top) : bisect_left(in_use, bottom + 1)]:
                filled[row][columns[column]] = merged
    result: list[Row] = []
    for number, cells in filled.items():
        if result and number - 1 not in filled:
            result.append((Place(label, "row", number, number), []))
        result.append((Place(label, "row", number + 1, number + 1), cells))
    return result
