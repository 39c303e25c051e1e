"""How common each stem was in a model's training data."""

from collections.abc import Sequence

import numpy as np

from opinsum.text.corpus import Corpus
from opinsum.text.sentences import Lexicon

_MOST_STEMS = 20_000
_RAREST = 1e-5


class Background:
    """`rates` is the share of units that used each of `stems`."""

    def __init__(self, stems: Sequence[str], rates: np.ndarray) -> None:
        self.stems, self.rates = list(stems), rates
        self._columns = {stem: column for column, stem in enumerate(self.stems)}

    @classmethod
    def of(cls, corpus: Corpus) -> "Background":
        """Only stems that several clusters use are kept: the others say nothing about the next cluster."""
        counts = corpus.counts
        spread = np.bincount(counts.indices, minlength=counts.shape[1])
        kept = np.argsort(-spread, kind="stable")[: min(_MOST_STEMS, np.count_nonzero(spread >= min(2, len(corpus))))]
        rates = np.bincount(counts.indices, counts.data, counts.shape[1])[kept] / len(corpus.units)
        return cls([corpus.units.lexicon.stems[stem] for stem in kept], rates.astype(np.float32))

    def columns(self, lexicon: Lexicon) -> np.ndarray:
        """The position in `stems` of each of the lexicon's stems, or -1."""
        return np.array([self._columns.get(stem, -1) for stem in lexicon.stems])

    def rates_of(self, lexicon: Lexicon) -> np.ndarray:
        return np.append(self.rates, np.float32(0))[self.columns(lexicon)] + _RAREST

    def familiarity(self, corpus: Corpus) -> np.ndarray:
        """How much each cluster uses the training data's common words: about 1 for more of the same."""
        counts = corpus.counts
        usual = (self.rates**1.5).sum() / max(self.rates.sum(), _RAREST)
        return counts @ np.sqrt(self.rates_of(corpus.units.lexicon)) / np.maximum(usual * counts.sum(1), _RAREST)
