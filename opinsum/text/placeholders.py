"""The per-cluster placeholders that stand for names and rare words.

A model sees "this cluster's most mentioned performer", never "Meryl Streep". So it can copy a name or a word that it
has never met, and cannot carry one from a training cluster into a summary. The kinds keep it from crediting a maker
with a performance, or using an adjective as a noun. The model's `SubjectRules` tell makers and performers.
"""

import numpy as np
from scipy.sparse import csr_array

from opinsum.text.arrays import count_pairs, offsets, rank_in_group, rows_of, with_values
from opinsum.text.sentences import Sentences
from opinsum.text.subject_rules import Cues, SubjectRules
from opinsum.text.tokenized import TokenizedCorpus

# Each kind with its number of placeholders. A word is of the first kind that fits it.
KINDS = {
    "maker": 6,
    "performer": 12,
    "full name": 16,
    "name modifier": 12,
    "name": 16,
    "rare modifier": 20,
    "rare word": 30,
}
PLACEHOLDERS = [f"<{kind} {rank}>" for kind, count in KINDS.items() for rank in range(count)]
FULL_NAME_SHARE = 0.15  # of its mentions, for a name to be written in full


def assign_placeholders(
    corpus: TokenizedCorpus, mentions: np.ndarray, names: np.ndarray, leading: np.ndarray, rules: SubjectRules
) -> csr_array:
    """Clusters by words: one more than the position in PLACEHOLDERS, or 0 for a word that gets none.

    The masks are over the units' tokens: the mentions of names and rare words, names, and their `leading_parts`.
    """
    units = corpus.units
    tokens = np.flatnonzero(~leading)  # so that a name of several words is one step wide
    places = np.flatnonzero(mentions[tokens])
    mentioned = tokens[places]
    where = (units.cluster[units.sentence[mentioned]], units.words[mentioned], (len(corpus), len(units.lexicon.words)))
    counts = count_pairs(*where)

    def share(per_mention: np.ndarray) -> np.ndarray:
        return count_pairs(*where, per_mention).data / counts.data

    around = _Surroundings(units, tokens, places)
    named = share(names[mentioned]) > 0.5
    full = share(leading[mentioned - 1]) * named
    first_words = units.words[np.append(0, tokens + 1)[places]]
    person = (full >= FULL_NAME_SHARE / 3) & (share(units.lexicon.mark({"the"})[first_words]) < 0.5)
    place_or_part = around.has(units.lexicon.mark(rules.not_performer.split()), -1)
    maker = share(around.cues(rules.maker)) * person
    performer = share(around.cues(rules.performer) & ~place_or_part) * person
    performer *= performer > share(place_or_part) / 2
    modifier = share(around.has(units.lexicon.is_content, 1)) > 0.5
    fits = [maker > performer, performer > 0, full >= FULL_NAME_SHARE, named & modifier, named, modifier]
    kind = np.select(fits, list(range(len(fits))), len(fits))

    group = rows_of(counts) * len(KINDS) + kind
    chief = share(around.cues(rules.chief_maker)) * counts.data * (kind == 0)  # another maker may be mentioned more
    order = np.lexsort((-counts.data, -chief.round(), group))
    rank = np.empty_like(order)
    rank[order] = rank_in_group(group[order])
    sizes = np.array(list(KINDS.values()))
    return with_values(counts, np.where(rank < sizes[kind], offsets(sizes)[kind] + rank + 1, 0))


class _Surroundings:
    """The words near some `places` in a sequence of `tokens`."""

    def __init__(self, units: Sentences, tokens: np.ndarray, places: np.ndarray) -> None:
        self.units, self.tokens, self.places = units, tokens, places

    def has(self, wanted: np.ndarray, *steps: int) -> np.ndarray:
        """Whether a wanted word lies one of these many steps away, in the same sentence."""
        units, found = self.units, np.zeros(len(self.places), dtype=bool)
        for step in steps:
            places = (self.places + step).clip(0, len(self.tokens) - 1)
            near, here = self.tokens[places], self.tokens[self.places]
            found |= (
                wanted[units.words[near]]
                & (places == self.places + step)
                & (units.sentence[near] == units.sentence[here])
            )
        return found

    def cues(self, role: Cues) -> np.ndarray:
        preceding, following, owned, owning = (
            self.units.lexicon.mark(words.split()) for words in (role.before, role.after, role.possessed, "'s '")
        )
        return self.has(preceding, -1, -2, -3) | self.has(following, 1) | self.has(owning, 1) & self.has(owned, 2, 3)
