"""Every metric by name, over one set of clusters."""

import functools
import math
from collections.abc import Callable, Sequence
from itertools import chain
from statistics import fmean

from opinsum.corpus import Cluster
from opinsum.evaluation.ngrams import bleu_scores, meteor_scores
from opinsum.evaluation.rouge import ROUGES, rouge_tokens
from opinsum.evaluation.statistics import Scores
from opinsum.evaluation.verdict import VerdictClassifier
from opinsum.evaluation.words import content_stems, stem, words

COPIED_SHARE = 0.7


class Scorer:
    """Scores one summary a cluster. What the clusters alone decide is computed once, and only if a metric asks."""

    def __init__(self, clusters: Sequence[Cluster]) -> None:
        self._clusters = clusters
        self._references = [cluster.references for cluster in clusters]
        self._rouge_tokens = functools.cache(rouge_tokens)

    @functools.cached_property
    def _titles(self) -> list[set[str]]:
        return [set(map(stem, words(cluster.title))) for cluster in self._clusters]

    @functools.cached_property
    def _inputs(self) -> list[str]:
        """Each cluster's words, a unit a line, with a space on both sides of every word."""
        return ["\n".join(_spaced(words(unit)) for unit in cluster.units) for cluster in self._clusters]

    @functools.cached_property
    def _input_stems(self) -> list[set[str]]:
        return [content_stems(text.split()) for text in self._inputs]

    @functools.cached_property
    def _classifier(self) -> VerdictClassifier:
        return VerdictClassifier()

    def content(self, summaries: Sequence[str]) -> Scores:
        """F1 of content stems, the title's left out, averaged over the references."""
        return Scores.averaged(
            fmean(_f1(_content(summary, title), _content(reference, title)) for reference in references)
            for summary, references, title in zip(summaries, self._references, self._titles, strict=True)
        )

    def verdict(self, summaries: Sequence[str]) -> Scores:
        """The share of references that the sentiment classifier labels as it does the summary."""
        positive = self._classifier.positive(chain(summaries, *self._references))
        return Scores.averaged(
            fmean(positive[summary] == positive[reference] for reference in references)
            for summary, references in zip(summaries, self._references, strict=True)
        )

    def supported(self, summaries: Sequence[str]) -> Scores:
        """The share of the summary's content stems that occur in the units."""
        said = map(_content, summaries, self._titles)
        return Scores.averaged(
            len(stems & known) / max(1, len(stems)) for stems, known in zip(said, self._input_stems, strict=True)
        )

    def copied(self, summaries: Sequence[str]) -> Scores:
        """Whether one unit holds most of the summary as a single run."""
        return Scores.averaged(map(_is_copy, summaries, self._inputs))

    def rouge(self, summaries: Sequence[str], *, name: str, part: str) -> Scores:
        tokens = self._rouge_tokens
        return Scores.averaged(
            getattr(ROUGES[name](tokens(summary), [tokens(reference) for reference in references]), part)
            for summary, references in zip(summaries, self._references, strict=True)
        )

    def bleu(self, summaries: Sequence[str], *, order: int) -> Scores:
        return bleu_scores(summaries, self._references, order)

    def meteor(self, summaries: Sequence[str]) -> Scores:
        return meteor_scores(summaries, self._references)

    def length(self, summaries: Sequence[str]) -> Scores:
        return Scores.averaged((len(words(summary)) for summary in summaries), scale=1)


def _content(text: str, title: set[str]) -> set[str]:
    return content_stems(words(text)) - title


def _f1(said: set[str], wanted: set[str]) -> float:
    return 2 * len(said & wanted) / max(1, len(said) + len(wanted))


def _spaced(run: list[str]) -> str:
    return " ".join(["", *run, ""])


def _is_copy(summary: str, spaced_units: str) -> bool:
    said = words(summary)
    size = math.ceil(COPIED_SHARE * len(said))
    return any(_spaced(said[start : start + size]) in spaced_units for start in range(len(said) - size + 1))


METRICS: dict[str, Callable[[Scorer, Sequence[str]], Scores]] = {
    "content": Scorer.content,
    "verdict": Scorer.verdict,
    "supported": Scorer.supported,
    "copied": Scorer.copied,
    **{name: functools.partial(Scorer.rouge, name=name, part="f") for name in ROUGES},
    **{f"{name}-recall": functools.partial(Scorer.rouge, name=name, part="recall") for name in ROUGES},
    "bleu-4": functools.partial(Scorer.bleu, order=4),
    "bleu-1": functools.partial(Scorer.bleu, order=1),
    "meteor-nltk": Scorer.meteor,
    "length": Scorer.length,
}
