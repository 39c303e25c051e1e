"""What the baselines share: clusters in, one summary each out."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.summary import Summary
from opinsum.text import TokenizedCorpus, clean

BATCH_SIZE = 64  # clusters tokenised together


class Baseline(ABC):
    """Picks the sentence with the highest score. Ties go to the first in alphabetical order, to nine decimals."""

    def summarize(self, units: Iterable[str], title: str | None = None) -> Summary:
        units = [units] if isinstance(units, str) else list(units)
        return next(self.summarize_all([Cluster(units, title=title or "")]))

    def summarize_all(self, clusters: Iterable[Cluster]) -> Iterator[Summary]:
        """One summary for each cluster, in order."""
        clusters = iter(clusters)
        while batch := list(islice(clusters, BATCH_SIZE)):
            corpus = TokenizedCorpus.from_clusters(batch)
            scores = self.score(corpus)
            for index, cluster in enumerate(batch):
                yield self._summary(corpus, index, scores) if corpus.sizes[index] else _wordless_summary(cluster)

    @abstractmethod
    def score(self, corpus: TokenizedCorpus) -> np.ndarray:
        """How well each sentence would stand for its cluster."""

    def _summary(self, corpus: TokenizedCorpus, cluster: int, scores: np.ndarray) -> Summary:
        span = corpus.span(cluster)
        best = corpus.units.text[span][scores[span].round(9).argmax()]
        return Summary(clean(best), "extractive", [best])


def _wordless_summary(cluster: Cluster) -> Summary:
    text = min((unit for unit in cluster.units if unit.strip()), default=None)
    if text is None:
        raise OpinsumError("there is no text to summarise")
    return Summary(" ".join(text.split()), "extractive", [text])
