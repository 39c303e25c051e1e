"""Trains, summarises and scores on one corpus. Every result is kept in a folder, and none is made twice."""

import json
import logging
import random
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from opinsum.baselines import load_baseline
from opinsum.corpus import Cluster
from opinsum.evaluation import METRICS, read_outputs
from opinsum.evaluation.metrics import Scorer
from opinsum.evaluation.statistics import Scores
from opinsum.experiments.datasets import Dataset
from opinsum.experiments.generators import BEST, Generator
from opinsum.experiments.grammar import well_formed
from opinsum.experiments.measure import Measure
from opinsum.experiments.sizes import Size
from opinsum.experiments.storage import load_or_compute, write_records
from opinsum.experiments.swapped_input import READING_METRIC, Reading, draft_from_others
from opinsum.linguistics import Annotator, Knowledge
from opinsum.summarizer import Summarizer
from opinsum.text import TokenizedCorpus
from opinsum.training.cache import digest
from opinsum.training.fit import train
from opinsum.training.history import Check, best_of
from opinsum.training.recipe import Recipe, make_recipe
from opinsum.training.workspace import LOG

log = logging.getLogger(__name__)

WELL_FORMED = "well-formed"
# The fields of a generator's file of summaries. Only BEST has LIKELIEST: its summaries without re-ranking.
SUMMARY, SWAPPED, LIKELIEST = "summary", "swapped", "likeliest"

Results = Callable[[str], Measure]  # a system's figure, from a metric's name


@dataclass(frozen=True)
class Setup:
    """`resources` are `opinsum.train`'s keywords spacy, inquirer, mpqa and wordnet."""

    size: Size
    vectors: Path
    resources: Mapping[str, Any]
    cache: Path
    device: str
    progress: Callable[..., None]

    @cached_property
    def knowledge(self) -> Knowledge:
        return Knowledge.read(**self.resources, cache=self.cache, in_ranker=True, in_output=True)

    @cached_property
    def recipe(self) -> Recipe:
        """What all generators share."""
        return make_recipe("paper", self.size.settings)

    def tokenize(self, clusters: Sequence[Cluster]) -> TokenizedCorpus:
        return TokenizedCorpus.from_clusters(clusters, **self.recipe.layout)


