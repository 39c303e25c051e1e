"""The chance that each word of some arguments is in the claim that a person would write for them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from opinsum.reading import ReadReviews
from opinsum.reading.network import Tag
from opinsum.text.words import is_content, root, tokenize
from opinsum.writing.from_points.cuts import Argument

_ALIKE = 0.4  # the cosine from which two words count as akin
_FAMILY = 5  # letters; "addicted" and "addiction" begin alike


class Vocabulary(NamedTuple):
    """The roots of some arguments' content words, one spelling of each, and a row of measures for each."""

    roots: list[str]
    words: list[str]
    measures: np.ndarray


class KeyWords(NamedTuple):
    """A logistic model. `records` has, for a common root, how many training clusters and how many claims used it."""

    weights: Sequence[float]
    records: Mapping[str, Sequence[int]]

    def chances(self, vocabulary: Vocabulary) -> dict[str, float]:
        records = np.array([self.records.get(own, (0, 0)) for own in vocabulary.roots])
        odds = with_records(vocabulary.measures, records) @ self.weights
        return dict(zip(vocabulary.roots, expit(odds).tolist(), strict=True))


def with_records(measures: np.ndarray, records: np.ndarray) -> np.ndarray:
    return np.column_stack([measures, np.log(records + np.array([4, 0.5])), np.ones(len(records))])


def vocabulary_of(read: ReadReviews, arguments: Sequence[Argument], heading: str) -> Vocabulary:
    """The arguments must have a content word. `heading` is their motion or title, if any."""
    numbers: dict[str, int] = {}
    words: list[str] = []
    uses, tokens = [], []
    for row, argument in enumerate(arguments):
        first = read.clauses.sentence_starts[argument.sentence]
        verb = argument.is_finite.index(True) if any(argument.is_finite) else 0
        for place, word in enumerate(argument.words):
            if is_content(word):
                number = numbers.setdefault(root(word), len(numbers))
                uses.append((number, row, place, place < verb, argument.tags[place], len(argument.words)))
                if number == len(words):
                    words.append(word)
                    tokens.append(first + argument.places[place])
    number, row, place, is_subject, tag, length = np.array(uses).T
    roots, times = list(numbers), np.bincount(number)

    def least(values: np.ndarray) -> np.ndarray:
        smallest = np.full(len(roots), np.inf)
        np.minimum.at(smallest, number, values)
        return smallest

    is_used, tags = np.zeros((len(roots), len(arguments))), np.zeros((len(roots), len(Tag)))
    is_used[number, row] = 1
    np.add.at(tags, (number, tag), 1 / times[number])
    spread = is_used.sum(1)
    family = np.unique([own[:_FAMILY] for own in roots], return_inverse=True)[1]
    headed = {root(word)[:_FAMILY] for word in tokenize(heading.lower()) if is_content(word)}
    is_headed = np.array([own[:_FAMILY] in headed for own in roots])
    measures = [
        np.log(spread),
        spread / len(arguments),
        np.log(times),
        np.log(np.bincount(family, spread)[family]),
        np.full(len(roots), np.log(len(arguments))),
        np.log1p(least(place)),
        np.log(least(length)),
        np.bincount(number, is_subject) / times,
        [min(len(own), 10) / 5 for own in roots],
        [own[0].isdigit() for own in roots],
        is_headed,
        is_headed * np.log(spread),
        np.full(len(roots), bool(headed)),
        np.full(len(roots), bool(headed)) * np.log(spread),
    ]
    kinship = _kinship(read.word_vectors[read.clauses.tokens[tokens]], spread / len(arguments))
    return Vocabulary(roots, words, np.column_stack([*measures, tags, *kinship]))


def _kinship(vectors: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, ...]:
    """How much each word means, how near it is to all the others, and how much its close kin are used."""
    sizes = np.linalg.norm(vectors, axis=1) + 1e-6
    cosines = vectors @ vectors.T / np.outer(sizes, sizes)
    np.fill_diagonal(cosines, 0)
    return sizes, cosines @ (sizes * shares) / (sizes @ shares), np.log1p((cosines - _ALIKE).clip(0) @ shares)
