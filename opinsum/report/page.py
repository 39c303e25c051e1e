"""One self-contained web page: a table of the subjects, their points side by side, and a card for each."""

import math
import re
from collections.abc import Callable, Iterable
from typing import Any, TextIO

from opinsum.corpus.cluster import Cluster
from opinsum.report.comparison import MOST_SUBJECTS, cells_of, compare
from opinsum.report.escapes import without_controls
from opinsum.report.figures import SIDES, Figures, Result, by_stance, counted, further_evidence, places_in
from opinsum.summary import Point, Summary

_WORD = re.compile(r"(\w+(?:[-&/'’]\w+)*)")
_BARS_A_STANCE = 10
_MANY_SUBJECTS, _BARS_AMONG_MANY = 100, 5  # a page opens slowly with tens of thousands of bars

Pieces = list[tuple[str, bool]]  # a text's parts, and whether each is highlighted


def write_html(results: Iterable[Result], stream: TextIO) -> None:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    cards, columns = [], []
    for cluster, summary in results:
        figures = Figures.of(cluster, summary)
        cards.append(_card(cluster, summary, figures))
        if len(cards) <= MOST_SUBJECTS:
            columns.append(cells_of(summary.points, figures))

    loader = PackageLoader(__package__, ".")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {"counted": counted, "per_cent": _per_cent, "number": "{:,}".format}
    every: list[Figures] = [card["figures"] for card in cards]
    page = environment.get_template("page.html").generate(
        cards=cards,
        most_bars=_BARS_A_STANCE if len(cards) <= _MANY_SUBJECTS else _BARS_AMONG_MANY,
        comparison=compare(columns) if len(cards) <= MOST_SUBJECTS else {},
        noun="argument" if {figures.noun for figures in every} == {"argument"} else "review",
        reviews=sum(figures.reviews for figures in every),
        sides=[side for side in SIDES if any(figures.split.get(side) for figures in every)],
        has_stars=any(figures.stars is not None for figures in every),
    )
    stream.writelines(map(without_controls, page))


def _card(cluster: Cluster, summary: Summary, figures: Figures) -> dict[str, Any]:
    sentence, *evidence = _highlighted(cluster, summary)
    place = places_in(cluster)
    return {
        "name": cluster.name,
        "id": cluster.id,
        "figures": figures,
        "method": summary.method,
        "text": summary.text,
        "sentence": sentence,
        "evidence": evidence,
        "largest": max((point.reviews for point in summary.points), default=0),
        "stances": {
            stance: ([_bar(cluster, point, place) for point in group[:_BARS_A_STANCE]], len(group))
            for stance, group in by_stance(summary.points).items()
        },
    }


def _bar(cluster: Cluster, point: Point, place: Callable[[int], str]) -> dict[str, Any]:
    origins = [" · ".join(filter(None, [_stars(cluster, unit), place(unit)])) for unit in point.quote_units]
    return {"name": point.text, "reviews": point.reviews, "quotes": list(zip(point.quotes, origins, strict=True))}


def _stars(cluster: Cluster, unit: int) -> str:
    rating = cluster.ratings[unit] if cluster.ratings else None
    return "" if rating is None or math.isnan(rating) else f"{round(rating, 1):g} star{'' if rating == 1 else 's'}"


def _highlighted(cluster: Cluster, summary: Summary) -> list[Pieces]:
    """The sentence, then its evidence. If a network wrote the sentence, the words that both use are marked."""
    evidence = further_evidence(summary)
    if summary.method != "abstractive" or not evidence:
        return [[(text, False)] for text in (summary.text, *evidence)]
    from opinsum.text import content_stems  # slow to import, but a model that writes has loaded it

    evidence = summary.evidence  # all of it, or the sentence would look half supported
    shared = (content_stems(summary.text) & content_stems("\n".join(evidence))) - content_stems(cluster.title)
    return [
        [(piece, not shared.isdisjoint(content_stems(piece))) for piece in _WORD.split(text) if piece]
        for text in (summary.text, *evidence)
    ]


def _per_cent(share: float) -> str:
    return f"{round(100 * share) or '<1'}%"
