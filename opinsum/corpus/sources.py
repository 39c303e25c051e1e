"""Any source to tables: the choice of reader for each file."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from opinsum.corpus import files
from opinsum.corpus.cells import as_text
from opinsum.corpus.cluster import Cluster
from opinsum.corpus.columns import Columns
from opinsum.corpus.corpora import read_parallel, read_story
from opinsum.corpus.delimited import read_delimited
from opinsum.corpus.files import File, find_files, lines
from opinsum.corpus.frames import read_parquet
from opinsum.corpus.json_records import as_record, looks_like_json, read_json
from opinsum.corpus.skipped import Skipped
from opinsum.corpus.table import Place, Table
from opinsum.corpus.workbooks import read_workbook
from opinsum.errors import OpinsumError

_BARE_NAMES = re.compile(r'"?\w*"?([\t,;|]"?\w+"?)+[\r\n]')  # prose would have a space after its commas


@dataclass
class Sources:
    """Opinosis keeps each summary in a file of its own, TOPIC.N.gold; those gather in `gold`, by topic."""

    columns: Columns
    skipped: Skipped
    encoding: str | None = None
    sheets: Sequence[str] = ()
    gold: dict[str, list[str]] = field(default_factory=dict)

    def tables(self, items: list[Any]) -> Iterator[Table]:
        for are_paths, run in groupby(items, is_path):
            if not are_paths:
                yield _numbered(
                    "input", "input", (_fields(item) if isinstance(item, Cluster) else item for item in run)
                )
                continue
            for path in run:
                for file in find_files(Path(path), self.skipped):
                    yield from self._file_tables(file)

    def parallel(self, items: list[Any], references: list[Any]) -> list[Table]:
        paths = [*items, *references]
        if len(items) != 1 or not all(is_path(path) and not files.is_collection(Path(path)) for path in paths):
            raise OpinsumError("reference files go with exactly one source file; none may be a folder or an archive")
        source, *reference_files = (file for path in paths for file in find_files(Path(path), self.skipped))
        return [Table(source.name, source.id, read_parallel(source, reference_files, self.encoding))]

    def _file_tables(self, file: File) -> Iterator[Table]:
        if file.suffix == files.GOLD:
            summary = " ".join(as_text(file.read_text(self.encoding)).split())
            self.gold.setdefault(Path(file.id).stem, []).append(summary)
        elif file.suffix in files.WORKBOOK:
            yield from read_workbook(file, self.columns, self.sheets, self.skipped)
        elif file.suffix == files.PARQUET:
            yield _numbered(file.name, file.id, read_parquet(file))
        elif file.suffix == files.STORY:
            yield Table(file.name, file.id, [(Place(file.name), read_story(file, self.encoding))])
        else:
            yield self._text_table(file)

    def _text_table(self, file: File) -> Table:
        """A name that says nothing, such as .txt, leaves it to the text: JSON, a table, or else a review a line."""
        text = file.read_text(self.encoding)
        if file.suffix in files.JSON or looks_like_json(text):
            return Table(file.name, file.id, read_json(file.name, text))
        table, header = read_delimited(file, text, self.columns, self.skipped)
        has_header = (header.recognised and (header.rows_as_wide or header.index == 0)) or _BARE_NAMES.match(text)
        if file.suffix in files.DELIMITED or self.columns.named or has_header:
            return table
        numbered = enumerate(lines(text), 1)
        records = ((Place(file.name, "line", number, number), {"text": line}) for number, line in numbered)
        return Table(file.name, file.id, records)


def is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _numbered(name: str, id: str, values: Iterable[Any]) -> Table:
    return Table(name, id, (as_record(Place(name, "record", number), value) for number, value in enumerate(values, 1)))


def _fields(cluster: Cluster) -> dict[str, Any]:
    """Ratings that are stars already say so, lest 0.5 and 1 be taken for a scale from 0 to 1."""
    fields = vars(cluster) | {"points": list(map(vars, cluster.points))}
    ratings = [] if cluster.ratings is None else list(cluster.ratings)
    if ratings and all(rating is None or (isinstance(rating, int | float) and rating <= 5) for rating in ratings):
        return fields | {"ratings": [None if rating is None else f"{rating}/5" for rating in ratings]}
    return fields
