"""Any source to clusters."""

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from opinsum.corpus.cells import as_list, is_list
from opinsum.corpus.cluster import Cluster, Kind, as_kind
from opinsum.corpus.collector import Collector
from opinsum.corpus.columns import Columns
from opinsum.corpus.decoding import check_encoding
from opinsum.corpus.frames import read_frame
from opinsum.corpus.scales import Scale, Scaler, Stances
from opinsum.corpus.skipped import Guesses, Skipped
from opinsum.corpus.sources import Sources, is_path
from opinsum.corpus.table import Record
from opinsum.errors import OpinsumError

Names = str | Sequence[str] | None
PathLike = str | os.PathLike[str]


def read_clusters(
    source: Any,
    *,
    text: Names = None,
    question: Names = None,
    group: Names = None,
    title: str | None = None,
    rating: Names | Literal[False] = None,
    summary: Names = None,
    separate: bool = False,
    kind: Kind | None = None,
    scale: float | str | None = None,
    encoding: str | None = None,
    sheet: Names = None,
    references: PathLike | Sequence[PathLike] | None = None,
    stances: Stances | None = None,
) -> list[Cluster]:
    """Read all of `source`, so that a fault anywhere in it is found before any work is done.

    `source` is a file, a folder, "-" for standard input, a data frame, or a list of paths, dicts or clusters.
    `text`, `question`, `group`, `title`, `rating` and `summary` name columns; each `question` is summarised on its
    own, and `rating=False` reads no ratings. With `separate`, each row or line is a cluster.
    `scale` is the best rating, such as 10, or the worst and the best, such as "5-1". Where it has to be guessed, it
    is checked against `stances`, which gives 1 for each text that praises and -1 for each that complains.
    Line n of each file in `references` summarises line n of `source`.
    What is guessed is logged, and what is skipped is logged as a warning.
    """
    if text and question:
        raise OpinsumError("give --text to pool columns or --question to keep them apart, not both")
    if encoding:
        check_encoding(encoding)
    columns = Columns(
        text=_names(text or question),
        group=_names(group),
        title=title,
        rating=_names(rating or None),
        summary=_names(summary),
        separate=separate,
        by_question=bool(question),
        guess_rating=not rating and rating is not False and kind != "arguments",
    )
    skipped, guesses = Skipped(), Guesses()
    scaler = Scaler(None if scale is None else Scale.parse(scale), stances, skipped, guesses)
    collector = Collector(columns, as_kind(kind) if kind else None, scaler, skipped, guesses)
    sources = Sources(columns, skipped, encoding, _names(sheet))
    items = _items(source)
    for table in sources.parallel(items, as_list(references)) if references else sources.tables(items):
        collector.add_table(table)
    clusters = collector.finish()
    for cluster in clusters:
        cluster.references += sources.gold.get(cluster.id.rpartition("/")[2], [])
    guesses.report()
    skipped.report()
    names = ", ".join(str(item) for item in items if is_path(item)) or "input"
    if not clusters:
        raise OpinsumError(f"{names}: no reviews found")
    if scale is not None and not any(cluster.ratings for cluster in clusters):
        raise OpinsumError(f"{names}: a scale was given, but no ratings were read; name their column with --rating")
    return clusters


def read_records(path: PathLike) -> Iterator[tuple[str, Record]]:
    """Each record of a file, after its place, such as "results.jsonl, line 3"."""
    for table in Sources(Columns(), Skipped()).tables([path]):
        yield from ((str(place), record) for place, record in table.records)


def _names(names: Names) -> list[str]:
    return as_list(names) if names else []


def _items(source: Any) -> list[Any]:
    if hasattr(source, "columns"):
        return read_frame(source)
    if is_list(source) or is_path(source) or isinstance(source, Mapping | Cluster):
        return as_list(source)
    raise OpinsumError(f"cannot read reviews from a value of type {type(source).__name__}")
