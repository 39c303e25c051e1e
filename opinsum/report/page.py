"""One self-contained web page: a table of the subjects, their points side by side, and a card for each."""

import math
import re
from collections.abc import Iterable
from typing import Any, TextIO

from opinsum.corpus.cluster import Cluster
from opinsum.report.comparison import MOST_SUBJECTS, cells_of, compare
from opinsum.report.escapes import without_controls
from opinsum.report.figures import SIDES, Figures, Result, by_stance, counted, further_evidence, place_of
from opinsum.summary import Point, Summary

_WORD = re.compile(r"(\w+(?:[-&/'’]\w+)*)")
_POINTS_A_STANCE = 10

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
        comparison=compare(columns) if len(cards) <= MOST_SUBJECTS else {},
        noun="argument" if {figures.noun for figures in every} == {"argument"} else "review",
        reviews=sum(figures.reviews for figures in every),
        sides=[side for side in SIDES if any(figures.split.get(side) for figures in every)],
        has_stars=any(figures.stars is not None for figures in every),
    )
    stream.writelines(map(without_controls, page))


def _card(cluster: Cluster, summary: Summary, figures: Figures) -> dict[str, Any]:
    sentence, *evidence = _highlighted(cluster, summary)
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
            stance: ([_bar(cluster, point) for point in group[:_POINTS_A_STANCE]], len(group[_POINTS_A_STANCE:]))
            for stance, group in by_stance(summary.points).items()
        },
    }


def _bar(cluster: Cluster, point: Point) -> dict[str, Any]:
    quotes = [(quote, _origin(cluster, unit)) for quote, unit in zip(point.quotes, point.quote_units, strict=True)]
    return {"name": point.text, "reviews": point.reviews, "quotes": quotes}


def _origin(cluster: Cluster, unit: int) -> str:
    rating = cluster.ratings[unit] if cluster.ratings else None
    stars = "" if rating is None or math.isnan(rating) else f"{round(rating, 1):g} star{'' if rating == 1 else 's'}"
    return " · ".join(filter(None, [stars, place_of(cluster, unit)]))


def _highlighted(cluster: Cluster, summary: Summary) -> list[Pieces]:
    """The sentence, then its evidence. In a model's own sentence, the words that the evidence shares are marked."""
    evidence = further_evidence(summary)
    if summary.method != "abstractive" or not evidence:
        return [[(text, False)] for text in (summary.text, *evidence)]
    from opinsum.text import content_stems  # slow to import, but a model that writes has loaded it

    shared = content_stems(summary.text) & content_stems("\n".join(evidence)) - content_stems(cluster.title)
    return [
        [(piece, not shared.isdisjoint(content_stems(piece))) for piece in _WORD.split(text) if piece]
        for text in (summary.text, *evidence)
    ]


def _per_cent(share: float) -> str:
    return f"{round(100 * share) or '<1'}%"
