"""Tokenised sentences as flat arrays."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from opinsum.text.arrays import count_pairs, offsets
from opinsum.text.words import STOP_WORDS, is_word, stem


class Lexicon:
    """The distinct tokens of some text, so that whatever depends on the spelling alone is worked out once.

    A form is a token as written, a word is a form in lower case. Words and stems are numbered in alphabetical
    order, so a tie between two is broken the same way whatever other text is present.
    """

    def __init__(self, forms: Sequence[str]) -> None:
        self.forms = forms
        self.numbers, self.word_of_form = _number(list(map(str.lower, forms)))
        self.words = list(self.numbers)
        self.stem_numbers, self.stem_of_word = _number(list(map(stem, self.words)))
        self.stems = list(self.stem_numbers)
        self.is_capital = np.array([form[0].isupper() for form in forms], dtype=bool)
        self.is_word = self.test(is_word)
        self.is_content = self.is_word & ~self.mark(STOP_WORDS)

    def test(self, predicate: Callable[[str], bool]) -> np.ndarray:
        return np.fromiter(map(predicate, self.words), dtype=bool, count=len(self.words))

    def mark(self, words: Collection[str]) -> np.ndarray:
        marked = np.zeros(len(self.words), dtype=bool)
        marked[[self.numbers[word] for word in words if word in self.numbers]] = True
        return marked


def _number(items: list[str]) -> tuple[dict[str, int], np.ndarray]:
    numbers = dict(zip(sorted(dict.fromkeys(items)), count()))
    return numbers, np.fromiter(map(numbers.__getitem__, items), np.int32, len(items))


@dataclass(frozen=True, eq=False)
class Sentences:
    """`forms`, `words`, `stems` and `sentence` have an entry a token; the other arrays have one a sentence."""

    lexicon: Lexicon
    forms: np.ndarray
    lengths: np.ndarray
    cluster: np.ndarray  # ascending
    origin: np.ndarray  # the position in its cluster of the text that the sentence was cut from
    text: np.ndarray  # verbatim

    def __len__(self) -> int:
        return len(self.lengths)

    def select(self, mask: np.ndarray) -> "Sentences":
        forms = self.forms[mask[self.sentence]]
        return Sentences(
            self.lexicon, forms, self.lengths[mask], self.cluster[mask], self.origin[mask], self.text[mask]
        )

    @cached_property
    def starts(self) -> np.ndarray:
        return offsets(self.lengths)

    @cached_property
    def sentence(self) -> np.ndarray:
        return np.repeat(np.arange(len(self), dtype=np.int32), self.lengths)

    @cached_property
    def words(self) -> np.ndarray:
        return self.lexicon.word_of_form[self.forms]

    @cached_property
    def stems(self) -> np.ndarray:
        return self.lexicon.stem_of_word[self.words]

    @cached_property
    def bags(self) -> csr_array:
        """Sentences by stems: 1 where the sentence has a content word with that stem."""
        content = self.lexicon.is_content[self.words]
        bags = count_pairs(self.sentence[content], self.stems[content], (len(self), len(self.lexicon.stems)))
        bags.data[:] = 1
        return bags

    @cached_property
    def well_formed(self) -> np.ndarray:
        """Which sentences have the look of a summary: whole, of middling length, and without quotes or asides."""
        ends = self.among({".", "!"})[self.starts[1:] - 1]
        asides = self.count(self.among({'"', "(", ")", "...", "?"}))
        begins = np.array([text[0].isupper() for text in self.text], dtype=bool)
        return begins & ends & (asides == 0) & (self.lengths >= 6) & (self.lengths <= 42)

    def among(self, words: Collection[str]) -> np.ndarray:
        """For each token, whether it is one of these lower-case words."""
        return self.lexicon.mark(words)[self.words]

    def count(self, per_token: np.ndarray) -> np.ndarray:
        """The sum over each sentence."""
        return np.bincount(self.sentence, per_token, minlength=len(self))
