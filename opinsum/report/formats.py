"""The plain formats: text for people, JSON Lines for programs, and CSV for spreadsheets."""

import csv
import json
import re
from collections.abc import Iterable
from dataclasses import asdict
from typing import TextIO

from opinsum.corpus.cluster import Cluster
from opinsum.summary import Opinions, Summary

Result = tuple[Cluster, Summary]

_LEANINGS = ("positive", "mixed", "negative")
_QUOTE_CHARACTERS = 200
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")  # a terminal would obey these
_UNICODE_LINE_ENDS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}  # str.splitlines cuts at these
_FORMULA = re.compile(r"\s*[-=+@＝＋－＠]|[\t\r\n]")


def split_of(opinions: Opinions | None) -> dict[str, int]:
    """The count for each leaning, from praise to blame."""
    return {leaning: getattr(opinions, leaning) for leaning in _LEANINGS} if opinions else {}


def write_text(results: Iterable[Result], stream: TextIO) -> None:
    for number, (cluster, summary) in enumerate(results):
        counts = f"{len(cluster.units):,} review{'s' if len(cluster.units) != 1 else ''}"
        if split := [f"{count:,} {leaning}" for leaning, count in split_of(summary.opinions).items() if count]:
            counts += f": {', '.join(split)}"
        method = " [extractive]" if summary.method == "extractive" else ""
        lines = [f"{_one_line(cluster.title or cluster.id)} ({counts}){method}", f"  {_one_line(summary.text)}"]
        lines += [f"    > {_shortened(_one_line(quote))}" for quote in summary.evidence if quote != summary.text]
        stream.write(("\n" if number else "") + "\n".join(lines) + "\n")


def _one_line(text: str) -> str:
    return " ".join(_CONTROLS.sub(" ", text).split())


def _shortened(quote: str) -> str:
    return quote if len(quote) <= _QUOTE_CHARACTERS else f"{quote[:_QUOTE_CHARACTERS].rsplit(' ', 1)[0]} ..."


def write_jsonl(results: Iterable[Result], stream: TextIO) -> None:
    for cluster, summary in results:
        record = {
            "id": cluster.id,
            "title": cluster.title,
            "summary": summary.text,
            "method": summary.method,
            "evidence": summary.evidence,
            "reviews": len(cluster.units),
            "opinions": asdict(summary.opinions) if summary.opinions else None,
        }
        stream.write(json.dumps(record, ensure_ascii=False).translate(_UNICODE_LINE_ENDS) + "\n")


def write_csv(results: Iterable[Result], stream: TextIO) -> None:
    columns = ["id", "title", "summary", "method", "evidence", "reviews", *_LEANINGS]
    writer = csv.DictWriter(stream, columns, quoting=csv.QUOTE_ALL)
    writer.writeheader()
    for cluster, summary in results:
        texts = [cluster.id, cluster.title, summary.text, summary.method, "\n".join(summary.evidence)]
        cells = dict(zip(columns, map(not_a_formula, texts), strict=False))
        writer.writerow({**cells, "reviews": len(cluster.units), **split_of(summary.opinions)})


def not_a_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text
