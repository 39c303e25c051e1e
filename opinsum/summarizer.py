"""Reviews in, summary out: read, count, write and check."""

import os
from collections.abc import Iterable, Iterator
from copy import copy, deepcopy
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
from opinsum.writing.from_points.network import PointNetwork, bundled_network
from opinsum.writing.from_points.writer import PointWriter
from opinsum.writing.protocol import Writer, write_with


class Summarizer:
    """An abstractive model with its preprocessor and settings, beside the bundled reader and point writer.

    A `point_writer` of its own names the points of reviews in the bundled one's place.
    It keeps no state between calls, so threads may share it.
    """

    def __init__(
        self, model: Seq2Seq, preprocessor: Preprocessor, settings: Settings, point_writer: PointNetwork | None = None
    ) -> None:
        self.model, self.preprocessor, self.settings, self.point_writer = model, preprocessor, settings, point_writer

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None, device: str | torch.device = "auto") -> "Summarizer":
        """The model in a folder, or the bundled one, which on a CPU searches in int8."""
        device = resolve_device(device)
        model, preprocessor, settings, point_writer = read_model(BUNDLED if path is None else Path(path))
        model = quantize(model) if path is None and device.type == "cpu" else model.to(device)
        return cls(model, preprocessor, settings, point_writer and ready_on(device, point_writer))

    def save(self, path: str | os.PathLike[str], half: bool = False) -> None:
        """Write the model into a folder, replacing the one there whole or not at all. `half` stores float16."""
        write_model(Path(path), self.model, self.preprocessor, self.settings, self.point_writer, half)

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
            subjects = self._named(list(read_and_count(reader, batch)), from_points)
            for subject, written in zip(subjects, write_with(writers, subjects), strict=True):
                points = [finding.point for finding in subject.findings]
                counts = subject.opinions, points, subject.rated, subject.unreadable
                yield Summary(written.text, written.method, written.evidence, *counts)

    def draft(self, corpus: TokenizedCorpus) -> list[str]:
        """What the model would write for each cluster if nothing were checked: for judging it during training."""
        return self._abstractive(bundled_reader()).draft(corpus)

    def _named(self, subjects: list[Consensus], bundled: PointWriter) -> list[Consensus]:
        if self.point_writer is None:
            return bundled.name_points(subjects)
        argued = iter(bundled.name_points([subject for subject in subjects if subject.is_argued]))
        reviewed = iter(PointWriter(self.point_writer).name_points([s for s in subjects if not s.is_argued]))
        return [next(argued if subject.is_argued else reviewed) for subject in subjects]

    def _abstractive(self, reader: Reader) -> AbstractiveWriter:
        return AbstractiveWriter(self.model, self.preprocessor, self.settings, reader)


def ready_on(device: torch.device, network: PointNetwork) -> PointNetwork:
    """A copy that runs as the bundled point writer does: in int8 on a CPU."""
    ready = copy(network)
    ready.reader = bundled_reader(device)
    ready.model = (
        quantize(deepcopy(network.model).cpu()) if device.type == "cpu" else deepcopy(network.model).to(device)
    )
    return ready


def read_and_count(reader: Reader, batch: list[Cluster]) -> Iterator[Consensus]:
    """Every subject's first chunk, which is its sample, is read in one go. The others are read and let go in turn."""
    parts = [chunks(distinct_reviews(cluster.units)) for cluster in batch]
    samples = read_subjects(reader, [next(own) for own in parts])
    for cluster, sample, rest in zip(batch, samples, parts, strict=True):
        yield count(reader, cluster, sample, (next(read_subjects(reader, [chunk])) for chunk in rest))
