"""The hypotheses for one cluster: which are well formed, and which is best."""

import re
from collections.abc import Iterator
from functools import cache, cached_property, partial
from itertools import pairwise, takewhile

import numpy as np

from opinsum.special_ids import END, START, TITLE
from opinsum.text import Sentences
from opinsum.text.rendering import can_name, render
from opinsum.text.sentiment import polarity
from opinsum.text.tokenized import SUMMARY_WORDS
from opinsum.text.vocabulary import MERGED
from opinsum.text.words import TITLE_MARK, content_stems, is_content, is_number
from opinsum.writing.abstractive.support import Support

_FINAL_FUNCTION_WORDS = frozenset(
    {"enough", "own", "well", "all", "ever", "it", "itself", "them", "one", "again", "out"}
)
_DETERMINERS = frozenset({"a", "an", "the", "this", "its", "'s"})
_ROOT_LETTERS = 5  # enough to hear "thrilling thriller" as a repeat
_TAKES_PLURAL = {"a": False, "an": False, "little": False, "few": True, "many": True}
_PLURAL = re.compile(r"(?<![sui])(?<!serie)s$|men$|^people$|^children$")


class Candidates:
    """`hypotheses` are ids; `log_probabilities` are per token, the end included."""

    def __init__(self, hypotheses: list[np.ndarray], scores: np.ndarray, index: int, support: Support) -> None:
        self.hypotheses, self.index, self.support = hypotheses, index, support
        self.encoding, self.classes = support.encoding, support.classes
        self._spell = cache(partial(self.encoding.spell, index))
        lengths = np.array([len(ids) for ids in hypotheses])
        self.log_probabilities = scores / (lengths + 1)
        unused = np.zeros(len(lengths))
        self.sentences = Sentences(self.classes.lexicon, np.concatenate(hypotheses), lengths, unused, unused, unused)

    @cached_property
    def polarity(self) -> np.ndarray:
        return polarity(self.sentences)

    def consensus(self) -> np.ndarray:
        """As `TokenizedCorpus.centrality`, on one scale whether a cluster's reviews share few words or many."""
        words, most = self._total(self.classes.content), self.encoding.corpus.top_shares[self.index]
        return self._total(self.support.shares[self.index]) / most / (words + SUMMARY_WORDS)

    def unseen_pairs(self) -> np.ndarray:
        """How often each joins two content words that no review uses near each other. A name counts thrice."""
        classes, span = self.classes, self.encoding.tokens(self.index)
        ids = self.encoding.unit_ids[span]
        content = (ids != MERGED) & classes.content[ids]
        stems, sentence = classes.stems[ids[content]], self.encoding.corpus.units.sentence[span][content]
        seen = [_pair_keys(stems[:-gap], stems[gap:])[sentence[:-gap] == sentence[gap:]] for gap in (1, 2, 3)]

        content = classes.content[self.sentences.forms]
        said, hypothesis = self.sentences.forms[content], self.sentences.sentence[content]
        unseen = ~np.isin(_pair_keys(classes.stems[said[:-1]], classes.stems[said[1:]]), np.concatenate(seen))
        named = self.support.named[self.index][said]
        weights = unseen * (hypothesis[:-1] == hypothesis[1:]) * (1 + 2 * (named[:-1] | named[1:]))
        return np.bincount(hypothesis[1:], weights, len(self.hypotheses))

    @cached_property
    def new_phrases(self) -> np.ndarray:
        """How many runs of three tokens in each, its two ends counted, no review has."""
        span = self.encoding.tokens(self.index)
        ids, sentence = self.encoding.unit_ids[span], self.encoding.corpus.units.sentence[span]
        read = _triple_keys(ids[ids != MERGED], sentence[ids != MERGED])
        return self.sentences.count(~np.isin(_triple_keys(self.sentences.forms, self.sentences.sentence), read))

    def has_title(self) -> np.ndarray:
        return self.sentences.count(self.sentences.forms == TITLE) > 0

    def cosine(self, idf: np.ndarray) -> np.ndarray:
        """In proportion to the TF-IDF cosine of each with the whole cluster."""
        weights = idf**2 * self.classes.content
        return self._total(self.support.shares[self.index] * weights) / np.sqrt(self._total(weights) + 1e-9)

    def is_well_formed(self, number: int, one_sentence: bool = True) -> bool:
        """One finished sentence that misuses no word."""
        words = [self._spell(token) for token in self.hypotheses[number]]
        last = next((word.lower() for word in reversed(words) if word != "."), ".")
        finished = is_content(last) or last == TITLE_MARK or last in _FINAL_FUNCTION_WORDS
        # With no title to put back, the subject is "it", which takes no article. Nor does "The Hangover".
        nameless = not can_name(self.encoding.corpus.titles[self.index])
        misnamed = any(
            word in _DETERMINERS and (after.startswith("The ") or (nameless and after == TITLE_MARK))
            for word, after in pairwise(words)
        )
        return (
            finished
            and not misnamed
            and len(content_stems(" ".join(words))) >= 2
            and (not one_sentence or "." not in words[:-1])
            and not self.misused(number, one_sentence)
        )

    def misused(self, number: int, one_sentence: bool = True) -> list[int]:
        """The ids that repeat a word, coin a name or figure, take the wrong role or have the wrong number."""
        ids, vocabulary = self.hypotheses[number].tolist(), self.encoding.vocabulary
        faults = vocabulary.rules.fault_pattern.finditer(" ".join(vocabulary.words[token] for token in ids))
        return [
            *(vocabulary.ids[next(filter(None, fault.groups()))] for fault in faults),
            *(
                first
                for first, second in pairwise(ids)
                if self._is_claim(first, second) and not self._occurs(first, second)
            ),
            *(name for word, name in pairwise(ids) if self._is_false_chief(word, name)),
            *self._miscounted(ids),
            *(self._repeated(ids) if one_sentence else ()),
        ]

    def ids_of(self, words: list[str]) -> list[int]:
        """The ids in these hypotheses that are spelt with one of some small words at their end."""
        used = np.unique(self.sentences.forms).tolist() if words else []
        return [token for token in used if self._spell(token).lower().split()[-1] in words]

    def text(self, number: int) -> str:
        words = [self._spell(token) for token in self.hypotheses[number]]
        return render(words, self.encoding.corpus.titles[self.index])

    def _repeated(self, ids: list[int]) -> Iterator[int]:
        said: set[str] = set()
        for token in ids:
            roots = {stem[:_ROOT_LETTERS] for stem in content_stems(self._spell(token))}
            if roots & said:
                yield token
            said |= roots

    def _miscounted(self, ids: list[int]) -> Iterator[int]:
        """The nouns of "a good chases" and "few gore"."""
        words, classes = self.encoding.vocabulary.words, self.classes
        for place, token in enumerate(ids):
            if words[token] in _TAKES_PLURAL and (phrase := list(takewhile(classes.content.item, ids[place + 1 :]))):
                noun = phrase[-1]
                is_name = self.support.named[self.index][noun]
                if not is_name and bool(_PLURAL.search(self._spell(noun))) != _TAKES_PLURAL[words[token]]:
                    yield noun

    def _is_false_chief(self, word: int, name: int) -> bool:
        """Whether the pair calls someone the chief maker whom no review mentions near such a word."""
        if not (self.classes.chief[word] and self.support.named[self.index][name]):
            return False
        ids = self.encoding.unit_ids[self.encoding.tokens(self.index)]
        ids = ids[ids != MERGED]
        near = np.flatnonzero(ids == name)[:, None] + np.arange(-3, 4)
        return not self.classes.chief[ids.take(near, mode="clip")].any()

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


def _pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One number for each pair, whichever comes first."""
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)


def _triple_keys(ids: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    """One number for each token with its two neighbours."""
    before = np.where(np.diff(sentence, prepend=-1), START, np.roll(ids, 1)).astype(np.int64)
    after = np.where(np.diff(sentence, append=-1), END, np.roll(ids, -1))
    return (before << 21 | ids) << 21 | after
