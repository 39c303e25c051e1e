"""The hypotheses for one cluster: which are sound, and which is best."""

from functools import cache, cached_property, partial
from itertools import pairwise

import numpy as np

from opinsum.special_ids import TITLE
from opinsum.summarizer.support import Support, WordClasses
from opinsum.summarizer.verdict import Verdict
from opinsum.text import Sentences
from opinsum.text.corpus import SUMMARY_WORDS
from opinsum.text.rendering import can_name, render
from opinsum.text.sentiment import polarity
from opinsum.text.vocabulary import Encoding
from opinsum.text.words import is_content, is_number, stem

_DANGLING = frozenset({"a", "an", "the", "and", "or", "but", "of", "its", "their", ",", "--"})
_DETERMINERS = frozenset({"a", "an", "the", "this", "its", "'s"})


class Candidates:
    """`hypotheses` are ids; `log_probabilities` are per token, the end included."""

    def __init__(
        self,
        hypotheses: list[np.ndarray],
        scores: np.ndarray,
        index: int,
        encoding: Encoding,
        support: Support,
        classes: WordClasses,
    ) -> None:
        self.hypotheses, self.index, self.encoding, self.support, self.classes = (
            hypotheses,
            index,
            encoding,
            support,
            classes,
        )
        self._spell = cache(partial(encoding.spell, index))
        lengths = np.array([len(ids) for ids in hypotheses])
        self.log_probabilities = scores / (lengths + 1)
        unused = np.zeros(len(lengths))
        self.sentences = Sentences(classes.lexicon, np.concatenate(hypotheses), lengths, unused, unused, unused)

    @cached_property
    def polarity(self) -> np.ndarray:
        return polarity(self.sentences)

    def consensus(self) -> np.ndarray:
        """As `Corpus.centrality`."""
        words = self._total(self.classes.content)
        return self._total(self.support.shares[self.index]) / (words + SUMMARY_WORDS)

    def cosine(self, idf: np.ndarray) -> np.ndarray:
        """In proportion to the TF-IDF cosine of each with the whole cluster."""
        weights = idf**2 * self.classes.content
        return self._total(self.support.shares[self.index] * weights) / np.sqrt(self._total(weights) + 1e-9)

    def is_sound(self, number: int, verdict: Verdict, one_sentence: bool = True) -> bool:
        """One finished sentence that sides with a clear majority, says no word twice and coins no name or figure."""
        ids = self.hypotheses[number]
        words = [self._spell(token) for token in ids]
        stems = [stem(word) for word in " ".join(words).lower().split() if is_content(word)]
        finished = not _DANGLING.intersection([word for word in words if word != "."][-1:])
        # With no title to put back, the subject is "it", which takes no article.
        nameless = not can_name(self.encoding.corpus.titles[self.index])
        misnamed = nameless and any(
            token == TITLE and word in _DETERMINERS for word, token in zip(words, ids[1:], strict=False)
        )
        return (
            finished
            and not misnamed
            and len(set(stems)) >= 2
            and (not one_sentence or ("." not in words[:-1] and len(set(stems)) == len(stems)))
            and bool(verdict.allows(self.polarity[number]))
            and all(self._occurs(first, second) for first, second in pairwise(ids) if self._is_claim(first, second))
        )

    def text(self, number: int) -> str:
        words = [self._spell(token) for token in self.hypotheses[number]]
        return render(words, self.encoding.corpus.titles[self.index])

    def _is_claim(self, first: int, second: int) -> bool:
        """Two names in a row, or a number and what it counts, are true only as a pair."""
        named, classes = self.support.named[self.index], self.classes
        counts = is_number(self._spell(first)) if classes.placeholder[first] else classes.number[first]
        return (named[first] and named[second]) or (counts and classes.content[second])

    def _occurs(self, first: int, second: int) -> bool:
        ids = self.encoding.unit_ids[self.encoding.tokens(self.index)]
        return bool(((ids[:-1] == first) & (ids[1:] == second)).any())

    def _total(self, per_id: np.ndarray) -> np.ndarray:
        return self.sentences.count(per_id[self.sentences.forms])
