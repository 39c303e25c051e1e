"""Names, and the per-cluster placeholders that stand for names and rare words.

A model sees "this cluster's most mentioned full name", never "Meryl Streep". So it can copy a name or a word that it
has never met, and cannot carry one from a training cluster into a summary.
"""

import numpy as np
from scipy.sparse import csr_array

from opinsum.text.arrays import count_pairs, look_up, rank_in_group, rows_of, with_values
from opinsum.text.corpus import Corpus
from opinsum.text.sentences import Sentences

KINDS = ("full name", "name", "rare word")
PER_KIND = 32
FULL_NAME_SHARE = 0.15  # of its mentions, for a name to be written in full


def find_names(corpus: Corpus, known: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which tokens of the units, and of the references, are parts of names. `known` marks ordinary words."""
    units, lexicon = corpus.units, corpus.units.lexicon
    capitals = [_capitals(units), _capitals(corpus.references)]
    capital, telling = capitals[0]
    voters = (telling | ~capital) & (np.bincount(units.words, telling, len(lexicon.words)) > 0)[units.words]
    shape = (len(corpus), len(lexicon.words))
    votes = count_pairs(units.cluster[units.sentence[voters]], units.words[voters], shape, 2.0 * telling[voters] - 1)

    def names(sentences: Sentences, capital: np.ndarray, telling: np.ndarray) -> np.ndarray:
        # A capital that opens a sentence marks a name if the cluster capitalises the word elsewhere too.
        doubtful = np.flatnonzero(capital & ~telling)
        words = sentences.words[doubtful]
        usual = look_up(votes, sentences.cluster[sentences.sentence[doubtful]], words) > 0
        found = telling.copy()
        found[doubtful] = usual | (~known[words] & np.roll(telling, -1)[doubtful])
        return found

    return names(units, *capitals[0]), names(corpus.references, *capitals[1])


def _capitals(sentences: Sentences) -> tuple[np.ndarray, np.ndarray]:
    """Tokens with a capital, and those of them whose capital neither their place nor shouting explains."""
    lexicon = sentences.lexicon
    capital = lexicon.is_capital[sentences.forms] & ~sentences.among({"i", "i'm", "i've", "i'd", "i'll"})
    opening = np.roll(sentences.among({".", "!", "?", ":", "...", '"', "("}), 1)
    opening[sentences.starts[:-1]] = True
    shouted = sentences.count(capital) > 0.75 * sentences.count(lexicon.is_word[sentences.words])
    return capital, capital & ~opening & ~shouted[sentences.sentence]


def leading_parts(sentences: Sentences, names: np.ndarray) -> np.ndarray:
    """The tokens of each name but its last, which stands for the whole: "Meryl" in "Meryl Streep"."""
    leading = names & np.roll(names, -1)
    leading[sentences.starts[1:] - 1] = False
    return leading


def assign_placeholders(corpus: Corpus, mentions: np.ndarray, names: np.ndarray, leading: np.ndarray) -> csr_array:
    """Clusters by words: a number from 1 up for the most mentioned names and rare words of each kind."""
    units = corpus.units
    where = (units.cluster[units.sentence[mentions]], units.words[mentions], (len(corpus), len(units.lexicon.words)))
    counts = count_pairs(*where)
    named = count_pairs(*where, names[mentions]).data > 0
    full = count_pairs(*where, np.roll(leading, 1)[mentions]).data >= FULL_NAME_SHARE * counts.data
    kind = np.select([full, named], [0, 1], 2)
    group = rows_of(counts) * len(KINDS) + kind
    order = np.lexsort((-counts.data, group))
    rank = np.empty_like(order)
    rank[order] = rank_in_group(group[order])
    return with_values(counts, np.where(rank < PER_KIND, kind * PER_KIND + rank + 1, 0))
