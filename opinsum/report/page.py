"""One self-contained web page: each summary, its evidence and the split of opinion."""

import re
from collections.abc import Iterable
from typing import Any, TextIO

from opinsum.corpus.cluster import Cluster
from opinsum.report.formats import Result, split_of
from opinsum.summary import Summary

_WORD = re.compile(r"(\w+(?:[-&/'’]\w+)*)")


def write_html(results: Iterable[Result], stream: TextIO) -> None:
    from jinja2 import Environment, PackageLoader, StrictUndefined

    loader = PackageLoader(__package__, ".")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True
    )
    cards = (_card(cluster, summary) for cluster, summary in results)
    stream.writelines(environment.get_template("page.html").generate(cards=cards))


def _card(cluster: Cluster, summary: Summary) -> dict[str, Any]:
    """The supporting words are the content words that summary and evidence share, but for the subject's name."""
    from opinsum.text import content_stems

    shared = content_stems(summary.text) & content_stems("\n".join(summary.evidence)) - content_stems(cluster.title)

    def highlight(text: str) -> list[tuple[str, bool]]:
        return [(piece, not shared.isdisjoint(content_stems(piece))) for piece in _WORD.split(text) if piece]

    return {
        "name": cluster.title or cluster.id,
        "id": cluster.id,
        "reviews": len(cluster.units),
        "method": summary.method,
        "summary": highlight(summary.text),
        "evidence": [highlight(quote) for quote in summary.evidence],
        "split": {leaning: count for leaning, count in split_of(summary.opinions).items() if count},
    }
