"""The things that reviews say, as vectors whose products tell how alike two are."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from opinsum.reading import Reader, ReadReviews
from opinsum.text.arrays import count_pairs

# These were tuned on the development subjects.
_MOST_VERDICT = 0.7
_OPINION_WEIGHTS = {"topic": 1.0, "named topics": 1.0, "target": 0.6, "meaning": 0.3}
_ALIKE_OPINIONS = 0.43
_ALIKE_STATEMENTS, _ALIKE_AMONG_MANY = 0.45, 0.0
_ALIKE_ANSWERS = 0.8
_FEW_STATEMENTS = 8


@dataclass(frozen=True)
class Remarks:
    """A row for each. A remark is a run of clauses, from `first` up to `end`; its side is 1, -1 or 0."""

    first: np.ndarray
    end: np.ndarray
    side: np.ndarray
    vectors: np.ndarray


class Finder(Protocol):
    """Made for one subject, from a sample of its reviews. Remarks make one point if they are `alike` on average."""

    alike: float

    def find(self, read: ReadReviews) -> Remarks: ...


class OpinionFinder:
    """Each clause that praises or blames something in particular. "I love it" is a verdict, and no point."""

    alike = _ALIKE_OPINIONS

    def __init__(self, reader: Reader, sample: ReadReviews) -> None:
        self._reader, meanings = reader, unit(sample.reading.meaning[self._clauses(sample)])
        self._usual = meanings.sum(0) / (len(meanings) + _FEW_STATEMENTS)

    def find(self, read: ReadReviews) -> Remarks:
        reading, clauses = read.reading, self._clauses(read)
        start, end = reading.target[clauses].T
        parts = {
            "topic": reading.topic[clauses],
            "named topics": np.sqrt(self._reader.topic_shares(reading.topic[clauses])),
            "target": unit(read.word_vectors[read.clauses.tokens[end - 1]]) * (end > start)[:, None],
            "meaning": unit(unit(reading.meaning[clauses]) - self._usual),
        }
        vectors = unit(np.hstack([weight**0.5 * parts[name] for name, weight in _OPINION_WEIGHTS.items()]))
        return Remarks(clauses, clauses + 1, read.clause_sides[clauses], vectors)

    @staticmethod
    def _clauses(read: ReadReviews) -> np.ndarray:
        return np.flatnonzero((read.clause_sides != 0) & (read.reading.verdict < _MOST_VERDICT))


class StatementFinder:
    """Each sentence, on no side. Among many, what all have in common is the subject itself, and is taken away."""

    def __init__(self, sample: ReadReviews, share_subject: bool) -> None:
        meanings = self._meanings(sample)[1]
        many = share_subject * len(meanings) / (len(meanings) + _FEW_STATEMENTS)
        self._usual = many * meanings.sum(0) / max(len(meanings), 1)
        self.alike = many * _ALIKE_AMONG_MANY + (1 - many) * _ALIKE_STATEMENTS if share_subject else _ALIKE_ANSWERS

    def find(self, read: ReadReviews) -> Remarks:
        sentences, meanings = self._meanings(read)
        first, end = (read.clauses.first_clauses[sentences + step] for step in (0, 1))
        return Remarks(first, end, np.zeros(len(sentences), int), unit(meanings - self._usual))

    @staticmethod
    def _meanings(read: ReadReviews) -> tuple[np.ndarray, np.ndarray]:
        clauses, reading = read.clauses, read.reading
        adding = count_pairs(clauses.sentence, np.arange(len(clauses)), (len(clauses.sizes), len(clauses)))
        says_more = adding @ ((read.clause_sides == 0) | (reading.verdict < _MOST_VERDICT)) > 0
        has_words = np.array([any(map(str.isalpha, sentence)) for sentence in read.sentences], dtype=bool)
        sentences = np.flatnonzero(says_more & has_words & read.readable[read.review_of_sentence])
        return sentences, unit((adding @ reading.meaning)[sentences])


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors) + 1e-12)[..., None]
