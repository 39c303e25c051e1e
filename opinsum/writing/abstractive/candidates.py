"""The hypotheses for one cluster: which are well formed, and which is best."""

import re
from collections.abc import Iterator, Mapping
from copy import copy
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise, takewhile

import numpy as np

from opinsum.special_ids import END, START, TITLE, UNKNOWN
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
_SUPERLATIVE = re.compile(r"(?:best|worst|finest)\b")


class Candidates:
    """`hypotheses` are ids; `log_probabilities` are per token, the end included.

    Mended hypotheses keep the scores of those that they came from, and `cuts` counts the words that each has lost.
    """

    def __init__(self, hypotheses: list[np.ndarray], scores: np.ndarray, index: int, support: Support) -> None:
        self.index, self.support = index, support
        self.encoding, self.classes = support.encoding, support.classes
        self._spell = cache(partial(self.encoding.spell, index))
        self._hold(hypotheses)
        self.scores, self.log_probabilities = scores, scores / (self.sentences.lengths + 1)
        self.cuts = np.zeros(len(hypotheses))

    def mended(self, sentences: Mapping[int, list[str]]) -> "Candidates | None":
        """Some hypotheses, by number, with new words. Those that now have a word which is not allowed are left out."""
        known, found = self.encoding.vocabulary.ids, {}
        for number, words in sentences.items():
            own = dict(zip(self.words(number), self.hypotheses[number].tolist(), strict=True))
            ids = np.array([own.get(word, known.get(word, UNKNOWN)) for word in words])
            if self.support.allowed[self.index, ids].all():
                found[number] = ids
        if not found:
            return None
        mended, numbers = copy(self), list(found)
        mended._hold(list(found.values()))
        mended.scores, mended.log_probabilities = self.scores[numbers], self.log_probabilities[numbers]
        mended.cuts = (self.cuts + self.sentences.lengths)[numbers] - mended.sentences.lengths
        return mended

    @property
    def polarity(self) -> np.ndarray:
        return polarity(self.sentences)

    def consensus(self) -> np.ndarray:
        """As `TokenizedCorpus.centrality`, on one scale whether a cluster's reviews share few words or many."""
        words, most = self._total(self.classes.content), self.encoding.corpus.top_shares[self.index]
        return self._total(self.support.shares[self.index]) / most / (words + SUMMARY_WORDS)

    def unseen_pairs(self) -> np.ndarray:
        """How often each joins two content words that no review uses near each other. A name counts thrice."""
        classes = self.classes
        content = classes.content[self.sentences.forms]
        said, hypothesis = self.sentences.forms[content], self.sentences.sentence[content]
        unseen = ~_among(_pair_keys(classes.stems[said[:-1]], classes.stems[said[1:]]), self._seen_pairs)
        named = self.support.named[self.index][said]
        weights = unseen * (hypothesis[:-1] == hypothesis[1:]) * (1 + 2 * (named[:-1] | named[1:]))
        return np.bincount(hypothesis[1:], weights, len(self.hypotheses))

    def has_title(self) -> np.ndarray:
        return self.sentences.count(self.sentences.forms == TITLE) > 0

    def cosine(self, idf: np.ndarray) -> np.ndarray:
        """In proportion to the TF-IDF cosine of each with the whole cluster."""
        weights = idf**2 * self.classes.content
        return self._total(self.support.shares[self.index] * weights) / np.sqrt(self._total(weights) + 1e-9)

    def is_well_formed(self, number: int, one_sentence: bool = True) -> bool:
        """One finished sentence that misuses no word."""
        words = self.words(number)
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
            and len(frozenset().union(*map(_roots, words))) >= 2
            and (not one_sentence or "." not in words[:-1])
            and not self.misused(number, one_sentence)
        )

    def misused(self, number: int, one_sentence: bool = True) -> list[int]:
        """The ids that repeat a word, coin a name or figure, or do not go with their article."""
        ids = self.hypotheses[number].tolist()
        pairs = list(pairwise(ids))
        return [
            *(first for first, second in pairs if self._is_claim(first, second) and not self._occurs(first, second)),
            *(second for first, second in pairs if self._refuses_article(self._spell(first), self._spell(second))),
            *self._miscounted(ids),
            *(self._repeated(ids) if one_sentence else ()),
        ]

    def ids_of(self, words: list[str]) -> list[int]:
        """The ids in these hypotheses that are spelt as one of some words."""
        return [token for token in set(self.sentences.forms.tolist()) if self._spell(token) in words] if words else []

    def bystanders(self) -> set[str]:
        """The names in these hypotheses whose placeholders give them no role, such as a character's or a town's."""
        words, used = self.encoding.vocabulary.words, set(self.sentences.forms.tolist())
        return {self._spell(token) for token in used if words[token].startswith(("<full name", "<name"))}

    def words(self, number: int) -> list[str]:
        return [self._spell(token) for token in self.hypotheses[number].tolist()]

    def text(self, number: int) -> str:
        return render(self.words(number), self.encoding.corpus.titles[self.index])

    def _hold(self, hypotheses: list[np.ndarray]) -> None:
        lengths, unused = np.array([len(ids) for ids in hypotheses]), np.zeros(len(hypotheses))
        self.hypotheses = hypotheses
        self.sentences = Sentences(self.classes.lexicon, np.concatenate(hypotheses), lengths, unused, unused, unused)
        triples = _triple_keys(self.sentences.forms, self.sentences.sentence)
        # How many runs of three tokens in each, its two ends counted, no review has.
        self.new_phrases = self.sentences.count(~_among(triples, self._seen_triples))

    @cached_property
    def _read(self) -> tuple[np.ndarray, np.ndarray]:
        """The reviews' ids, with one for each name, and the sentence of each."""
        span = self.encoding.tokens(self.index)
        ids, sentence = self.encoding.unit_ids[span], self.encoding.corpus.units.sentence[span]
        return ids[ids != MERGED], sentence[ids != MERGED]

    @cached_property
    def _seen_triples(self) -> np.ndarray:
        return np.sort(_triple_keys(*self._read))

    @cached_property
    def _seen_pairs(self) -> np.ndarray:
        ids, sentence = self._read
        content = self.classes.content[ids]
        stems, sentence = self.classes.stems[ids[content]], sentence[content]
        pairs = [_pair_keys(stems[:-gap], stems[gap:])[sentence[:-gap] == sentence[gap:]] for gap in (1, 2, 3)]
        return np.sort(np.concatenate(pairs))

    def _repeated(self, ids: list[int]) -> Iterator[int]:
        said: set[str] = set()
        for token in ids:
            roots = _roots(self._spell(token))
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

    def _refuses_article(self, before: str, word: str) -> bool:
        """As in "a best film", or in "the Ada Quill" where no review writes so."""
        if before == "the" and " " in word:
            corpus = self.encoding.corpus
            return not any(f"he {word}" in text for text in corpus.units.text[corpus.span(self.index)])
        return before in ("a", "an") and _SUPERLATIVE.match(word) is not None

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


@lru_cache(maxsize=1 << 14)
def _roots(word: str) -> frozenset[str]:
    return frozenset(stem[:_ROOT_LETTERS] for stem in content_stems(word))


def _among(keys: np.ndarray, ascending: np.ndarray) -> np.ndarray:
    return np.searchsorted(ascending, keys, "left") < np.searchsorted(ascending, keys, "right")


def _pair_keys(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One number for each pair, whichever comes first."""
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)


def _triple_keys(ids: np.ndarray, sentence: np.ndarray) -> np.ndarray:
    """One number for each token with its two neighbours."""
    before, after = np.full(len(ids), START, dtype=np.int64), np.full(len(ids), END)
    goes_on = sentence[1:] == sentence[:-1]
    before[1:], after[:-1] = np.where(goes_on, ids[:-1], START), np.where(goes_on, ids[1:], END)
    return (before << 21 | ids) << 21 | after
