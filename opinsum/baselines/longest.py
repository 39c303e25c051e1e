"""The longest sentence."""

import numpy as np

from opinsum.baselines.base import Baseline
from opinsum.text import Corpus


class Longest(Baseline):
    """Counts words, not punctuation."""

    def score(self, corpus: Corpus) -> np.ndarray:
        return corpus.units.count(corpus.units.lexicon.is_word[corpus.units.words])
