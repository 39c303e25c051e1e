"""Which of a subject's reviews make a claim. Names, sentences and film summaries are all checked by this."""

from collections import Counter, defaultdict
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from opinsum.reading import ReadReviews
from opinsum.text.clauses import small_form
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
        distinct, first, tokens = np.unique(read.clauses.tokens, return_index=True, return_inverse=True)
        # In order of first use, which unlike the words' own numbers owes nothing to the other subjects of a batch.
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        order, roots = first.argsort(), np.zeros(len(distinct), dtype=np.int32)
        roots[order] = [self._numbers[root(small_form(read.clauses.words[word]))] for word in distinct[order].tolist()]
        self.roots = roots[tokens]
        self._on_side = {side: (read.clause_sides == side) | (side == 0) for side in (1, -1, 0)}
        self._uses: dict[str, np.ndarray] = {}
        self._about: dict[str, np.ndarray] = {}
        self._saying: dict[tuple[str, bool], np.ndarray] = {}
        self._spellings: dict[str, str] = {}

    def uses(self, word: str) -> np.ndarray:
        """The tokens that are forms of a small word."""
        if word not in self._uses:
            self._uses[word] = (self.roots == self._number(word)).nonzero()[0]
        return self._uses[word]

    def clauses(self, claim: Claim) -> np.ndarray:
        """Whether each clause makes the claim."""
        making = self._on_side[claim.side].copy()
        if claim.target:
            making &= self._clauses_about(claim.target)
        for word in claim.words:
            making &= self._clauses_saying(word, claim.is_negated)
        return making

    def voices(self, claim: Claim) -> int:
        """How many reviews make the claim."""
        return self.voices_of(self.clauses(claim))

    def voices_of(self, clauses: np.ndarray) -> int:
        """How many reviews some clauses come from."""
        return sum(map(self._voices.__getitem__, set(self.read.review_of_clause[clauses].tolist())))

    def has_in_a_row(self, first: str, second: str) -> bool:
        return self._number(second) in self.roots.take(self.uses(first) + 1, mode="clip")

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

    def _number(self, word: str) -> int:
        return self._numbers.get(root(word), _UNUSED)

    def _clauses_about(self, target: str) -> np.ndarray:
        if target not in self._about:
            self._about[target] = (self.target_roots == self._number(target)) | self._holding(self.uses(target))
        return self._about[target]

    def _clauses_saying(self, word: str, is_negated: bool) -> np.ndarray:
        if (word, is_negated) not in self._saying:
            tokens = self.uses(word)
            self._saying[word, is_negated] = self._holding(tokens[self._negated[tokens] == is_negated])
        return self._saying[word, is_negated]

    def _holding(self, tokens: np.ndarray) -> np.ndarray:
        holds = np.zeros(len(self.read.clauses), dtype=bool)
        holds[self.clause_of_token[tokens]] = True
        return holds

    @cached_property
    def _voices(self) -> list[int]:
        return self.read.voices.tolist()

    @cached_property
    def _negated(self) -> np.ndarray:
        return np.asarray(self.read.negated, dtype=bool)

    @cached_property
    def _opens_sentence(self) -> np.ndarray:
        opens = np.zeros(len(self.roots) + 1, dtype=bool)
        opens[self.read.clauses.sentence_starts] = True
        return opens
