"""What the network is shown of a group in order to name it: a few clauses, and how usual each word is in the group."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from opinsum.points.grouping import Group
from opinsum.reading import ReadReviews
from opinsum.text.words import STOP_WORDS, root

_EXCERPTS, _LONGEST_EXCERPT = 5, 11  # clauses; tokens
_MOST_REMARKS = 30


class Word(NamedTuple):
    text: str  # in small letters
    tag: int = 0
    is_target: bool = False
    is_opinion: bool = False
    is_negated: bool = False


def remarks_of(read: ReadReviews, group: Group) -> list[list[Word]]:
    """A fair sample of the group's clauses, each cut down around its opinion words, with its target."""
    voices = read.voices[read.review_of_clause[group.fair_sample]]
    times = np.ceil(voices * min(1, _MOST_REMARKS / voices.sum())).astype(int)  # equal answers each count
    clauses, words, remarks = np.repeat(group.fair_sample, times), read.small_words, []
    bounds = zip(read.clauses.starts[clauses].tolist(), read.clauses.starts[clauses + 1].tolist(), strict=True)
    spans = zip(read.reading.target[clauses].tolist(), read.reading.words[clauses].tolist(), strict=True)
    tags, negated = read.tags, read.negated
    for (start, end), ((first, last), (begin, stop)) in zip(bounds, spans, strict=True):
        start = max(start, min(begin - _LONGEST_EXCERPT // 2, end - _LONGEST_EXCERPT))
        tokens = sorted({*range(start, min(end, start + _LONGEST_EXCERPT)), *range(first, last), *range(begin, stop)})
        remarks.append(
            [
                Word(words[at], tags[at], first <= at < last, begin <= at < stop, negated[at])
                for at in tokens
                if words[at][0].isalnum()
            ]
        )
    return remarks


def root_shares(remarks: list[list[Word]]) -> dict[str, float]:
    """The share of the remarks that use each root."""
    uses = Counter(own for remark in remarks for own in {root(word.text) for word in remark})
    return {own: count / len(remarks) for own, count in uses.items()}


def excerpts(remarks: list[list[Word]], shares: dict[str, float]) -> list[list[Word]]:
    """The few that between them hold the most usual words."""
    left = dict(shares)
    offers = [
        ({root(word.text) for word in remark if word.text not in STOP_WORDS}, remark) for remark in remarks if remark
    ]

    def worth(offer: tuple[set[str], list[Word]]) -> float:
        return sum(map(left.__getitem__, offer[0])) / (len(offer[0]) + 3)

    offers = sorted(offers, key=worth, reverse=True)[: 5 * _EXCERPTS]
    chosen: list[list[Word]] = []
    while offers and len(chosen) < _EXCERPTS:
        roots, remark = offers.pop(max(range(len(offers)), key=lambda place: worth(offers[place])))
        chosen.append(remark)
        left |= {own: left[own] / 2 for own in roots}
    return chosen
