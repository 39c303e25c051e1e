"""Which words a summary of a cluster may use, and how widely the cluster uses each."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array

from opinsum.special_ids import END, FIRST_WORD, TITLE
from opinsum.text import TokenizedCorpus, Vocabulary
from opinsum.text.arrays import count_pairs, look_up
from opinsum.text.rendering import can_name
from opinsum.text.sentences import Lexicon
from opinsum.text.sentiment import contexts
from opinsum.text.vocabulary import Encoding
from opinsum.text.words import STOP_WORDS, content_stems, is_number
from opinsum.writing.abstractive.settings import Settings

_PUNCTUATION = {",", ".", "--", "'"}
# A summary speaks for all reviewers, not as one of them.
_FIRST_PERSON = {"i", "me", "my", "myself", "i'm", "i've", "i'd", "i'll"}

USUAL_SHARE = 0.02
NAME_SHARE = 0.025  # a name in passing is no consensus
CLAIM_SHARE = 0.05


class WordClasses:
    """Masks over a vocabulary's ids."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.lexicon = lexicon = Lexicon(vocabulary.words)
        ids = np.arange(len(vocabulary))
        self.stems = lexicon.stem_of_word[lexicon.word_of_form]
        self.placeholder = np.isin(ids, vocabulary.placeholders)
        self.content = lexicon.is_content[lexicon.word_of_form] | self.placeholder
        self.number = lexicon.test(is_number)[lexicon.word_of_form] & ~self.placeholder
        self.claim = lexicon.mark(vocabulary.rules.claims.split())[lexicon.word_of_form]
        self.stock = lexicon.mark(vocabulary.rules.stock.split())[lexicon.word_of_form]
        self.free = lexicon.mark((STOP_WORDS - _FIRST_PERSON) | _PUNCTUATION)[lexicon.word_of_form]
        self.free[[END, TITLE]] = True
        self.once = self.content | np.isin(ids, [TITLE, vocabulary.ids.get(".", TITLE)])


@lru_cache(maxsize=4)
def word_classes(vocabulary: Vocabulary) -> WordClasses:
    return WordClasses(vocabulary)


class Support:
    """Arrays of clusters by ids.

    `shares`: the share of units that use a word of the same stem. `present`: the very word occurs. `named`: it occurs
    as a name only. `allowed`: a function word, a word of a stem that occurs, or a name or number that itself occurs.
    """

    def __init__(self, encoding: Encoding, classes: WordClasses) -> None:
        self.encoding, self.classes = encoding, classes
        corpus, units = encoding.corpus, encoding.corpus.units
        stems = np.array([units.lexicon.stem_numbers.get(stem, -1) for stem in classes.lexicon.stems])[classes.stems]
        self.shares = corpus.shares[:, stems.clip(0)].toarray() * (classes.content & (stems >= 0))

        tokens = np.flatnonzero(encoding.unit_ids >= FIRST_WORD)
        clusters, ids = units.cluster[units.sentence[tokens]], encoding.unit_ids[tokens]
        self.shares[clusters, ids] = look_up(corpus.shares, clusters, units.stems[tokens]) * classes.content[ids]
        self.present = np.zeros(self.shares.shape, dtype=bool)
        self.present[clusters, ids] = True
        self.named, plain = self.present & classes.content, ~encoding.names[tokens]
        self.named[clusters[plain], ids[plain]] = False

        self.allowed = classes.free | (self.shares > 0) & (self.present | ~classes.number)
        self.allowed &= self.shares >= np.maximum(NAME_SHARE * self.named, CLAIM_SHARE * classes.claim)
        self.allowed &= ~_mostly_negated(corpus)[:, stems.clip(0)].toarray() | ~classes.content | classes.placeholder
        placeholders = classes.placeholder[ids]
        self._ban_echoes(clusters[placeholders], ids[placeholders], units.stems[tokens[placeholders]])

    def bonus(self, settings: Settings) -> np.ndarray:
        """A nudge in the search: towards the title and widely used words, and away from lists of names."""
        spread = np.log(self.shares / USUAL_SHARE + 1e-9).clip(-1.5, 1.5) * self.classes.content
        bonus = (
            settings.word_bonus * spread
            - settings.name_penalty * self.named
            - settings.stock_penalty * self.classes.stock
        )
        bonus[:, TITLE] = settings.title_bonus * np.array([can_name(title) for title in self.encoding.corpus.titles])
        return bonus

    def _ban_echoes(self, clusters: np.ndarray, ids: np.ndarray, stems: np.ndarray) -> None:
        """A part of the title, or a second spelling of a name, would be taken for a second subject."""
        corpus = self.encoding.corpus
        names = corpus.units.lexicon.stems
        said = {(cluster, stem) for cluster, title in enumerate(corpus.titles) for stem in content_stems(title)}
        for cluster, token, stem in sorted(set(zip(clusters.tolist(), ids.tolist(), stems.tolist(), strict=True))):
            self.allowed[cluster, token] &= (cluster, names[stem]) not in said
            said.add((cluster, names[stem]))


def _mostly_negated(corpus: TokenizedCorpus) -> csr_array:
    """Clusters by stems. Reviews that say "never sentimental" give no right to say "sentimental"."""
    units = corpus.units
    votes = np.where(contexts(units) % 2, 1, -1)
    return count_pairs(units.cluster[units.sentence], units.stems, corpus.shares.shape, votes) > 0
