"""The per-cluster placeholders that stand for names and rare words.

A model sees "this cluster's most mentioned performer", never "Meryl Streep". So it can copy a name or a word that it
has never met, and cannot carry one from a training cluster into a summary. The kinds keep it from crediting a director
with a performance, or using an adjective as a noun.
"""

import numpy as np
from scipy.sparse import csr_array

from opinsum.text.arrays import count_pairs, offsets, rank_in_group, rows_of, with_values
from opinsum.text.corpus import Corpus
from opinsum.text.sentences import Sentences
from opinsum.text.words import TITLE_MARK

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

# For each role: the words that precede such a name, that follow it, and that follow its possessive.
_DIRECTOR = (
    "director directors directed writer-director writer/director filmmaker filmmakers helmer auteur documentarian",
    "directs directed directing helms",
    "direction directorial",
)
_MAKER = (
    f"{_DIRECTOR[0]} writer co-writer screenwriter author novelist producer written",
    f"{_DIRECTOR[1]} crafts crafted wrote writes",
    f"{_DIRECTOR[2]} film films movie movies script screenplay novel book documentary adaptation latest debut feature "
    f"drama comedy thriller camera filmmaking vision {TITLE_MARK}",
)
DIRECTING = " ".join(_DIRECTOR).split()
_PERFORMER = (
    "performance performances actor actress actors star stars starring co-star co-stars leads cast turn turns played "
    "chemistry newcomer vehicle",
    "plays playing gives shines stars performance performances steals portrays as delivers",
    "performance performances portrayal turn acting role presence charisma charm character",
)
# "In New York" and "as Idi Amin" stand near a performance, but do not give it.
_PLACE_OR_PART = "the a an in as plays playing portrays portraying"


def assign_placeholders(corpus: Corpus, mentions: np.ndarray, names: np.ndarray, leading: np.ndarray) -> csr_array:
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
    place_or_part = around.has(units.lexicon.mark(_PLACE_OR_PART.split()), -1)
    maker = share(around.cues(*_MAKER)) * person
    performer = share(around.cues(*_PERFORMER) & ~place_or_part) * person
    performer *= performer > share(place_or_part) / 2
    modifier = share(around.has(units.lexicon.is_content, 1)) > 0.5
    fits = [maker > performer, performer > 0, full >= FULL_NAME_SHARE, named & modifier, named, modifier]
    kind = np.select(fits, list(range(len(fits))), len(fits))

    group = rows_of(counts) * len(KINDS) + kind
    directing = share(around.cues(*_DIRECTOR)) * counts.data * (kind == 0)  # a producer may be mentioned more
    order = np.lexsort((-counts.data, -directing.round(), group))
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

    def cues(self, before: str, after: str, possessed: str) -> np.ndarray:
        preceding, following, owned, owning = (
            self.units.lexicon.mark(words.split()) for words in (before, after, possessed, "'s '")
        )
        return self.has(preceding, -1, -2, -3) | self.has(following, 1) | self.has(owning, 1) & self.has(owned, 2, 3)
