"""The longest sentence."""

import numpy as np

from opinsum.baselines.base import Baseline
from opinsum.text import TokenizedCorpus


class Longest(Baseline):
    """Counts words, not punctuation."""

    def score(self, corpus: TokenizedCorpus) -> np.ndarray:
        return corpus.units.count(corpus.units.lexicon.is_word[corpus.units.words])
