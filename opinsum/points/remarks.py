"""The things that reviews say, as vectors whose products tell how alike two are.

The weights and thresholds were tuned on the development subjects.
"""

from collections import Counter
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from opinsum.reading import Reader, ReadReviews
from opinsum.text.arrays import count_pairs
from opinsum.text.words import is_content, root

_MOST_VERDICT = 0.7
_TOPIC_SOFTNESS, _MEANING_WEIGHT = 1.5, 0.55
_FEW = 8  # remarks; what so few have in common may be their point, and not their subject
_MOST_WORDS = 500


@dataclass(frozen=True)
class Remarks:
    """A row for each: the clause at which it begins, its side (1, -1 or 0) and its vector."""

    first: np.ndarray
    side: np.ndarray
    vectors: np.ndarray


class Finder(Protocol):
    """Made for one subject, from a sample of its reviews.

    Remarks make one point if they are `alike` on average. A remark is counted if it is a `margin` more alike
    than that, and under each point within `tie` of its best.
    """

    alike: float
    margin: float
    tie: float

    def find(self, read: ReadReviews) -> Remarks: ...


class OpinionFinder:
    """Each clause that praises or blames something in particular. "I love it" is a verdict, and no point."""

    alike, margin, tie = 0.44, 0.05, 0.03

    def __init__(self, reader: Reader, sample: ReadReviews) -> None:
        self._reader, meanings = reader, unit(sample.reading.meaning[self._clauses(sample)])
        self._usual = meanings.sum(0) / (len(meanings) + _FEW)
        # A target that mostly gets verdicts is the subject itself, and does not tell one point from another.
        targets, judged = _target_words(sample, np.arange(len(sample.clauses))), sample.reading.verdict.tolist()
        uses, verdicts = Counter(targets), Counter[str]()
        for target, verdict in zip(targets, judged, strict=True):
            verdicts[target] += verdict
        self._weights = {word: max(0, 1 - 2 * verdicts[word] / (1 + count)) for word, count in uses.items()} | {"": 0}

    def find(self, read: ReadReviews) -> Remarks:
        reading, clauses = read.reading, self._clauses(read)
        weights = np.array([self._weights.get(word, 1) for word in _target_words(read, clauses)], np.float32)
        parts = [
            reading.topic[clauses],
            np.sqrt(self._reader.topic_shares(reading.topic[clauses] / _TOPIC_SOFTNESS)),
            unit(read.word_vectors[read.clauses.tokens[reading.target[clauses, 1] - 1]]) * weights[:, None],
            unit(unit(reading.meaning[clauses]) - self._usual) * _MEANING_WEIGHT,
        ]
        return Remarks(clauses, read.clause_sides[clauses], unit(np.hstack(parts)))

    @staticmethod
    def _clauses(read: ReadReviews) -> np.ndarray:
        return np.flatnonzero((read.clause_sides != 0) & (read.reading.verdict < _MOST_VERDICT))


class AnswerFinder:
    """Each sentence that is no mere verdict, on no side. Two make a point only if they mean nearly the same."""

    alike, margin, tie = 0.8, 0.0, 0.0

    def find(self, read: ReadReviews) -> Remarks:
        sentences, meanings = _statements(read)
        return Remarks(read.clauses.first_clauses[sentences], np.zeros(len(sentences), int), meanings)


class ArgumentFinder:
    """Each sentence, by its meaning and its words. What many have in common is their subject, and is taken away."""

    margin, tie = 0.0, 0.08

    def __init__(self, sample: ReadReviews) -> None:
        sentences, meanings = _statements(sample)
        uses = Counter(word for words in _content(sample, sentences) for word in words)
        shared = [(word, count) for word, count in uses.most_common(_MOST_WORDS) if count > 1]
        self._columns = {word: column for column, (word, _) in enumerate(shared)}
        self._rarity = np.log((1 + len(sentences)) / np.array([*(1 + count for _, count in shared), 2]))
        many = len(sentences) / (len(sentences) + _FEW)
        share = min(1, 1.1 * many) / max(len(sentences), 1)
        self._usual = share * meanings.sum(0), share * self._wordings(sample, sentences).sum(0)
        self.alike = max(0.02, 0.25 - 0.27 * many)

    def find(self, read: ReadReviews) -> Remarks:
        sentences, meanings = _statements(read)
        vectors = unit(np.hstack([unit(meanings - self._usual[0]), self._wordings(read, sentences) - self._usual[1]]))
        return Remarks(read.clauses.first_clauses[sentences], np.zeros(len(sentences), int), vectors)

    def _wordings(self, read: ReadReviews, sentences: np.ndarray) -> np.ndarray:
        """TF-IDF. A word that is not shared has no column, but lengthens the vector."""
        counts = np.zeros((len(sentences), len(self._rarity)), np.float32)
        for row, words in enumerate(_content(read, sentences)):
            for word in words:
                counts[row, self._columns.get(word, -1)] += 1
        return unit(np.sqrt(counts) * self._rarity.astype(np.float32))[:, :-1]


def _target_words(read: ReadReviews, clauses: np.ndarray) -> list[str]:
    """The last word of each clause's target, or ""."""
    words = read.small_words
    return [words[end - 1] if end > start else "" for start, end in read.reading.target[clauses].tolist()]


def _statements(read: ReadReviews) -> tuple[np.ndarray, np.ndarray]:
    """The readable sentences that hold more than verdicts, and their meanings."""
    clauses, reading = read.clauses, read.reading
    adding = count_pairs(clauses.sentence, np.arange(len(clauses)), (len(clauses.sizes), len(clauses)))
    says_more = adding @ ((read.clause_sides == 0) | (reading.verdict < _MOST_VERDICT)) > 0
    has_words = np.array([any(map(str.isalpha, sentence)) for sentence in read.sentences], dtype=bool)
    sentences = np.flatnonzero(says_more & has_words & read.readable[read.review_of_sentence])
    return sentences, unit((adding @ reading.meaning)[sentences])


def _content(read: ReadReviews, sentences: np.ndarray) -> list[list[str]]:
    """The distinct roots of each sentence's content words."""
    starts = read.clauses.sentence_starts
    words = (read.small_words[starts[sentence] : starts[sentence + 1]] for sentence in sentences.tolist())
    return [list(dict.fromkeys(root(word) for word in own if is_content(word))) for own in words]


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]
