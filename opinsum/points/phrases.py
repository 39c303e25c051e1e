"""The target and opinion words of some clauses, tidied so that they can be counted and reused."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

import numpy as np

from opinsum.reading import ReadReviews
from opinsum.reading.network import Tag
from opinsum.text.words import NEGATIONS, STOP_WORDS

Form = Literal["noun", "adjective", "verb", "clause", ""]

_DEGREE = frozenset(
    """very really so super extremely quite pretty absolutely incredibly just a bit little rather totally always
    somewhat fairly most more much way also still truly completely the""".split()  # noqa: SIM905
)
# They say that a thing is good or bad, and not how.
VERDICTS = frozenset(
    """good great best better nice excellent amazing awesome fantastic wonderful perfect superb fine ok okay decent love
    loved loves like liked enjoy enjoyed thanks thank recommend bad worst worse poor terrible horrible awful hate
    disappointed disappointing sucks problem problems issue issues happy pleased well strong terrific solid weak
    brilliant outstanding stellar impressive""".split()  # noqa: SIM905
)
_LINKS = frozenset("is are was were be been it's they're".split())  # noqa: SIM905
NOUNS = (Tag.NOUN, Tag.PLURAL, Tag.NAME)
DESCRIBING = (Tag.ADJECTIVE, Tag.PARTICIPLE)


class Phrase(NamedTuple):
    """`head` is the target's last word, small and singular. `form` is "" if the `words` cannot stand alone."""

    target: str
    head: str
    words: str
    form: Form

    @property
    def is_bare_verdict(self) -> bool:
        return all(word in VERDICTS or word in STOP_WORDS for word in self.words.split())


def phrases(read: ReadReviews, clauses: np.ndarray) -> Iterator[Phrase]:
    for target, words in zip(read.reading.target[clauses].tolist(), read.reading.words[clauses].tolist(), strict=True):
        yield Phrase(*_target(read, *target), *_words(read, *words))


def _target(read: ReadReviews, start: int, end: int) -> tuple[str, str]:
    words, tags = read.clauses.spell(start, end), read.tags[start:end]
    if not words or not words[-1][0].isalpha() or words[-1].lower() in STOP_WORDS:
        return "", ""
    kept = [read.usual_spelling(word) for word in words]
    while kept[0].lower() in STOP_WORDS or not kept[0][0].isalnum():
        kept.pop(0)
    head = kept[-1].lower()
    return " ".join(kept), head.removesuffix("s") if tags[-1] == Tag.PLURAL else head


def _words(read: ReadReviews, start: int, end: int) -> tuple[str, Form]:
    if 0 < start < end and read.reading.tags[start - 1] == Tag.VERB and read.reading.tags[start] != Tag.VERB:
        [verb] = read.clauses.spell(start - 1, start)
        start -= verb.endswith("s") and verb.lower() not in STOP_WORDS  # "boils fast", and not just "fast"
    words = read.small_words[start:end]
    tags = read.tags[start:end]
    while len(words) > 1 and (words[0] in _DEGREE or words[0] in _LINKS):
        words, tags = words[1:], tags[1:]
    if not words or not all(word[0].isalnum() for word in words):
        return "", ""
    return " ".join(words), _form(words, tags)


def _form(words: list[str], tags: list[int]) -> Form:
    first = next((tag for word, tag in zip(words, tags, strict=True) if word not in ("not", "too", "never")), None)
    if words[-1] == "like" or (
        words[-1] in STOP_WORDS and words[-1] not in ("up", "down", "out", "off", "well", "enough")
    ):
        return ""
    if first == Tag.VERB or (words[0] in NEGATIONS and "'" in words[0]):
        # Only "boils fast" and "broke" can follow their target; "love" and "waited" are the writer's own doing.
        return "verb" if words[0].endswith("s") or words[0] in ("doesn't", "does", "stopped", "broke") else ""
    if tags[-1] in NOUNS and "to" not in words:
        return "noun" if len(words) > 1 or tags[-1] == Tag.PLURAL else ""
    if first in DESCRIBING or (first == Tag.ADVERB and tags[-1] in DESCRIBING):
        return "adjective"
    return ""
