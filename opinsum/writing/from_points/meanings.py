"""What a proposed name says, as the reader reads it."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from opinsum.points.naming import Name
from opinsum.points.phrases import DESCRIBING, NOUNS
from opinsum.points.remarks import unit
from opinsum.reading.network import Tag
from opinsum.text.clauses import Clauses
from opinsum.text.words import NEGATIONS, is_content
from opinsum.writing.backing import Claim
from opinsum.writing.from_points.network import PointNetwork

# They give a name its side, and claim nothing more.
GENERAL = frozenset({"good", "great", "nice", "poor", "poorly", "bad", "problem", "problems", "issues"})
_QUANTITIES = ("lack", "lot", "lots", "plenty")
_WANTS = ("lack", "limited", "enough", "missing", "need", "wish", "free")


class Meaning(NamedTuple):
    """`measures` are those of the rater's that the name alone decides. `new_pairs` are in no name that was taught."""

    leaning: float  # the chance of praise, less that of blame
    topic: np.ndarray
    vector: np.ndarray
    thing: str
    claims: dict[int, list[Claim]]  # by side
    new_pairs: list[tuple[str, str]]
    measures: list[float]


def meanings(network: PointNetwork, names: Iterable[Name]) -> dict[Name, Meaning]:
    ordered, reader = sorted(names, key=lambda name: (name.text, name.form)), network.reader
    clauses = Clauses.of([name.text for name in ordered])
    reading, first = reader.read(clauses, reader.word_vectors(clauses.words)), clauses.first_clauses[:-1]
    leanings, verdicts = (reading.praise - reading.blame)[first].tolist(), reading.verdict[first].tolist()
    topics, vectors, starts = reading.topic[first], unit(reading.meaning[first]), clauses.sentence_starts.tolist()
    every_tag, found = reading.tags.tolist(), {}
    for row, name in enumerate(ordered):
        words, tags = name.text.lower().split(), every_tag[starts[row] : starts[row + 1]]
        said = _said(words)
        new_pairs = [pair for pair in pairwise(words) if " ".join(pair) not in network.pairs]
        measures = [
            *(name.form == "adjective", name.form == "verb", name.form == "clause", verdicts[row]),
            *(len(words), len(said), words[0] in GENERAL, words[-1] in GENERAL, is_denial(words)),
            *(tags[0] in DESCRIBING, tags[0] == Tag.VERB, tags[-1] in NOUNS, tags[-1] in DESCRIBING),
            *(reader.english.issuperset(said), not name.text.islower(), not new_pairs),
        ]
        thing = thing_of(name.text.split(), tags) if name.form == "noun" else ""
        claims = {side: claims_of(words, name.form, side) for side in (1, -1)}
        found[name] = Meaning(leanings[row], topics[row], vectors[row], thing, claims, new_pairs, measures)
    return found


def _said(words: list[str]) -> list[str]:
    """The words that a review must use."""
    said = [word for word in words if is_content(word) and word not in GENERAL and word not in _QUANTITIES]
    return ["too", *said] if said and words[0] == "too" and words[1] not in ("many", "much") else said


def is_denial(words: list[str]) -> bool:
    return words[0] in ("no", "lack", "few") or words[:2] == ["not", "enough"]


def claims_of(words: list[str], form: str, side: int) -> list[Claim]:
    """The claims that a name makes, of which a review need make only one. None, if it says only "good" or "poor"."""
    said = _said(words)
    if not said:
        return []
    if form != "noun":
        return [Claim("", tuple(said), side, is_negated=not NEGATIONS.isdisjoint(words))]
    if is_denial(words):
        return [Claim("", tuple(said), side, is_negated=True), *(Claim(said[-1], (want,), side) for want in _WANTS)]
    return [Claim(said[-1], tuple(said[:-1]), side)]


def thing_of(words: list[str], tags: list[int]) -> str:
    """What a noun phrase judges: "battery life" in "short battery life", and "lid" in "lid problems"."""
    nouns: list[str] = []
    for word, tag in reversed(list(zip(words, tags, strict=False))):
        if is_content(word.lower()) and word not in GENERAL and (tag in NOUNS or not nouns):
            nouns.insert(0, word)
        elif nouns:
            break
    return " ".join(nouns)
