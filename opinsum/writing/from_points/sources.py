"""The network's input for its three jobs: to name a point, to shorten an argument, and to write the sentence."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from opinsum.points.grouping import Group
from opinsum.text.words import root
from opinsum.writing.from_points.excerpts import Excerpt, Word
from opinsum.writing.from_points.grammar import SUBJECT, Outline, name_mark

SEPARATOR, NO_POINT = "<seg>", "<none>"
FORMS = {"<noun>": "noun", "<adjective>": "adjective", "<verb>": "verb"}


class Source(NamedTuple):
    """`shares` has one entry a word. `settings` name lists of spare words: those that may be added."""

    words: list[Word]
    shares: list[float]
    settings: tuple[str, ...]
    facts: tuple[float, float] = (0.0, 0.0)


def naming(group: Group, excerpts: Sequence[Excerpt]) -> Source:
    side = "+" if group.side > 0 else "-"
    words, shares = _marks("name", side, group.topic), [0.0] * 3
    for excerpt in excerpts:
        words += [Word(SEPARATOR), *excerpt.words]
        shares += [0.0, *excerpt.shares]
    facts = math.log(min(len(group.clauses), 30)) / 2 - 0.8, 4 * group.sureness - 2
    return Source(words, shares, (f"name {side}", f"{group.topic} {side}"), facts)


def claim(sentence: list[Word], shares: dict[str, float]) -> Source:
    words = [*_marks("claim"), *sentence, *_marks("stop")]
    return Source(words, [shares.get(root(word.text), 0.0) for word in words], ("claim",))


def sentence(outline: Outline) -> Source:
    words = [*_marks("sentence", "led" if outline.is_led else "even"), *[Word(SUBJECT)] * outline.has_subject]
    order = [0.0] * len(words)
    for place, side in enumerate(outline.sides):
        words += _marks("+" if side > 0 else "-")
        for number, slot in enumerate(outline.slots):
            if slot.side == side:
                words += [*_marks(slot.amount, slot.form), Word(name_mark(number))]
        order += [0.5 + 0.5 * place] * (len(words) - len(order))
    return Source([*words, *_marks("stop")], [*order, 0.0], ("sentence",))


def _marks(*names: str) -> list[Word]:
    return [Word(f"<{name}>") for name in names]
