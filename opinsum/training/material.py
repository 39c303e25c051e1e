"""What a run learns from and is judged on, ready on its device."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

from opinsum.corpus import Cluster
from opinsum.linguistics import Knowledge
from opinsum.summarizer import Summarizer
from opinsum.text import TokenizedCorpus
from opinsum.text.subject_rules import SubjectRules
from opinsum.training.batches import Batch, Pool
from opinsum.training.cache import cached
from opinsum.training.held_out import split_off_dev
from opinsum.training.lessons import compute_lessons
from opinsum.training.recipe import Layout, Recipe
from opinsum.writing.abstractive import Preprocessor

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Material:
    """`targets` (rows of `pool`) and `dev_batches` have an entry for each stage that there is data for, in order."""

    preprocessor: Preprocessor
    pool: Pool
    targets: dict[str, np.ndarray]
    dev_batches: dict[str, list[Batch]]
    summarised_dev: list[Cluster]
    layout: Layout

    def dev_bleu(self, summarizer: Summarizer) -> float:
        from opinsum.evaluation import bleu

        return bleu(summarizer.draft(self._dev_corpus), [cluster.references for cluster in self.summarised_dev])

    @cached_property
    def _dev_corpus(self) -> TokenizedCorpus:
        return TokenizedCorpus.from_clusters(self.summarised_dev, **self.layout)


def prepare(
    clusters: Sequence[Cluster],
    dev: Sequence[Cluster] | None,
    recipe: Recipe,
    base: Preprocessor | None,
    seed: int,
    device: torch.device,
    cache: Path | None = None,
    knowledge: Knowledge | None = None,
    rules: SubjectRules | None = None,
) -> Material:
    if dev is None:
        clusters, dev = split_off_dev(clusters, seed)
    if not dev:
        log.warning("Too few clusters to set some aside: the development figures are on the training data")
        dev = clusters
    choices: dict[str, Any] = {
        "vocab_size": recipe.vocab_size,
        "keep_private_words": recipe.keep_private_words,
        "plain": not recipe.features,
        "layout": recipe.layout,
        "added_measures": recipe.added_measures,
        "held_out_share": recipe.held_out_share if recipe.pretrain_steps else 0,
    }
    knowledge, rules = knowledge or Knowledge(), rules or SubjectRules()
    compute = partial(compute_lessons, clusters, dev, base, str(device), knowledge, rules, **choices)
    key = clusters, dev, base and _inheritance(base), asdict(rules), choices
    lessons = cached(cache, key, knowledge, compute) if cache else compute()

    targets, first = {}, 0
    for stage, parts in lessons.train.items():
        targets[stage] = first + np.arange(sum(len(part["target_cluster"]) for part in parts))
        first += len(targets[stage])
    log.info("Learning from %s", " and ".join(f"{len(rows):,} {stage}" for stage, rows in targets.items()))
    pool = Pool([part for parts in lessons.train.values() for part in parts], recipe.units, device, recipe.keep_order)
    dev_batches = {
        stage: Pool([part], recipe.units, device, recipe.keep_order).in_order() for stage, part in lessons.dev.items()
    }
    summarised_dev = [cluster for cluster in dev if cluster.references]
    return Material(lessons.preprocessor, pool, targets, dev_batches, summarised_dev, recipe.layout)


def _inheritance(base: Preprocessor) -> tuple[object, ...]:
    """What the lessons take over from a starting model, as plain data."""
    tags = base.tags is not None and zlib.crc32(base.tags.tobytes())
    return base.vocabulary.words, asdict(base.vocabulary.rules), tags
