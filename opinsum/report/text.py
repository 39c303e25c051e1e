"""The report for a terminal."""

from collections.abc import Iterable, Iterator
from typing import TextIO

from opinsum.corpus.cluster import Cluster
from opinsum.report.escapes import one_line
from opinsum.report.figures import Figures, Result, by_stance, counted, further_evidence
from opinsum.summary import Point, Summary

_SIGNS = {"positive": "+", "negative": "-", "neutral": "*"}
_POINTS_A_STANCE = 8
_EVIDENCE_CHARACTERS, _QUOTE_CHARACTERS = 200, 100


def write_text(results: Iterable[Result], stream: TextIO) -> None:
    for number, (cluster, summary) in enumerate(results):
        stream.write(("\n" if number else "") + "\n".join(_lines(cluster, summary)) + "\n")


def _lines(cluster: Cluster, summary: Summary) -> Iterator[str]:
    figures = Figures.of(cluster, summary)
    method = " [extractive]" if summary.method == "extractive" else ""
    yield f"{one_line(cluster.name)} ({_counts(figures)}){method}"
    yield f"  {one_line(summary.text)}"
    for quote in further_evidence(summary):
        yield f"    > {_shortened(quote, _EVIDENCE_CHARACTERS)}"
    yield from _point_lines(summary.points)
    if figures.warning:
        yield f"  {figures.warning}"


def _counts(figures: Figures) -> str:
    size = figures.size if figures.stars is None else f"{figures.size}, {figures.stars:.1f} stars"
    split = ", ".join(f"{share} {side}" for side, share in figures.per_cents.items())
    return size + (f": {split}" if split else "") + (f"; {figures.basis}" if figures.basis else "")


def _point_lines(points: list[Point]) -> Iterator[str]:
    shown = [point for group in by_stance(points).values() for point in group[:_POINTS_A_STANCE]]
    names, counts = [one_line(point.text) for point in shown], [f"{point.reviews:,}" for point in shown]
    name_width, count_width = (max(map(len, column), default=0) for column in (names, counts))
    for point, name, count in zip(shown, names, counts, strict=True):
        quote = f'   "{_shortened(point.quotes[0], _QUOTE_CHARACTERS)}"' if point.quotes else ""
        yield f"  {_SIGNS[point.stance]} {name:<{name_width}}   {count:>{count_width}}{quote}"
    if len(points) > len(shown):
        yield f"  and {counted(len(points) - len(shown), 'more point')}; --format points lists them all"


def _shortened(quote: str, characters: int) -> str:
    quote = one_line(quote)
    return quote if len(quote) <= characters else f"{quote[:characters].rsplit(' ', 1)[0]} ..."
