"""Reviews of several subjects read in one go, and dealt back to their subjects."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from opinsum.reading.language import foreign
from opinsum.reading.network import Tag, review_scores
from opinsum.reading.reader import Reader, Reading, bundled_reader
from opinsum.reading.second_opinion import word_scores
from opinsum.text.arrays import offsets
from opinsum.text.clauses import Clauses
from opinsum.text.reviews import Review, sentences_of
from opinsum.text.words import NEGATIONS

UNSURE = 0.1  # a review whose log-odds are nearer to zero than this is mixed
_NEGATION_REACH = 4  # tokens
_NO_OPINION, _ANSWER_TOKENS = 0.35, 4
_SURE_OPINION = 0.55
_CONTEXT = 0.3  # the most, in log-odds, that a review's side adds to a clause's
_SURELY_ARGUED = 4.0  # log-odds, summed over the clauses


@dataclass(frozen=True, eq=False)
class ReadReviews:
    """Some reviews of one subject, and what the reader made of them."""

    reviews: Sequence[Review]
    sentences: list[str]
    clauses: Clauses
    word_vectors: np.ndarray
    reading: Reading
    scores: np.ndarray  # the log-odds that each review is good; NaN if it is in a language that cannot be read

    @cached_property
    def review_of_sentence(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.reviews)), [len(review.sentences) for review in self.reviews])

    @cached_property
    def review_of_clause(self) -> np.ndarray:
        return self.review_of_sentence[self.clauses.sentence]

    @cached_property
    def voices(self) -> np.ndarray:
        """How many times each review counts."""
        return np.array([len(review.voices) for review in self.reviews], dtype=int)

    @cached_property
    def readable(self) -> np.ndarray:
        return ~np.isnan(self.scores)

    @cached_property
    def small_words(self) -> list[str]:
        """Each token, in small letters."""
        return self.clauses.words.small[self.clauses.tokens].tolist()

    def among(self, small_words: Collection[str]) -> np.ndarray:
        """Whether each token is one of a few words."""
        return self.clauses.words.among(small_words)[self.clauses.tokens]

    @cached_property
    def negated(self) -> list[bool]:
        """Whether each token closely follows a negation in its clause."""
        places, negation = np.arange(len(self.clauses.tokens)), self.among(NEGATIONS)
        latest = np.maximum.accumulate(np.where(negation, places, -1))
        in_clause = latest >= np.repeat(self.clauses.starts[:-1], self.clauses.lengths)
        return (in_clause & ~negation & (places - latest <= _NEGATION_REACH)).tolist()

    @cached_property
    def tags(self) -> list[int]:
        return self.reading.tags.tolist()

    @cached_property
    def leanings(self) -> np.ndarray:
        """The chance of each clause's likelier side, negative for blame. Its review's side counts a little."""
        reading, odds = self.reading, np.exp(_CONTEXT * np.tanh(self.scores / 2))[self.review_of_clause]
        praise, blame = reading.praise * odds, reading.blame / odds
        total = praise + blame + (1 - reading.praise - reading.blame)
        return np.nan_to_num(np.where(praise > blame, praise, -blame) / total)

    @cached_property
    def clause_sides(self) -> np.ndarray:
        """1, -1, or 0 for a clause that holds no opinion or cannot be read."""
        return (np.sign(self.leanings) * (np.abs(self.leanings) > _SURE_OPINION)).astype(int)

    @property
    def seems_argued(self) -> bool:
        """Whether the texts argue a case, and review nothing. A few short ones are too little to tell by."""
        odds = self.reading.argues[self.readable[self.review_of_clause]]
        return bool(odds.sum() > _SURELY_ARGUED)

    @cached_property
    def subject_noun(self) -> str:
        """What the reviews call their subject, such as "kettle": the usual target of their verdicts, if any."""
        start, end = self.reading.target[(self.reading.verdict > 0.5) & (self.clause_sides != 0)].T
        uses = Counter(
            self.small_words[last] for last in (end[end > start] - 1).tolist() if self.tags[last] == Tag.NOUN
        )
        return next((word for word, count in uses.most_common(1) if count >= max(2, 0.3 * uses.total())), "")

    def usual_spelling(self, word: str) -> str:
        """In small letters, unless it is a name that no review writes so."""
        small, numbers = word.lower(), self.clauses.words.numbers
        if small == word or (small in numbers and self._is_used[numbers[small]]):
            return small
        is_name = word[1:] != word[1:].lower() or (word in numbers and self._is_mid_sentence[numbers[word]])
        return word if is_name else small

    @cached_property
    def _is_used(self) -> np.ndarray:
        return np.bincount(self.clauses.tokens, minlength=len(self.clauses.words)) > 0

    @cached_property
    def _is_mid_sentence(self) -> np.ndarray:
        inner = np.delete(self.clauses.tokens, self.clauses.sentence_starts[:-1][self.clauses.sizes > 0])
        return np.bincount(inner, minlength=len(self.clauses.words)) > 0

    @property
    def stances(self) -> np.ndarray:
        """1, -1, 0 for mixed, or NaN for a review that cannot be read or is a plain answer such as "Pizza"."""
        review, count = self.review_of_clause, len(self.reviews)
        opinion = np.bincount(review, self.reading.praise + self.reading.blame, count)
        is_plain_answer = (opinion < _NO_OPINION) & (np.bincount(review, self.clauses.lengths, count) <= _ANSWER_TOKENS)
        return np.where(is_plain_answer, np.nan, np.sign(self.scores) * (np.abs(self.scores) > UNSURE))


def read_subjects(reader: Reader, subjects: Sequence[Sequence[Review]]) -> Iterator[ReadReviews]:
    reviews = [review for subject in subjects for review in subject]
    sentences = [sentence for review in reviews for sentence in review.sentences]
    counts = np.array([len(review.sentences) for review in reviews], dtype=int)
    clauses = Clauses.of(sentences)
    word_vectors = reader.word_vectors(clauses.words)
    reading = reader.read(clauses, word_vectors)
    review_of_clause = torch.from_numpy(np.repeat(np.arange(len(reviews)), counts)[clauses.sentence])
    scores = review_scores(torch.from_numpy(reading.vote), review_of_clause, len(reviews)).numpy()
    scores += word_scores(clauses, np.diff(clauses.sentence_starts[offsets(counts)]), reader.word_votes)
    scores[foreign(clauses, sentences, counts, reader.english)] = np.nan

    first_reviews, first_sentences = offsets(np.array([len(subject) for subject in subjects])), offsets(counts)
    for subject, start, end in zip(subjects, first_reviews, first_reviews[1:], strict=False):
        first, last = first_sentences[[start, end]]
        own = reading.part(slice(*clauses.first_clauses[[first, last]]), slice(*clauses.sentence_starts[[first, last]]))
        own_clauses = clauses.part(first, last)
        yield ReadReviews(subject, sentences[first:last], own_clauses, word_vectors, own, scores[start:end])


def read_texts(reader: Reader, texts: Sequence[str]) -> ReadReviews:
    """Each text as a review of its own, in order."""
    reviews = [Review(sentences_of(text), [place], False) for place, text in enumerate(texts)]
    return next(read_subjects(reader, [reviews]))


def review_stances(texts: Sequence[str]) -> np.ndarray:
    """The side of each text by the bundled reader: 1, -1, 0 for mixed, or NaN if it cannot be read."""
    return read_texts(bundled_reader(), texts).stances
