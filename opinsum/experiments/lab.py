"""Trains, summarises and scores on one corpus. Every result is kept in a folder, and none is made twice."""

import json
import logging
import random
import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from opinsum.atomic import atomic_path
from opinsum.baselines import load_baseline
from opinsum.errors import OpinsumError
from opinsum.evaluation import METRICS, read_outputs
from opinsum.evaluation.metrics import Scorer
from opinsum.evaluation.statistics import Scores
from opinsum.experiments.datasets import Dataset
from opinsum.experiments.grammar import well_formed
from opinsum.experiments.measure import Measure
from opinsum.experiments.sizes import Size
from opinsum.linguistics import Annotator, Knowledge
from opinsum.summarizer import Summarizer
from opinsum.text import TokenizedCorpus
from opinsum.training.cache import digest
from opinsum.training.fit import train
from opinsum.training.history import Check, best_of
from opinsum.training.recipe import make_recipe
from opinsum.training.workspace import LOG

log = logging.getLogger(__name__)

WELL_FORMED = "well-formed"

System = Callable[[str], Measure]  # from a metric's name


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


@dataclass(frozen=True)
class Model:
    """What the experiments vary. The defaults are the paper's plainest system, `words`."""

    pretrained: bool = False
    features: bool = False
    sampling: str = "importance"
    units: int = 5
    cell: str = "lstm"
    context_output: bool = False
    output_layer: str = "softmax"
    percent: int = 100  # of the training clusters

    def file(self, seed: int) -> str:
        changed = [field.name for field in fields(self) if getattr(self, field.name) != field.default]
        return ",".join([*(f"{name}={getattr(self, name)}" for name in changed), f"seed={seed}.jsonl"])

    @property
    def settings(self) -> dict[str, Any]:
        names = "sampling", "units", "cell", "context_output", "output_layer"
        return {name: getattr(self, name) for name in names} | {"linguistic_input": self.features}


BEST = Model(pretrained=True, features=True)


class Lab:
    def __init__(self, dataset: Dataset, setup: Setup, folder: Path) -> None:
        self.dataset, self.setup, self.folder = dataset, setup, folder
        self._seeds, self._scorer = range(setup.size.seeds), Scorer(dataset.test)
        for name in ("summaries", "logs", "scores"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        _write_records(folder / "test.jsonl", map(vars, dataset.test))

    @cached_property
    def test_corpus(self) -> TokenizedCorpus:
        return TokenizedCorpus.from_clusters(self.dataset.test)

    def system(self, *runs: Sequence[str]) -> System:
        """Each run has a summary for each test cluster."""
        return cache(lambda metric: Measure.over_seeds(self._measure(metric, texts) for texts in runs))

    def baseline(self, name: str) -> System:
        path, test = self.folder / "summaries" / f"{name}.jsonl", self.dataset.test
        if not path.exists():
            log.info("%s: running %s", self.dataset.name, name)
            summaries = load_baseline(name, self.dataset.train).summarize_all(test)
            self._write_summaries(path, summary=[summary.text for summary in summaries])
        return self.system(read_outputs(path, test))

    def model(self, model: Model, field: str = "summary") -> System:
        """The BEST model also has the field `likeliest`: its summaries without re-ranking."""
        return self.system(*(read_outputs(self._run(model, seed), self.dataset.test, field) for seed in self._seeds))

    def best_epoch(self, model: Model) -> Measure:
        """When a model that has been trained did best on the development clusters."""
        logs = ((self.folder / "logs" / model.file(seed)).read_bytes().splitlines() for seed in self._seeds)
        epochs = (best_of([Check(**json.loads(line)) for line in lines]).epoch for lines in logs)
        return Measure.over_seeds(Measure.of(Scores.averaged([epoch], scale=1)) for epoch in epochs)

    def _run(self, model: Model, seed: int) -> Path:
        path = self.folder / "summaries" / model.file(seed)
        if not path.exists():
            log.info("%s: training %s", self.dataset.name, path.stem)
            workspace = self.folder / "training" / path.stem
            summarizer = self._train(model, seed, workspace)
            texts = {"summary": summarizer.draft(self.test_corpus)}
            if model == BEST:
                summarizer.settings = replace(summarizer.settings, rerank="none")
                texts["likeliest"] = summarizer.draft(self.test_corpus)
            (workspace / LOG).replace(self.folder / "logs" / path.name)
            self._write_summaries(path, **texts)
            shutil.rmtree(workspace)
        return path

    def _train(self, model: Model, seed: int, workspace: Path) -> Summarizer:
        setup, clusters = self.setup, self.dataset.train
        if model.percent < 100:
            shuffled = random.Random(seed).sample(clusters, len(clusters))
            clusters = shuffled[: max(1, len(clusters) * model.percent // 100)]
        settings = setup.size.settings | model.settings
        recipe = make_recipe("paper", settings)
        if recipe.output_layer != "softmax":
            settings |= setup.resources
        elif recipe.linguistic_ranker or recipe.linguistic_input:
            settings |= {**setup.resources, "wordnet": None}  # training refuses what it would not use
        return train(
            clusters,
            self.dataset.dev,
            "paper",
            output=workspace,
            overwrite=True,
            vectors=setup.vectors if model.pretrained else None,
            cache=setup.cache,
            seed=seed,
            device=setup.device,
            progress=setup.progress,
            **settings,
        )

    def _write_summaries(self, path: Path, **columns: list[str]) -> None:
        columns = {"id": [cluster.id for cluster in self.dataset.test], **columns}
        _write_records(path, (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)))

    def _measure(self, metric: str, texts: Sequence[str]) -> Measure:
        path = self.folder / "scores" / f"{metric}-{digest(texts)}.json"
        return Measure(*map(np.array, kept(path, partial(self._score, metric, texts))))

    def _score(self, metric: str, texts: Sequence[str]) -> list[Any]:
        self.setup.progress(description=f"Scoring {metric}")
        if metric == WELL_FORMED:
            parser = Annotator(self.setup.resources["spacy"]).pipeline
            measure = Measure.of(Scores.averaged(well_formed(parser, texts, self.test_corpus.titles)))
        else:
            measure = Measure.of(METRICS[metric](self._scorer, texts))
        return [measure.figures.tolist(), measure.items.tolist()]


def kept(path: Path, compute: Callable[[], Any]) -> Any:
    """The JSON value at `path`, computed and saved first if it is not there."""
    if not path.exists():
        _write_records(path, [compute()])
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise OpinsumError(f"{path} is damaged; delete it") from error


def _write_records(path: Path, records: Iterable[Any]) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
