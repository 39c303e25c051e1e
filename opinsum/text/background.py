"""How common each stem was in a model's training data."""

from collections.abc import Sequence
from functools import cached_property
from itertools import islice, repeat

import numpy as np

from opinsum.text.arrays import rows_of
from opinsum.text.sentences import Lexicon
from opinsum.text.tokenized import TokenizedCorpus
from opinsum.text.words import stem

_MOST_STEMS = 20_000
_RAREST = 1e-5
_MARKS = 100
_DOUBT = 2  # in a small cluster a marking word or two may be chance

# Reviews of anything use these, so they say nothing of a cluster's subject.
_EVERYDAY = """like make made time feel good work way best better little look come end see love great year go thing take
    fun new first second two long bad real big old give keep find try want need know think turn use say put hard easy
    lot bit right enjoy interesting perfect excellent nice fine solid strong worth far full high kind sure point part
    life people day hour minute family kid beautiful power manage offer deliver set fail lack problem sound play
    actually especially simply pretty small light experience surprise disappoint amazing wonderful terrible watch"""


class Background:
    """`rates` is the share of units that used each of `stems`."""

    def __init__(self, stems: Sequence[str], rates: np.ndarray) -> None:
        self.stems, self.rates = list(stems), rates
        self._columns = {name: column for column, name in enumerate(self.stems)}

    @classmethod
    def of(cls, corpus: TokenizedCorpus) -> "Background":
        """Only stems that several clusters use are kept: the others say nothing about the next cluster."""
        counts = corpus.counts
        spread = np.bincount(counts.indices, minlength=counts.shape[1])
        kept = np.argsort(-spread, kind="stable")[: min(_MOST_STEMS, np.count_nonzero(spread >= min(2, len(corpus))))]
        rates = np.bincount(counts.indices, counts.data, counts.shape[1])[kept] / len(corpus.units)
        return cls([corpus.units.lexicon.stems[number] for number in kept], rates.astype(np.float32))

    def columns(self, lexicon: Lexicon) -> np.ndarray:
        """The position in `stems` of each of the lexicon's stems, or -1."""
        return np.fromiter(map(self._columns.get, lexicon.stems, repeat(-1)), int, len(lexicon.stems))

    def rates_of(self, lexicon: Lexicon) -> np.ndarray:
        return np.append(self.rates, np.float32(0))[self.columns(lexicon)] + _RAREST

    def familiarity(self, corpus: TokenizedCorpus) -> np.ndarray:
        """How much each cluster uses the words that mark the training data's subject: about 1 for more of the same."""
        marks = self._marks
        counts, columns = corpus.counts, self.columns(corpus.units.lexicon)[corpus.counts.indices]
        marked = np.isin(columns, marks)
        clusters, words = rows_of(counts)[marked], counts.sum(1) / max(self.rates.sum(), _RAREST)
        # One word used over and over, such as "sound" for headphones, does not make a cluster familiar.
        found = np.minimum(counts.data[marked], 1 + 2 * words[clusters] * self.rates[columns[marked]])
        return np.bincount(clusters, found, len(corpus)) / (words * self.rates[marks].sum() + _DOUBT)

    @cached_property
    def _marks(self) -> np.ndarray:
        everyday = {stem(word) for word in _EVERYDAY.split()}
        ranked = np.argsort(-self.rates, kind="stable")
        return np.fromiter(islice((column for column in ranked if self.stems[column] not in everyday), _MARKS), int)
