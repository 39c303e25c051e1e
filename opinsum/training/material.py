"""Clusters to the examples that each stage learns from and is judged on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.summarizer import Preprocessor
from opinsum.text import Corpus
from opinsum.text.arrays import offsets
from opinsum.training.batches import Batch, Pool
from opinsum.training.held_out import consensus_folds, split_off_dev, thinned
from opinsum.training.recipe import Recipe
from opinsum.training.stage import PRETRAINING, SUMMARIES

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Material:
    """`targets` (rows of `pool`) and `dev_batches` have an entry for each stage that there is data for, in order."""

    preprocessor: Preprocessor
    pool: Pool
    targets: dict[str, np.ndarray]
    dev_batches: dict[str, list[Batch]]
    dev: Corpus
    dev_references: list[list[str]]


def prepare(
    clusters: Sequence[Cluster],
    dev_clusters: Sequence[Cluster] | None,
    recipe: Recipe,
    base: Preprocessor | None,
    seed: int,
    device: torch.device,
) -> Material:
    if dev_clusters is None:
        clusters, dev_clusters = split_off_dev(clusters, seed)
    corpus = _corpus(clusters, "Training")
    if dev_clusters:
        dev = _corpus(dev_clusters, "Development")
    else:
        log.warning("Too few clusters to set some aside: the development figures are on the training data")
        dev_clusters, dev = clusters, corpus

    folds = consensus_folds(corpus, recipe.held_out_share) if recipe.pretrain_steps else []
    has_summaries = _summarised(corpus).any()
    if has_summaries and not _summarised(dev).any():
        raise OpinsumError("the training clusters have summaries, so the development clusters need some too")
    if not has_summaries and not folds:
        raise OpinsumError(
            "nothing to learn from: there are no summaries, and no cluster has two sentences"
            if recipe.pretrain_steps
            else "these settings learn from summaries alone, and there are none; use the default preset"
        )

    preprocessor = Preprocessor.fit(
        corpus, dev, vocab_size=recipe.vocab_size, plain=not recipe.features, base=base, device=str(device)
    )
    corpora, dev_corpora = {}, {}
    if folds:
        dev_folds = consensus_folds(dev, recipe.held_out_share)
        judged, mask = (dev, dev_folds[0]) if dev_folds else (corpus, folds[0])
        corpora[PRETRAINING] = [corpus.hold_out(fold) for fold in folds]
        dev_corpora[PRETRAINING] = judged.hold_out(thinned(mask))
    if has_summaries:
        corpora[SUMMARIES], dev_corpora[SUMMARIES] = [corpus], dev

    parts, targets, dev_batches, first = [], {}, {}, 0
    for stage in corpora:
        parts += [preprocessor.examples(part) for part in corpora[stage]]
        targets[stage] = np.arange(first, sum(len(part.target_cluster) for part in parts))
        first += len(targets[stage])
        dev_batches[stage] = Pool([preprocessor.examples(dev_corpora[stage])], recipe.units, device).in_order()
    log.info("Learning from %s", " and ".join(f"{len(rows):,} {stage}" for stage, rows in targets.items()))
    references = [cluster.references for cluster in dev_clusters]
    return Material(preprocessor, Pool(parts, recipe.units, device), targets, dev_batches, dev, references)


def _summarised(corpus: Corpus) -> np.ndarray:
    """Which references have units to be written from."""
    return corpus.sizes[corpus.references.cluster] > 0


def _corpus(clusters: Sequence[Cluster], name: str) -> Corpus:
    corpus = Corpus.from_clusters(clusters)
    with_units, summarised = np.count_nonzero(corpus.sizes), _summarised(corpus)
    if not with_units:
        raise OpinsumError(f"the {name.lower()} data holds no words")
    with_summaries = len(np.unique(corpus.references.cluster[summarised]))
    given = offsets(np.array([len(cluster.units) for cluster in clusters]))
    counts = {
        "empty units skipped": given[-1] - len(np.unique(given[corpus.units.cluster] + corpus.units.origin)),
        "empty clusters skipped": len(clusters) - with_units,
        "summaries skipped": sum(len(cluster.references) for cluster in clusters) - summarised.sum(),
        "clusters without a summary": with_units - with_summaries if with_summaries else 0,
    }
    notes = "".join(f"; {what}: {count:,}" for what, count in counts.items() if count)
    log.info("%s data: %s clusters, %s sentences%s", name, f"{with_units:,}", f"{len(corpus.units.cluster):,}", notes)
    return corpus
