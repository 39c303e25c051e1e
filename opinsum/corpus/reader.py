"""Any source to clusters: the choice of reader for each file."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from opinsum.corpus import files
from opinsum.corpus.cells import as_list, as_text, is_list
from opinsum.corpus.cluster import Cluster, Kind, as_kind
from opinsum.corpus.collector import Collector
from opinsum.corpus.columns import Columns, Record
from opinsum.corpus.corpora import read_parallel, read_story
from opinsum.corpus.files import File, find_files, lines
from opinsum.corpus.json_records import as_record, looks_like_json, read_json
from opinsum.corpus.ratings import to_stars
from opinsum.corpus.skipped import Skipped
from opinsum.corpus.tables import Table, read_delimited, read_frame, read_parquet, read_workbook
from opinsum.errors import OpinsumError

Names = str | Sequence[str] | None
PathLike = str | os.PathLike[str]

_BARE_NAMES = re.compile(r'"?\w*"?([\t,;|]"?\w+"?)+[\r\n]')  # prose would have a space after its commas


def read_clusters(
    source: Any,
    *,
    text: Names = None,
    group: str | None = None,
    title: str | None = None,
    rating: Names = None,
    summary: Names = None,
    separate: bool = False,
    kind: Kind | None = None,
    references: PathLike | Sequence[PathLike] | None = None,
) -> list[Cluster]:
    """Read all of `source`, so that a fault anywhere in it is found before any work is done.

    `source` is a file, a folder, "-" for standard input, a data frame, or a list of paths, dicts or clusters.
    `text`, `group`, `title`, `rating` and `summary` name columns. With `separate`, each row or line is a cluster.
    Line n of each file in `references` summarises line n of `source`. What is skipped is logged as a warning.
    """
    columns = Columns(_names(text), group, title, _names(rating), _names(summary), separate)
    kind = kind and as_kind(kind)
    skipped = Skipped()
    collector = Collector(skipped)
    items = _items(source)
    gold: list[tuple[str, str]] = []
    tables = _parallel(items, references, skipped) if references else _tables(items, columns, skipped, gold)
    for table in tables:
        collector.add_table(table, columns)
    _attach_gold(collector.clusters, gold)
    for cluster in collector.clusters:
        cluster.kind = kind or cluster.kind
    to_stars(collector.clusters, skipped)
    skipped.report()
    if not collector.clusters:
        raise OpinsumError(f"{', '.join(str(item) for item in items if _is_path(item)) or 'input'}: no reviews found")
    return collector.clusters


def read_records(path: PathLike) -> Iterator[tuple[str, Record]]:
    """Each record of a file, after its place, such as "results.jsonl, line 3"."""
    for table in _tables([path], Columns(), Skipped(), []):
        yield from table.records


def _names(names: Names) -> list[str]:
    return as_list(names) if names else []


def _is_path(item: Any) -> bool:
    return isinstance(item, str | os.PathLike)


def _items(source: Any) -> list[Any]:
    if hasattr(source, "columns"):
        return read_frame(source)
    if is_list(source) or _is_path(source) or isinstance(source, Mapping | Cluster):
        return as_list(source)
    raise OpinsumError(f"cannot read reviews from a value of type {type(source).__name__}")


def _tables(items: list[Any], columns: Columns, skipped: Skipped, gold: list[tuple[str, str]]) -> Iterator[Table]:
    """Opinosis keeps each summary in a file of its own, TOPIC.N.gold; those go into `gold`."""
    for are_paths, run in groupby(items, _is_path):
        if not are_paths:
            yield _numbered("input", "input", (vars(item) if isinstance(item, Cluster) else item for item in run))
            continue
        for file in (file for path in run for file in find_files(Path(path), skipped)):
            if file.suffix == files.GOLD:
                gold.append((Path(file.id).stem, " ".join(as_text(file.read_text()).split())))
            else:
                yield from _file_tables(file, columns, skipped)


def _file_tables(file: File, columns: Columns, skipped: Skipped) -> Iterator[Table]:
    if file.suffix in files.WORKBOOK:
        yield from read_workbook(file, columns, skipped)
    elif file.suffix == files.PARQUET:
        yield _numbered(file.name, file.id, read_parquet(file))
    elif file.suffix == files.STORY:
        yield Table(file.name, file.id, [(file.name, read_story(file))])
    else:
        yield _text_table(file, columns)


def _text_table(file: File, columns: Columns) -> Table:
    """A name that says nothing, such as .txt, leaves it to the text: JSON, a table, or else a review a line."""
    text = file.read_text()
    if file.suffix in files.JSON or looks_like_json(text):
        return Table(file.name, file.id, read_json(file.name, text))
    table, header = read_delimited(file, text, columns)
    has_header = (header.recognised and (header.rows_as_wide or header.index == 0)) or _BARE_NAMES.match(text)
    if file.suffix in files.DELIMITED or columns.named or has_header:
        return table
    records = ((f"{file.name}, line {number}", {"text": line}) for number, line in enumerate(lines(text), 1))
    return Table(file.name, file.id, records)


def _numbered(name: str, id: str, values: Iterable[Any]) -> Table:
    return Table(name, id, (as_record(f"{name}, record {number}", value) for number, value in enumerate(values, 1)))


def _parallel(items: list[Any], references: PathLike | Sequence[PathLike], skipped: Skipped) -> list[Table]:
    paths = [*items, *as_list(references)]
    if len(items) != 1 or not all(_is_path(path) and not files.is_collection(Path(path)) for path in paths):
        raise OpinsumError("reference files go with exactly one source file; none may be a folder or an archive")
    source, *reference_files = (file for path in paths for file in find_files(Path(path), skipped))
    return [Table(source.name, source.id, read_parallel(source, reference_files))]


def _attach_gold(clusters: list[Cluster], gold: list[tuple[str, str]]) -> None:
    by_topic = defaultdict(list)
    for topic, text in gold:
        by_topic[topic].append(text)
    for cluster in clusters:
        cluster.references += by_topic.get(cluster.id.rpartition("/")[2], [])
