"""The formats that hold every point: JSON Lines for programs, and two tables for spreadsheets."""

import csv
import json
import logging
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict
from typing import TextIO

from opinsum.corpus.cluster import Cluster
from opinsum.report.escapes import escaped_json, not_a_formula, one_line, without_controls
from opinsum.report.figures import SIDES, Figures, Result, counted, places_in
from opinsum.summary import Point, Summary

log = logging.getLogger(__name__)

SUBJECT_COLUMNS = ["id", "title", "summary", "method", "evidence", "reviews", *SIDES]
SUBJECT_COLUMNS += ["stars", "rated", "unreadable", "subject", "points"]
POINT_COLUMNS = ["id", "subject", "point", "stance", "topic", "reviews", "out_of", "share", "quotes", "quote_rows"]


def write_jsonl(results: Iterable[Result], stream: TextIO) -> None:
    for cluster, summary in results:
        record = _record(cluster, summary, Figures.of(cluster, summary)) | {
            "opinions": asdict(summary.opinions) if summary.opinions else None,
            "points": [_point_record(point) for point in summary.points],
        }
        stream.write(escaped_json(json.dumps(record, ensure_ascii=False)) + "\n")


def write_csv(results: Iterable[Result], stream: TextIO) -> None:
    write_row = _table(stream, SUBJECT_COLUMNS)
    for cluster, summary in results:
        figures = Figures.of(cluster, summary)
        points = [f"{one_line(point.text)} ({point.stance}, {point.reviews})" for point in summary.points]
        write_row(_record(cluster, summary, figures) | figures.split | {"points": points})


def write_points(results: Iterable[Result], stream: TextIO) -> None:
    write_row, without_points = _table(stream, POINT_COLUMNS), 0
    for cluster, summary in results:
        figures, place = Figures.of(cluster, summary), places_in(cluster)
        without_points += not summary.points
        for point in summary.points:
            write_row(
                {
                    "id": cluster.id,
                    "subject": cluster.name,
                    "point": point.text,
                    "stance": point.stance,
                    "topic": point.topic,
                    "reviews": point.reviews,
                    "out_of": figures.readable,
                    "share": round(figures.share(point.reviews), 4),
                    "quotes": [one_line(quote) for quote in point.quotes],
                    "quote_rows": list(filter(None, map(place, point.quote_units))),
                }
            )
    if without_points:
        log.info("no rows for %s with no points", counted(without_points, "subject"))


def _record(cluster: Cluster, summary: Summary, figures: Figures) -> dict[str, object]:
    return {
        "id": cluster.id,
        "title": cluster.title,
        "summary": summary.text,
        "method": summary.method,
        "evidence": summary.evidence,
        "reviews": figures.reviews,
        "subject": cluster.name,
        "stars": None if figures.stars is None else round(figures.stars, 2),
        "rated": figures.rated,
        "unreadable": figures.unreadable,
    }


def _point_record(point: Point) -> dict[str, object]:
    names = "text", "stance", "topic", "reviews", "quotes", "quote_units", "units"
    return {name: getattr(point, name) for name in names}


def _table(stream: TextIO, columns: list[str]) -> Callable[[Mapping[str, object]], None]:
    """Write the header, and give the function that writes a row."""
    writer = csv.DictWriter(stream, columns, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    return lambda row: writer.writerow({name: _cell(value) for name, value in row.items()})


def _cell(value: object) -> object:
    """A list takes a line for each item."""
    if isinstance(value, list):
        value = "\n".join(value)
    return not_a_formula(without_controls(value)) if isinstance(value, str) else value
