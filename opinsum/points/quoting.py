"""The sentences that best show a point."""

import math

import numpy as np

from opinsum.points.grouping import Group
from opinsum.reading import ReadReviews

QUOTES = 3
_CANDIDATES = 16
_BEST_LENGTH = 60  # characters


def choose_quotes(read: ReadReviews, group: Group, name: str, sides: np.ndarray) -> dict[str, int]:
    """Sentences of different reviews, each with its unit. `sides` are the units'."""
    side = group.side
    named, ranked = [word[:5] for word in name.lower().split() if len(word) > 3], []
    for clause, merit in zip(group.clauses[:_CANDIDATES].tolist(), group.likeness.tolist(), strict=False):
        sentence, review = read.sentences[read.clauses.sentence[clause]], read.reviews[read.review_of_clause[clause]]
        merit += 0.4 * side * read.leanings[clause]
        merit += 0.25 * sum(word in sentence.lower() for word in named) / max(len(named), 1)
        merit += 0.05 * any(sides[unit] == side for unit in review.voices[:QUOTES])
        merit -= 0.12 * abs(math.log(len(sentence) / _BEST_LENGTH))
        ranked.append((-round(float(merit), 3), sentence, review.voices[0]))
    quotes: dict[str, int] = {}
    for _, sentence, unit in sorted(ranked):
        if len(quotes) < QUOTES and unit not in quotes.values():
            quotes.setdefault(sentence, unit)
    return quotes
