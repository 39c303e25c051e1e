"""Which words a summary of a cluster may use, and how widely the cluster uses each."""

import numpy as np

from opinsum.special_ids import END, FIRST_WORD, TITLE
from opinsum.text import Vocabulary
from opinsum.text.arrays import look_up
from opinsum.text.sentences import Lexicon
from opinsum.text.vocabulary import Encoding
from opinsum.text.words import STOP_WORDS, content_stems, is_number

_PUNCTUATION = {",", ".", "--", "'"}
# A summary speaks for all reviewers, not as one of them.
_FIRST_PERSON = {"i", "me", "my", "myself", "i'm", "i've", "i'd", "i'll"}


class WordClasses:
    """Masks over a vocabulary's ids."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.lexicon = lexicon = Lexicon(vocabulary.words)
        ids = np.arange(len(vocabulary))
        self.stems = lexicon.stem_of_word[lexicon.word_of_form]
        self.placeholder = np.isin(ids, vocabulary.placeholders)
        self.content = lexicon.is_content[lexicon.word_of_form] | self.placeholder
        self.number = lexicon.test(is_number)[lexicon.word_of_form] & ~self.placeholder
        self.free = lexicon.mark((STOP_WORDS - _FIRST_PERSON) | _PUNCTUATION)[lexicon.word_of_form]
        self.free[[END, TITLE]] = True
        self.once = self.content | np.isin(ids, [TITLE, vocabulary.ids.get(".", TITLE)])


class Support:
    """Arrays of clusters by ids.

    `shares`: the share of units that use a word of the same stem. `present`: the very word occurs.
    `allowed`: a function word, a word of a stem that occurs, or a name or number that itself occurs.
    """

    def __init__(self, encoding: Encoding, classes: WordClasses) -> None:
        corpus, units = encoding.corpus, encoding.corpus.units
        numbers = units.lexicon.stem_numbers
        stems = np.array([numbers.get(stem, -1) for stem in classes.lexicon.stems])[classes.stems]
        self.shares = corpus.shares[:, stems.clip(0)].toarray() * (classes.content & (stems >= 0))

        tokens = np.flatnonzero(encoding.unit_ids >= FIRST_WORD)
        clusters, ids = units.cluster[units.sentence[tokens]], encoding.unit_ids[tokens]
        self.shares[clusters, ids] = look_up(corpus.shares, clusters, units.stems[tokens]) * classes.content[ids]
        self.present = np.zeros(self.shares.shape, dtype=bool)
        self.present[clusters, ids] = True
        self.named = np.zeros_like(self.present)
        self.named[clusters, ids] = True
        plain = ~encoding.names[tokens]
        self.named[clusters[plain], ids[plain]] = False
        self.allowed = classes.free | (self.shares > 0) & (self.present | ~classes.number)

        # A name cut from the title would be taken for a second subject.
        in_title = [[numbers[stem] for stem in content_stems(title) if stem in numbers] for title in corpus.titles]
        pairs = [cluster * len(numbers) + stem for cluster, found in enumerate(in_title) for stem in found]
        echoes = ~plain & np.isin(clusters.astype(np.int64) * len(numbers) + units.stems[tokens], pairs)
        self.allowed[clusters[echoes], ids[echoes]] &= ~classes.placeholder[ids[echoes]]
