"""Clusters to the arrays that each stage learns from and is judged on: the slow part of preparing a run."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.linguistics import Knowledge
from opinsum.text import TokenizedCorpus
from opinsum.text.arrays import offsets
from opinsum.text.subject_rules import SubjectRules
from opinsum.training.held_out import consensus_folds, thinned
from opinsum.training.privacy import without_private_words
from opinsum.training.recipe import Layout
from opinsum.training.stage import PRETRAINING, SUMMARIES
from opinsum.writing.abstractive import Preprocessor

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]  # the arrays of an `Examples`, by name


@dataclass(frozen=True)
class Lessons:
    """`train` and `dev` have an entry for each stage that there is data for, in order."""

    preprocessor: Preprocessor
    train: dict[str, list[Arrays]]
    dev: dict[str, Arrays]


def compute_lessons(
    clusters: Sequence[Cluster],
    dev_clusters: Sequence[Cluster],
    base: Preprocessor | None,
    device: str,
    knowledge: Knowledge,
    rules: SubjectRules,
    *,
    vocab_size: int,
    keep_private_words: bool,
    plain: bool,
    layout: Layout,
    added_measures: bool,
    held_out_share: float,
) -> Lessons:
    """With a `held_out_share` of 0 there is no pre-training."""
    corpus = _corpus(clusters, "Training", layout)
    dev = corpus if dev_clusters is clusters else _corpus(dev_clusters, "Development", layout)
    folds = consensus_folds(corpus, held_out_share) if held_out_share else []
    has_summaries = _summarised(corpus).any()
    if has_summaries and not _summarised(dev).any():
        raise OpinsumError("the training clusters have summaries, so the development clusters need some too")
    if not has_summaries and not folds:
        raise OpinsumError(
            "nothing to learn from: there are no summaries, and no cluster has two sentences"
            if held_out_share
            else "these settings learn from summaries alone, and there are none; use the default preset"
        )

    preprocessor = Preprocessor.fit(corpus, dev, vocab_size, plain, base, device, knowledge, rules, added_measures)
    if not keep_private_words:
        preprocessor = without_private_words(preprocessor, corpus, base)
    lessons = Lessons(preprocessor, {}, {})

    def arrays(part: TokenizedCorpus) -> Arrays:
        examples = lessons.preprocessor.examples(part)
        return {name: value for name, value in vars(examples).items() if isinstance(value, np.ndarray)}

    if folds:
        dev_folds = consensus_folds(dev, held_out_share)
        judged, mask = (dev, dev_folds[0]) if dev_folds else (corpus, folds[0])
        lessons.train[PRETRAINING] = [arrays(corpus.hold_out(fold)) for fold in folds]
        lessons.dev[PRETRAINING] = arrays(judged.hold_out(thinned(mask)))
    if has_summaries:
        lessons.train[SUMMARIES], lessons.dev[SUMMARIES] = [arrays(corpus)], arrays(dev)
    return lessons


def _summarised(corpus: TokenizedCorpus) -> np.ndarray:
    """Which references have units to be written from."""
    return corpus.sizes[corpus.references.cluster] > 0


def _corpus(clusters: Sequence[Cluster], name: str, layout: Layout) -> TokenizedCorpus:
    corpus = TokenizedCorpus.from_clusters(clusters, **layout)
    with_units, summarised = np.count_nonzero(corpus.sizes), _summarised(corpus)
    if not with_units:
        raise OpinsumError(f"the {name.lower()} data holds no words")
    with_summaries = len(np.unique(corpus.references.cluster[summarised]))
    unit_starts = offsets(np.array([len(cluster.units) for cluster in clusters]))
    units_with_words = np.unique(unit_starts[corpus.units.cluster] + corpus.units.origin)
    counts = {
        "empty units skipped": unit_starts[-1] - len(units_with_words),
        "empty clusters skipped": len(clusters) - with_units,
        "summaries skipped": sum(len(cluster.references) for cluster in clusters) - summarised.sum(),
        "clusters without a summary": with_units - with_summaries if with_summaries else 0,
    }
    notes = "".join(f"; {what}: {count:,}" for what, count in counts.items() if count)
    log.info("%s data: %s clusters, %s sentences%s", name, f"{with_units:,}", f"{len(corpus.units.cluster):,}", notes)
    return corpus
