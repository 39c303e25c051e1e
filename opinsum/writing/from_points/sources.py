"""The network's input for its three jobs: to name a point, to shorten an argument, and to write the sentence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from opinsum.points.grouping import Group
from opinsum.text.words import root
from opinsum.writing.from_points.excerpts import Word, excerpts
from opinsum.writing.plan import Part

SEPARATOR, NO_POINT = "<seg>", "<none>"
FORMS = {"<noun>": "noun", "<adjective>": "adjective", "<verb>": "verb"}


class Source(NamedTuple):
    """`shares` has one entry a word. `settings` name lists of spare words: those that may be added."""

    words: list[Word]
    shares: list[float]
    settings: tuple[str, ...]
    facts: tuple[float, float] = (0.0, 0.0)


def naming(group: Group, remarks: list[list[Word]], shares: dict[str, float]) -> Source:
    side = "+" if group.side > 0 else "-"
    words = _marks("name", side, group.topic)
    for excerpt in excerpts(remarks, shares):
        words += [Word(SEPARATOR), *excerpt]
    facts = math.log(min(len(group.clauses), 30)) / 2 - 0.8, 4 * group.sureness - 2
    return Source(words, _shares(words, shares), (f"name {side}", f"{group.topic} {side}"), facts)


def claim(sentence: list[Word], shares: dict[str, float]) -> Source:
    words = [*_marks("claim"), *sentence, *_marks("stop")]
    return Source(words, _shares(words, shares), ("claim",))


def sentence(parts: Sequence[Part], subject_noun: str) -> Source:
    words = [*_marks("sentence"), *([Word(subject_noun, is_target=True)] if subject_noun else [])]
    order = [0.0] * len(words)
    for place, part in enumerate(parts):
        words += _marks("+" if part.side > 0 else "-")
        for finding, amount in zip(part.findings, part.amounts, strict=False):
            words += [
                *_marks(amount, finding.form),
                *(Word(word, 0, False, True) for word in finding.point.text.split()),
            ]
        order += [0.5 + 0.5 * place] * (len(words) - len(order))

    return Source([*words, *_marks("stop")], [*order, 0.0], ("sentence", f"about {subject_noun}"))


def _marks(*names: str) -> list[Word]:
    return [Word(f"<{name}>") for name in names]


def _shares(words: list[Word], shares: dict[str, float]) -> list[float]:
    return [shares.get(root(word.text), 0.0) for word in words]
