"""Reviews in, one supported sentence out."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import torch

from opinsum.corpus import Cluster
from opinsum.devices import resolve_device
from opinsum.errors import OpinsumError
from opinsum.model.seq2seq import Seq2Seq
from opinsum.summary import Summary
from opinsum.text import TokenizedCorpus, clean
from opinsum.writing.abstractive.candidates import Candidates
from opinsum.writing.abstractive.evidence import quote, representative, supporting
from opinsum.writing.abstractive.folder import BUNDLED, read_model, write_model
from opinsum.writing.abstractive.preprocessor import Examples, Preprocessor, controls
from opinsum.writing.abstractive.search import search
from opinsum.writing.abstractive.settings import Settings
from opinsum.writing.abstractive.support import Support, WordClasses
from opinsum.writing.abstractive.verdict import Verdict, judge, lean_of

_BATCH_CLUSTERS, _BATCH_CHARACTERS = 128, 4_000_000
_SEARCHES = 3  # for one cluster, at most


class Summarizer:
    """A trained model with its preprocessor and settings. It keeps no state between calls, so threads may share it."""

    def __init__(self, model: Seq2Seq, preprocessor: Preprocessor, settings: Settings) -> None:
        self.model, self.preprocessor, self.settings = model, preprocessor, settings

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None, device: str | torch.device = "auto") -> "Summarizer":
        """The model in a folder, or the bundled movie model."""
        device = resolve_device(device)
        model, preprocessor, settings = read_model(BUNDLED if path is None else Path(path))
        return cls(model.to(device), preprocessor, settings)

    def save(self, path: str | os.PathLike[str], half: bool = False) -> None:
        """Write the model into a folder, replacing the one there whole or not at all. `half` stores float16."""
        write_model(Path(path), self.model, self.preprocessor, self.settings, half)

    def summarize(
        self, units: Iterable[str], title: str | None = None, ratings: Iterable[float | None] | None = None
    ) -> Summary:
        """One sentence for the reviews of one subject. `ratings` are stars from 0 to 5, or None where there is none."""
        units = [units] if isinstance(units, str) else list(units)
        cluster = Cluster(units, title=title or "", ratings=None if ratings is None else list(ratings))
        return next(self.summarize_all([cluster]))

    def summarize_all(self, clusters: Iterable[Cluster]) -> Iterator[Summary]:
        """A summary for each cluster, in order. Clusters are taken a batch at a time, so memory stays level."""
        for batch in _batches(clusters):
            corpus = self.settings.tokenize(Cluster(cluster.units, title=cluster.title) for cluster in batch)
            verdicts = [judge(cluster, corpus, index) for index, cluster in enumerate(batch)]
            written = self._write(corpus, verdicts)
            for index, (cluster, verdict) in enumerate(zip(batch, verdicts, strict=True)):
                if index in written:
                    units = supporting(corpus, index, verdict, written[index])
                    yield Summary(written[index], "abstractive", quote(cluster, corpus, units), verdict.opinions)
                else:
                    yield _extract(cluster, corpus, index, verdict)

    def draft(self, corpus: TokenizedCorpus) -> list[str]:
        """What the model would write for each cluster if nothing were checked: for judging it during training."""
        leans, texts = lean_of(corpus.mood), [""] * len(corpus)
        if clusters := np.flatnonzero(corpus.sizes).tolist():
            examples = self.preprocessor.examples(corpus)
            support = Support(examples.encoding, self._classes)
            support.allowed = support.present | ~self._classes.placeholder
            for candidates in self._candidates(examples, support, clusters, leans):
                texts[candidates.index] = candidates.text(self._ranking(candidates, leans[candidates.index])[0])
        return texts

    def _write(self, corpus: TokenizedCorpus, verdicts: Sequence[Verdict]) -> dict[int, str]:
        """The best sound hypothesis of each cluster that the model is fit to speak of, where there is one."""
        settings, leans = self.settings, np.array([verdict.lean for verdict in verdicts])
        familiar = self.preprocessor.background.familiarity(corpus) >= settings.least_familiarity
        pending = np.flatnonzero(familiar & (corpus.sizes >= settings.least_units)).tolist()
        if not pending:
            return {}
        examples = self.preprocessor.examples(corpus)
        support, written = Support(examples.encoding, self._classes), {}
        for _ in range(_SEARCHES):
            searched, pending = pending, []
            for candidates in self._candidates(examples, support, searched, leans):
                index, ranking = candidates.index, self._ranking(candidates, leans[candidates.index])
                best = next((number for number in ranking if self._passes(candidates, number, verdicts[index])), None)
                if best is not None:
                    written[index] = candidates.text(best)
                elif misused := candidates.misused(ranking[0], settings.one_sentence):
                    support.allowed[index, misused] = False  # a beam's hypotheses are so alike that they share a fault
                    pending.append(index)
            if not pending:
                break
        return written

    def _passes(self, candidates: Candidates, number: int, verdict: Verdict) -> bool:
        settings = self.settings
        return (
            candidates.log_probabilities[number] >= settings.least_log_probability
            and candidates.new_phrases[number] <= settings.most_new_phrases
            and candidates.is_sound(number, verdict, settings.one_sentence)
        )

    def _candidates(
        self, examples: Examples, support: Support, clusters: list[int], leans: np.ndarray
    ) -> Iterator[Candidates]:
        settings = self.settings
        requests = controls(settings.edited, settings.sentiment * leans, settings.coverage, 1.0, settings.length)
        requests = requests[:, :0] if self.preprocessor.plain else requests
        bonus = np.where(support.allowed, support.bonus(settings) * (settings.rerank == "consensus"), -np.inf)
        once = self._classes.once & settings.one_sentence
        for index, hypotheses, scores in search(
            self.model, settings, examples, np.array(clusters), requests, bonus, once
        ):
            yield Candidates(hypotheses, scores, index, support)

    def _ranking(self, candidates: Candidates, lean: float) -> np.ndarray:
        settings = self.settings
        if settings.rerank == "none":
            return np.arange(len(candidates.hypotheses))  # the search gives the likeliest first
        if settings.rerank == "cosine":
            merit = candidates.cosine(self._idf)
        else:
            merit = candidates.log_probabilities + settings.content_weight * candidates.consensus()
            merit += (
                settings.verdict_weight * lean * candidates.polarity - settings.leap_penalty * candidates.unseen_pairs()
            )
            merit += settings.title_bonus / 8 * candidates.has_title()
            merit -= settings.phrase_penalty * candidates.new_phrases
        return np.argsort(-merit, kind="stable")

    @cached_property
    def _classes(self) -> WordClasses:
        return WordClasses(self.preprocessor.vocabulary)

    @cached_property
    def _idf(self) -> np.ndarray:
        return -np.log(self.preprocessor.background.rates_of(self._classes.lexicon))[self._classes.stems]


def _extract(cluster: Cluster, corpus: TokenizedCorpus, index: int, verdict: Verdict) -> Summary:
    if not corpus.sizes[index]:  # nothing but punctuation, emoji or a site's notes
        text = min(unit for unit in cluster.units if unit.strip())
        return Summary(" ".join(text.split()), "extractive", [text], verdict.opinions)
    unit = representative(corpus, index, verdict)
    text = clean(corpus.units.text[unit])
    units = [unit, *supporting(corpus, index, verdict, text)]
    return Summary(text, "extractive", quote(cluster, corpus, units), verdict.opinions)


def _batches(clusters: Iterable[Cluster]) -> Iterator[list[Cluster]]:
    batch, characters = [], 0
    for cluster in clusters:
        _check(cluster)
        batch.append(cluster)
        characters += sum(map(len, cluster.units))
        if len(batch) == _BATCH_CLUSTERS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _check(cluster: Cluster) -> None:
    if not isinstance(cluster, Cluster):
        raise OpinsumError(f"expected a Cluster, not {type(cluster).__name__}; opinsum.read_clusters makes them")
    for text in (cluster.title, *cluster.units):
        if not isinstance(text, str):
            raise OpinsumError(f"reviews and titles must be text, not {type(text).__name__}")
    if not any(unit.strip() for unit in cluster.units):
        raise OpinsumError(f"there is no text to summarise{f' for {cluster.id!r}' if cluster.id else ''}")
