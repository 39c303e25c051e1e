"""Opinions, which are labelled on sentences, placed on clauses and tokens."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from sources import Labelled, Opinion

from opinsum.text.clauses import WORD, Clauses, small_form

UNKNOWN, ABSENT = -2, -1  # in place of a token: the span was not marked or not found; there is no such span
# A lesson is one clause's opinion, or its having none. `first` and `last` each hold two tokens, counted within the
# sentence: the target's, and that of the opinion words.
LESSON = np.dtype(
    [("clause", int), ("side", int), ("topic", int), ("verdict", float), ("first", int, 2), ("last", int, 2)]
)
Span = tuple[int, int]


def lessons(
    items: Sequence[Labelled], clauses: Clauses, topics: dict[tuple[str, str], int]
) -> tuple[np.ndarray, np.ndarray]:
    """The lessons of all the sentences, and how many each has."""
    rows, counts = [], []
    for number, item in enumerate(items):
        words = _plain(clauses.spell(*clauses.sentence_starts[number : number + 2]))
        lengths = clauses.lengths[slice(*clauses.first_clauses[number : number + 2])]
        own = list(_lessons_of(item, words, lengths, topics))
        rows += own
        counts.append(len(own))
    return np.array(rows, LESSON), np.array(counts)


def _lessons_of(
    item: Labelled, words: list[str], clause_lengths: np.ndarray, topics: dict[tuple[str, str], int]
) -> Iterator[tuple[object, ...]]:
    """An opinion belongs to the clause that holds the middle of its words, or else of its target."""
    clause_of_token = np.repeat(np.arange(len(clause_lengths)), clause_lengths)
    target_of_clause: dict[int, Span] = {}
    all_placed = True
    for opinion in item.opinions:
        target, said = _spans(opinion, words)
        homes = [int(clause_of_token[(first + last + 1) // 2]) for first, last in (said, target) if first >= 0]
        if not homes and len(clause_lengths) != 1:
            all_placed = False
            continue
        # In "the food and service were good", each target's own clause takes its opinion.
        free = [home for home in homes if target_of_clause.get(home, target) == target]
        clause = (free or homes or [0])[0]
        target_of_clause[clause] = target
        if opinion.side:
            topic = topics.get((item.scheme, opinion.topic), UNKNOWN)
            yield clause, opinion.side, topic, opinion.is_verdict, (target[0], said[0]), (target[1], said[1])
    if all_placed:  # only then are the other clauses known to hold no opinion
        for clause in range(len(clause_lengths)):
            if clause not in target_of_clause:
                yield clause, 0, UNKNOWN, 0, (UNKNOWN, UNKNOWN), (UNKNOWN, UNKNOWN)


def _plain(words: list[str]) -> list[str]:
    return [small_form(word) for word in words]


def _spans(opinion: Opinion, words: list[str]) -> tuple[Span, Span]:
    """Where the target and the opinion words stand closest together."""
    pairs = product(_places(opinion.target, words), _places(opinion.words, words))
    return min(pairs, key=lambda pair: abs(pair[0][0] - pair[1][0]))


def _places(phrase: str | None, words: list[str]) -> list[Span]:
    if phrase == "" or (phrase and phrase.lower() in ("it", "they", "this", "them", "these")):
        return [(ABSENT, ABSENT)]
    wanted = _plain(WORD.findall(phrase or ""))
    starts = [start for start in range(len(words)) if wanted and words[start : start + len(wanted)] == wanted]
    return [(start, start + len(wanted) - 1) for start in starts] or [(UNKNOWN, UNKNOWN)]