class Lab:
    """`readings` has, for each generator that an experiment has asked for, whether it reads its input."""

    def __init__(self, dataset: Dataset, setup: Setup, folder: Path) -> None:
        self.dataset, self.setup, self.folder = dataset, setup, folder
        self.readings: dict[Generator, Reading] = {}
        self._seeds, self._scorer = range(setup.size.seeds), Scorer(dataset.test)
        for name in ("summaries", "logs", "scores"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        write_records(folder / "test.jsonl", map(vars, dataset.test))

    @cached_property
    def test_corpus(self) -> TokenizedCorpus:
        return self.setup.tokenize(self.dataset.test)

    def score(self, *runs: Sequence[str]) -> Results:
        """Each run has a summary for each test cluster."""
        return cache(lambda metric: Measure.over_seeds(self._measure(metric, texts) for texts in runs))

    def baseline(self, name: str) -> Results:
        path = self.folder / "summaries" / f"{name}.jsonl"
        if not path.exists():
            log.info("%s: running %s", self.dataset.name, name)
            # Opinosis needs phrases that are repeated, which a sample of a cluster seldom has.
            clusters = self.dataset.whole_test if name == "opinosis" else self.dataset.test
            summaries = load_baseline(name, self.dataset.train, self.setup.resources["spacy"]).summarize_all(clusters)
            self._write_summaries(path, {SUMMARY: [summary.text for summary in summaries]})
        return self.score(read_outputs(path, self.dataset.test))

    def generator(self, generator: Generator, field: str = SUMMARY) -> Results:
        """Every figure is withheld if the generator does not read its input, and so is all that is derived from it."""
        if self._reads(generator):
            return self._results(generator, field)
        return lambda _: self.readings[generator].own.withheld()

    def best_epoch(self, generator: Generator) -> Measure:
        """When the generator did best on the development clusters."""
        reads, epochs = self._reads(generator), []
        for seed in self._seeds:
            lines = (self.folder / "logs" / generator.file(seed)).read_bytes().splitlines()
            best = best_of([Check(**json.loads(line)) for line in lines])
            epochs.append(Measure.of(Scores.averaged([best.epoch], scale=1)))
        measure = Measure.over_seeds(epochs)
        return measure if reads else measure.withheld()

    def _reads(self, generator: Generator) -> bool:
        if generator not in self.readings:
            own, swapped = (self._results(generator, field)(READING_METRIC) for field in (SUMMARY, SWAPPED))
            self.readings[generator] = Reading(own, swapped)
        return self.readings[generator].passed

    def _results(self, generator: Generator, field: str) -> Results:
        return self.score(*(read_outputs(self._run(generator, seed), self.dataset.test, field) for seed in self._seeds))

    def _run(self, generator: Generator, seed: int) -> Path:
        """The file of its summaries. The model itself is deleted once they are written."""
        path = self.folder / "summaries" / generator.file(seed)
        if not path.exists():
            log.info("%s: training %s", self.dataset.name, path.stem)
            workspace = self.folder / "training" / path.stem
            summarizer = self._train(generator, seed, workspace)
            texts = {
                SUMMARY: summarizer.draft(self.test_corpus),
                SWAPPED: draft_from_others(summarizer.draft, self.dataset.test, self.test_corpus),
            }
            if generator == BEST:
                summarizer.settings = replace(summarizer.settings, rerank="none")
                texts[LIKELIEST] = summarizer.draft(self.test_corpus)
            (workspace / LOG).replace(self.folder / "logs" / path.name)
            self._write_summaries(path, texts)
            shutil.rmtree(workspace)
        return path

    def _train(self, generator: Generator, seed: int, workspace: Path) -> Summarizer:
        setup, clusters = self.setup, self.dataset.train
        if generator.percent < 100:
            shuffled = random.Random(seed).sample(clusters, len(clusters))
            clusters = shuffled[: max(1, len(clusters) * generator.percent // 100)]
        # Training refuses a resource that it would not use.
        settings = setup.size.settings | generator.settings
        if generator.output_layer != "softmax":
            settings |= setup.resources
        elif generator.features or setup.recipe.linguistic_ranker:
            settings |= {**setup.resources, "wordnet": None}
        return train(
            clusters,
            self.dataset.dev,
            "paper",
            output=workspace,
            overwrite=True,
            vectors=setup.vectors if generator.pretrained else None,
            cache=setup.cache,
            seed=seed,
            device=setup.device,
            progress=setup.progress,
            **settings,
        )

    def _write_summaries(self, path: Path, fields: Mapping[str, Sequence[str]]) -> None:
        records = (
            {"id": cluster.id} | {name: texts[index] for name, texts in fields.items()}
            for index, cluster in enumerate(self.dataset.test)
        )
        write_records(path, records)

    def _measure(self, metric: str, texts: Sequence[str]) -> Measure:
        path = self.folder / "scores" / f"{metric}-{digest(texts)}.json"
        figures, items = load_or_compute(path, partial(self._compute, metric, texts))
        return Measure(np.array(figures), np.array(items))

    def _compute(self, metric: str, texts: Sequence[str]) -> list[Any]:
        self.setup.progress(description=f"Scoring {metric}")
        if metric == WELL_FORMED:
            parser = Annotator(self.setup.resources["spacy"]).pipeline
            measure = Measure.of(Scores.averaged(well_formed(parser, texts, self.test_corpus.titles)))
        else:
            measure = Measure.of(METRICS[metric](self._scorer, texts))
        return [measure.figures.tolist(), measure.items.tolist()]
