"""What a proposed name says, as the reader reads it."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from opinsum.points.phrases import NOUNS
from opinsum.points.remarks import unit
from opinsum.reading import Reader
from opinsum.text.clauses import Clauses
from opinsum.text.words import NEGATIONS, is_content
from opinsum.writing.backing import Claim

# They give a name its side, and claim nothing more.
GENERAL = frozenset({"good", "great", "nice", "poor", "poorly", "bad", "problem", "problems", "issues"})
_WANTS = ("lack", "limited", "enough", "missing", "need", "wish", "free")


class Meaning(NamedTuple):
    tags: list[int]
    leaning: float  # the chance of praise, less that of blame
    verdict: float
    topic: np.ndarray
    vector: np.ndarray


def meanings(reader: Reader, names: Iterable[str]) -> dict[str, Meaning]:
    texts = sorted(set(names))
    clauses = Clauses.of(texts)
    reading, first = reader.read(clauses, reader.word_vectors(clauses.words)), clauses.first_clauses[:-1]
    tags, starts = reading.tags.tolist(), clauses.sentence_starts.tolist()
    columns = (reading.praise - reading.blame)[first].tolist(), reading.verdict[first].tolist()
    rows = zip(texts, starts, starts[1:], *columns, reading.topic[first], unit(reading.meaning[first]), strict=False)
    return {text: Meaning(tags[start:end], *rest) for text, start, end, *rest in rows}


def is_denial(words: list[str]) -> bool:
    return words[0] in ("no", "lack", "few") or words[:2] == ["not", "enough"]


def claims_of(words: list[str], form: str, side: int) -> list[Claim]:
    """The claims that a name makes, of which a review need make only one. None, if it says only "good" or "poor"."""
    said = [word for word in words if is_content(word) and word not in GENERAL and word != "lack"]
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
