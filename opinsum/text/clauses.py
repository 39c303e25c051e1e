"""Sentences cut into words and clauses, as flat arrays."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from unicodedata import normalize

import numpy as np

from opinsum.text.arrays import offsets, ranges, rank_in_group
from opinsum.text.words import root

LONGEST_CLAUSE = 20  # words and marks

# Text that was tokenised before it was saved has "did n't" and "didn ' t": they stay one word.
WORD = re.compile(
    r"""\ ?+ (
      [A-Za-z]++(?=\ [^n'’]|[,.])  # the common case first, for speed
    | \w++ (?: [-'’]\w++ | (?<=\d)[.,:]\d++ | \ (?:n['’]t|['’]\ ?(?:t|s|m|re|ve|ll|d))\b(?!['’]) )*+
    | [.]{2,3} | -- | [^\s\ufe0f\u200d] )""",
    re.VERBOSE,
)
_OPENERS = frozenset(
    """and & but yet although though however while whereas because with which so except plus
    despite (""".split()  # noqa: SIM905
)
_CLOSERS = frozenset(", ; : . ! ? ) - -- – — .. ... … /".split())  # noqa: SIM905
_END = "\0"


def small_form(word: str) -> str:
    return word.lower().replace(" ", "").replace("’", "'")


class Words(list[str]):
    """Distinct words as written. Many subjects share them, so what depends on the spelling is worked out once."""

    @cached_property
    def numbers(self) -> dict[str, int]:
        return dict(zip(self, count()))

    @cached_property
    def small(self) -> np.ndarray:
        """The `small_form` of each."""
        return np.array(list(map(small_form, self)), dtype=object)

    @cached_property
    def roots(self) -> tuple[dict[str, int], np.ndarray]:
        """A number for each root, and the number of each word's."""
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        return numbers, np.fromiter(map(numbers.__getitem__, map(root, self.small.tolist())), np.int32, len(self))

    def among(self, small_words: Collection[str]) -> np.ndarray:
        """Whether each word is one of a few, in any case."""
        numbers, number_of_word = self._small_numbers
        marked = np.zeros(len(numbers), dtype=bool)
        marked[[numbers[word] for word in small_words if word in numbers]] = True
        return marked[number_of_word]

    @cached_property
    def _small_numbers(self) -> tuple[dict[str, int], np.ndarray]:
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        return numbers, np.fromiter(map(numbers.__getitem__, self.small.tolist()), np.intp, len(self))


@dataclass(frozen=True, eq=False)
class Clauses:
    """A clause is the stretch between two pauses or conjunctions: short enough to hold one opinion."""

    words: Words
    tokens: np.ndarray  # positions in `words`
    lengths: np.ndarray  # each clause's tokens
    sizes: np.ndarray  # each sentence's clauses

    @classmethod
    def of(cls, sentences: Sequence[str]) -> "Clauses":
        # An accent that was saved apart from its letter would split the word.
        text = "".join([normalize("NFC", sentence).replace(_END, " ") + _END for sentence in sentences])
        numbers: defaultdict[str, int] = defaultdict(count(1).__next__, {_END: 0})
        found = WORD.findall(text)
        tokens = np.fromiter(map(numbers.__getitem__, found), np.int32, len(found))
        words = Words(numbers)
        opens, closes = words.among(_OPENERS)[tokens], words.among(_CLOSERS)[tokens]
        ends = tokens == 0
        first_conjunction, after_pause = opens & ~np.roll(opens | closes, 1), np.roll(closes, 1) & ~closes
        begins = np.roll(ends, 1) | first_conjunction | after_pause
        firsts = np.flatnonzero((rank_in_group(np.cumsum(begins)) % LONGEST_CLAUSE == 0)[~ends])
        sentence = np.cumsum(ends)[~ends]
        lengths = np.diff(firsts, append=len(sentence))
        return cls(words, tokens[~ends], lengths, np.bincount(sentence[firsts], minlength=len(sentences)))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> np.ndarray:
        """Each clause's first token, and the end of the last."""
        return offsets(self.lengths)

    @cached_property
    def first_clauses(self) -> np.ndarray:
        """Each sentence's first clause, and the end of the last."""
        return offsets(self.sizes)

    @cached_property
    def sentence_starts(self) -> np.ndarray:
        """Each sentence's first token, and the end of the last."""
        return self.starts[self.first_clauses]

    @cached_property
    def sentence(self) -> np.ndarray:
        """Of each clause."""
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def select(self, sentences: np.ndarray) -> "Clauses":
        clauses = ranges(self.first_clauses[sentences], self.sizes[sentences])
        tokens = self.tokens[ranges(self.starts[clauses], self.lengths[clauses])]
        return Clauses(self.words, tokens, self.lengths[clauses], self.sizes[sentences])

    def part(self, first: int, end: int) -> "Clauses":
        """The sentences from one up to another."""
        tokens = self.tokens[self.sentence_starts[first] : self.sentence_starts[end]]
        lengths = self.lengths[self.first_clauses[first] : self.first_clauses[end]]
        return Clauses(self.words, tokens, lengths, self.sizes[first:end])

    def spell(self, start: int, end: int) -> list[str]:
        """The words from one token up to another."""
        return [self.words[token] for token in self.tokens[start:end].tolist()]
