"""Which of a subject's reviews make a claim. Names, sentences and film summaries are all checked by this."""

from collections import Counter
from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from opinsum.reading import ReadReviews
from opinsum.text.words import root

_NO_TARGET, _UNUSED = -1, -2  # in place of a root's number


class Claim(NamedTuple):
    """That reviews say some small words of a target, on a side.

    With no target they are said of anything. With no words, any praise or blame of the target will do.
    """

    target: str = ""
    words: tuple[str, ...] = ()
    side: int = 0  # 1, -1, or 0 for either
    is_negated: bool = False


class Backing:
    """Words match in any inflection. `roots` has a number for each token's root."""

    def __init__(self, read: ReadReviews) -> None:
        self.read = read
        self.clause_of_token = np.repeat(np.arange(len(read.clauses)), read.clauses.lengths)
        self._numbers, roots = read.clauses.words.roots
        self.roots = roots[read.clauses.tokens]
        self._sides, self._reviews = read.clause_sides.tolist(), read.review_of_clause.tolist()
        self._voices = read.voices.tolist()
        self._uses: dict[str, np.ndarray] = {}
        self._about: dict[str, set[int]] = {}
        self._saying: dict[tuple[str, bool], set[int]] = {}
        self._spellings: dict[str, str] = {}

    def uses(self, word: str) -> np.ndarray:
        """The tokens that are forms of a small word."""
        if word not in self._uses:
            self._uses[word] = (self.roots == self.number(word)).nonzero()[0]
        return self._uses[word]

    def clauses(self, claim: Claim) -> np.ndarray:
        """Whether each clause makes the claim."""
        marked = np.zeros(len(self._sides), dtype=bool)
        marked[list(self.making(claim))] = True
        return marked

    def making(self, claim: Claim) -> set[int]:
        """The clauses that make a claim, which must have a target or words."""
        having = [self._clauses_saying(word, claim.is_negated) for word in claim.words]
        making = set.intersection(*having, *([self._clauses_about(claim.target)] if claim.target else []))
        return {clause for clause in making if self._sides[clause] == claim.side} if claim.side else making

    def voices(self, claim: Claim) -> int:
        """How many reviews make the claim."""
        return self.voices_of(self.making(claim))

    def voices_of(self, clauses: Iterable[int]) -> int:
        """How many reviews some clauses come from."""
        return sum(map(self._voices.__getitem__, set(map(self._reviews.__getitem__, clauses))))

    def has_form(self, word: str) -> bool:
        return word in map(self.read.small_words.__getitem__, self.uses(word).tolist())

    def has_in_a_row(self, first: str, second: str) -> bool:
        return self.number(second) in self.roots.take(self.uses(first) + 1, mode="clip").tolist()

    def spelling(self, word: str) -> str:
        """A small word, with the capitals that most reviews give it: "TAs", "iPad", "Rome"."""
        if word not in self._spellings:
            tokens = self.uses(word)
            inner = self.read.clauses.tokens[tokens[~self._opens_sentence[tokens]]][:20].tolist()
            forms = Counter(form for form in map(self.read.clauses.words.__getitem__, inner) if form.lower() == word)
            usual = next((form for form, times in forms.most_common(1) if times >= 2 + 2 * forms[word]), word)
            self._spellings[word] = word if usual.isupper() and len(word) > 4 else usual  # shouting
        return self._spellings[word]

    @cached_property
    def target_roots(self) -> np.ndarray:
        """The root of the last word of each clause's target, which may lie in another clause; or -1."""
        start, end = self.read.reading.target.T
        return np.where(end > start, self.roots[end - 1], _NO_TARGET)

    def number(self, word: str) -> int:
        """That of a small word's root."""
        return self._numbers.get(root(word), _UNUSED)

    def _clauses_about(self, target: str) -> set[int]:
        if target not in self._about:
            judging = (self.target_roots == self.number(target)).nonzero()[0]
            self._about[target] = {*judging.tolist(), *self.clause_of_token[self.uses(target)].tolist()}
        return self._about[target]

    def _clauses_saying(self, word: str, is_negated: bool) -> set[int]:
        if (word, is_negated) not in self._saying:
            tokens = self.uses(word)
            self._saying[word, is_negated] = set(
                self.clause_of_token[tokens[self._negated[tokens] == is_negated]].tolist()
            )
        return self._saying[word, is_negated]

    @cached_property
    def _negated(self) -> np.ndarray:
        return np.asarray(self.read.negated, dtype=bool)

    @cached_property
    def _opens_sentence(self) -> np.ndarray:
        opens = np.zeros(len(self.roots) + 1, dtype=bool)
        opens[self.read.clauses.sentence_starts] = True
        return opens
