"""ROUGE-1, -2, -L and -SU4, equal item by item to ROUGE-1.5.5 run with `-n 2 -2 4 -u -m -f A`."""

import functools
import re
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from itertools import pairwise
from typing import NamedTuple

from nltk.stem import PorterStemmer

from opinsum.evaluation.words import words

MAX_SKIP = 4


class Rouge(NamedTuple):
    """Shares from 0 to 1."""

    f: float
    recall: float


class _RougeStemmer(PorterStemmer):
    """ROUGE-1.5.5 runs Porter's step 4 as three passes, so "ornamental" loses both "al" and "ment"."""

    _PASSES = (
        re.compile(r"(al|ance|ence|er|ic|able|ible|ant|ement|ou|ism|ate|iti|ous|ive|ize)$"),
        re.compile(r"ment$"),
        re.compile(r"(ent|(?<=[st])ion)$"),
    )

    def _step4(self, word: str) -> str:
        for suffix in self._PASSES:
            shorter = suffix.sub("", word)
            if self._measure(shorter) > 1:
                word = shorter
        return word


_stem = functools.lru_cache(maxsize=1 << 17)(_RougeStemmer(PorterStemmer.MARTIN_EXTENSIONS).stem)


def rouge_tokens(text: str) -> list[str]:
    """Stemmed words. "n't" is split off, so that "isn't" and the tokenised "is n't" score alike."""
    return [_stem(word) if len(word) > 3 else word for word in words(re.sub(r"n't\b", " n't", text))]


def _bigrams(tokens: list[str]) -> Counter[Hashable]:
    return Counter(pairwise(tokens))


def _skip_bigrams_and_unigrams(tokens: list[str]) -> Counter[Hashable]:
    grams: Counter[Hashable] = Counter(tokens[:-1])  # ROUGE-1.5.5 leaves out the last unigram
    for distance in range(1, MAX_SKIP + 2):
        grams.update(zip(tokens, tokens[distance:], strict=False))
    return grams


def _common_subsequence_length(first: list[str], second: list[str]) -> int:
    """Bit-parallel: one integer holds a row of the usual table, with a zero bit wherever the row steps up."""
    places: dict[str, int] = {}
    for place, token in enumerate(first):
        places[token] = places.get(token, 0) | 1 << place
    row = ones = (1 << len(first)) - 1
    for token in second:
        matches = row & places.get(token, 0)
        row = ((row + matches) | (row - matches)) & ones
    return len(first) - row.bit_count()


def _pool(hits: int, said: int, wanted: Sequence[int]) -> Rouge:
    """Counts are summed over the references before dividing."""
    if not hits:
        return Rouge(0.0, 0.0)
    return Rouge(2 * hits / (said * len(wanted) + sum(wanted)), hits / sum(wanted))


def _gram_rouge(
    count: Callable[[list[str]], Counter[Hashable]], summary: list[str], references: Sequence[list[str]]
) -> Rouge:
    said, wanted = count(summary), [count(reference) for reference in references]
    return _pool(sum((said & grams).total() for grams in wanted), said.total(), [grams.total() for grams in wanted])


def _subsequence_rouge(summary: list[str], references: Sequence[list[str]]) -> Rouge:
    hits = sum(_common_subsequence_length(summary, reference) for reference in references)
    return _pool(hits, len(summary), [len(reference) for reference in references])


# Each takes the `rouge_tokens` of a summary and of its references.
ROUGES: dict[str, Callable[[list[str], Sequence[list[str]]], Rouge]] = {
    "rouge-1": functools.partial(_gram_rouge, Counter),
    "rouge-2": functools.partial(_gram_rouge, _bigrams),
    "rouge-l": _subsequence_rouge,
    "rouge-su4": functools.partial(_gram_rouge, _skip_bigrams_and_unigrams),
}
