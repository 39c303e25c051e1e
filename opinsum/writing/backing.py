"""Which of a subject's reviews make a claim. Names, sentences and film summaries are all checked by this."""

from collections import defaultdict
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from opinsum.reading import ReadReviews
from opinsum.text.clauses import small_form
from opinsum.text.words import root


class Claim(NamedTuple):
    """That reviews say some small words of a target, on a side.

    With no target they are said of anything. With no words, any praise or blame of the target will do.
    """

    target: str = ""
    words: tuple[str, ...] = ()
    side: int = 0  # 1, -1, or 0 for either
    is_negated: bool = False


class Backing:
    """Words match in any inflection."""

    def __init__(self, read: ReadReviews) -> None:
        self.read = read
        self.clause_of_token = np.repeat(np.arange(len(read.clauses)), read.clauses.lengths)
        distinct, tokens = np.unique(read.clauses.tokens, return_inverse=True)
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        roots = [self._numbers[root(small_form(read.clauses.words[word]))] for word in distinct.tolist()]
        self.roots = np.array(roots, dtype=np.int32)[tokens]

    def uses(self, word: str) -> np.ndarray:
        """The tokens that are forms of a small word."""
        return np.flatnonzero(self.roots == self._numbers.get(root(word), -1))

    def clauses(self, claim: Claim) -> np.ndarray:
        """Whether each clause makes the claim."""
        sides = self.read.clause_sides
        making = sides == claim.side if claim.side else np.ones(len(sides), dtype=bool)
        if claim.target:
            is_target = self._target_roots == self._numbers.get(root(claim.target), -2)
            making &= is_target | self._holding(self.uses(claim.target))
        for word in claim.words:
            tokens = self.uses(word)
            making &= self._holding(tokens[self._negated[tokens] == claim.is_negated])
        return making

    def voices(self, claim: Claim) -> int:
        """How many reviews make the claim."""
        return int(self.read.voices[np.unique(self.read.review_of_clause[self.clauses(claim)])].sum())

    def _holding(self, tokens: np.ndarray) -> np.ndarray:
        holds = np.zeros(len(self.read.clauses), dtype=bool)
        holds[self.clause_of_token[tokens]] = True
        return holds

    @cached_property
    def _negated(self) -> np.ndarray:
        return np.asarray(self.read.negated, dtype=bool)

    @cached_property
    def _target_roots(self) -> np.ndarray:
        """The root of the last word of each clause's target, which may lie in another clause; or -1."""
        start, end = self.read.reading.target.T
        return np.where(end > start, self.roots[end - 1], -1)
