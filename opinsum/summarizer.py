"""Reviews in, summary out: read, count, write and check."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import torch

from opinsum.batching import batches, chunks
from opinsum.corpus import Cluster
from opinsum.corpus.cluster import as_kind
from opinsum.devices import resolve_device
from opinsum.fused import quantize
from opinsum.model.seq2seq import Seq2Seq
from opinsum.points import Consensus, count
from opinsum.reading import Reader, bundled_reader, read_subjects
from opinsum.summary import Summary
from opinsum.text import TokenizedCorpus
from opinsum.text.reviews import distinct_reviews
from opinsum.writing.abstractive import Preprocessor, Settings
from opinsum.writing.abstractive.folder import BUNDLED, read_model, write_model
from opinsum.writing.abstractive.writer import AbstractiveWriter
from opinsum.writing.composed import ComposedWriter
from opinsum.writing.extractive import ExtractiveWriter
from opinsum.writing.from_points.network import bundled_network
from opinsum.writing.from_points.writer import PointWriter
from opinsum.writing.protocol import Writer, write_with


class Summarizer:
    """A trained model with its preprocessor and settings, beside the bundled reader and the writer for any subject.

    It keeps no state between calls, so threads may share it.
    """

    def __init__(self, model: Seq2Seq, preprocessor: Preprocessor, settings: Settings) -> None:
        self.model, self.preprocessor, self.settings = model, preprocessor, settings

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None, device: str | torch.device = "auto") -> "Summarizer":
        """The model in a folder, or the bundled one, which on a CPU searches in int8."""
        device = resolve_device(device)
        model, preprocessor, settings = read_model(BUNDLED if path is None else Path(path))
        return cls(
            quantize(model) if path is None and device.type == "cpu" else model.to(device), preprocessor, settings
        )

    def save(self, path: str | os.PathLike[str], half: bool = False) -> None:
        """Write the model into a folder, replacing the one there whole or not at all. `half` stores float16."""
        write_model(Path(path), self.model, self.preprocessor, self.settings, half)

    def summarize(
        self,
        units: Iterable[str],
        title: str | None = None,
        ratings: Iterable[float | None] | None = None,
        kind: str = "reviews",
    ) -> Summary:
        """The summary of one subject. `ratings` are stars from 0 to 5, or None where there is none."""
        units = [units] if isinstance(units, str) else list(units)
        ratings = None if ratings is None else list(ratings)
        return next(self.summarize_all([Cluster(units, title=title or "", ratings=ratings, kind=as_kind(kind))]))

    def summarize_all(self, clusters: Iterable[Cluster]) -> Iterator[Summary]:
        """A summary for each cluster, in order. Clusters are taken a batch at a time, so memory stays level."""
        device = self.model.output_bias.device
        reader, from_points = bundled_reader(device), PointWriter(bundled_network(device))
        writers: list[Writer] = [self._abstractive(reader), from_points, ComposedWriter(), ExtractiveWriter()]
        for batch in batches(clusters):
            subjects = from_points.name_points(list(read_and_count(reader, batch)))
            for subject, written in zip(subjects, write_with(writers, subjects), strict=True):
                points = [finding.point for finding in subject.findings]
                counts = subject.opinions, points, subject.rated, subject.unreadable
                yield Summary(written.text, written.method, written.evidence, *counts)

    def draft(self, corpus: TokenizedCorpus) -> list[str]:
        """What the model would write for each cluster if nothing were checked: for judging it during training."""
        return self._abstractive(bundled_reader()).draft(corpus)

    def _abstractive(self, reader: Reader) -> AbstractiveWriter:
        return AbstractiveWriter(self.model, self.preprocessor, self.settings, reader)


def read_and_count(reader: Reader, batch: list[Cluster]) -> Iterator[Consensus]:
    """Every subject's first chunk, which is its sample, is read in one go. The others are read and let go in turn."""
    parts = [chunks(distinct_reviews(cluster.units)) for cluster in batch]
    samples = read_subjects(reader, [next(own) for own in parts])
    for cluster, sample, rest in zip(batch, samples, parts, strict=True):
        yield count(reader, cluster, sample, (next(read_subjects(reader, [chunk])) for chunk in rest))
