"""Opinions, which are labelled on sentences, placed on clauses and tokens."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from sources import Labelled, Opinion

from opinsum.text.clauses import WORD, Clauses, small_form

UNKNOWN, ABSENT = -2, -1
# A lesson is one clause's opinion, or its having none. Spans are first and last tokens, counted within the sentence.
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
        clause_of, before = np.repeat(np.arange(len(lengths)), lengths), len(rows)
        taken: dict[int, Span] = {}
        unplaced = False
        for opinion in item.opinions:
            target, said = _spans(opinion, words)
            homes = [int(clause_of[(span[0] + span[1] + 1) // 2]) for span in (said, target) if span[0] >= 0]
            if not homes and len(lengths) != 1:
                unplaced = True
                continue
            # In "the food and service were good", each target's own clause takes its opinion.
            home = next((home for home in homes if taken.get(home, target) == target), homes[0] if homes else 0)
            taken[home] = target
            if opinion.side:
                topic = topics.get((item.scheme, opinion.topic), UNKNOWN)
                rows.append((home, opinion.side, topic, opinion.is_verdict, *zip(target, said, strict=True)))
        silent = [] if unplaced else [clause for clause in range(len(lengths)) if clause not in taken]
        rows += [(clause, 0, UNKNOWN, 0, (UNKNOWN,) * 2, (UNKNOWN,) * 2) for clause in silent]
        counts.append(len(rows) - before)
    return np.array(rows, LESSON), np.array(counts)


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
