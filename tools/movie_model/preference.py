"""Teaches a model to prefer the better of its own drafts, by direct preference optimisation."""

import logging
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import torch
import torch.nn.functional as F

from opinsum import Cluster, Summarizer
from opinsum.text import TokenizedCorpus, Vocabulary
from opinsum.text.vocabulary import MERGED
from opinsum.training.batches import DEV_BATCH, Pool
from opinsum.writing.abstractive.preprocessor import controls, sentiment_for

log = logging.getLogger(__name__)

SOUND = 2  # the best grade
LEARNING_RATE, WARM_UP_STEPS, SHARPNESS, IMITATION = 4e-4, 10, 0.3, 0.03
LIKENESS_WEIGHT = 90  # so that two drafts of a film differ by about half a grade in it
SUMMARY_TOKENS = 22
# By the tokens in a phrase: how much a hit counts, and how often an unseen phrase hits.
HIT_WORTH, USUAL_HITS, PRIOR_USES = {1: 0.15, 2: 1.0}, {1: 0.1, 2: 0.015}, 8

Likeness = Callable[[np.ndarray], float]


def phrases(ids: np.ndarray) -> set[tuple[int, ...]]:
    tokens = ids[ids != MERGED].tolist()
    return {*zip(tokens), *pairwise(tokens)}


def editor_likeness(vocabulary: Vocabulary, films: list[Cluster], written: list[Cluster]) -> Likeness:
    """How much of a sentence the editors can be expected to say too, going by how its phrases fared in `written`."""
    texts = {film.id: film.references[:1] for film in films}
    for cluster in written:
        texts[cluster.id] += cluster.references
    corpus = TokenizedCorpus.from_clusters(replace(film, references=texts[film.id]) for film in films)
    references, uses, hits = corpus.references, Counter(), Counter()
    sentences = np.split(vocabulary.encode(corpus).reference_ids, references.starts[1:-1])
    for place, said in zip(references.origin, map(phrases, sentences), strict=True):
        if place == 0:
            editors = said
        else:
            uses.update(said)
            hits.update(said & editors)
    punctuation = {vocabulary.ids[","], vocabulary.ids["."]}

    def worth(phrase: tuple[int, ...]) -> float:
        rate = (hits[phrase] + PRIOR_USES * USUAL_HITS[len(phrase)]) / (uses[phrase] + PRIOR_USES)
        return HIT_WORTH[len(phrase)] * rate * punctuation.isdisjoint(phrase)

    return lambda ids: sum(map(worth, phrases(ids))) / (len(ids) + SUMMARY_TOKENS)


def prefer(summarizer: Summarizer, graded: list[tuple[Cluster, list[int]]], likeness: Likeness, units: int) -> None:
    """One epoch over clusters whose references are drafts, each with a grade. A draft's merit adds its likeness."""
    model, settings = summarizer.model.eval().requires_grad_(), summarizer.settings
    device, corpus = model.output_bias.device, TokenizedCorpus.from_clusters(cluster for cluster, _ in graded)
    examples = summarizer.preprocessor.examples(corpus)
    request = controls(
        True, sentiment_for(corpus.mood)[examples.target_cluster], settings.coverage, 1.0, settings.length
    )
    batches = Pool([vars(examples) | {"controls": request}], units, device).in_order()
    with torch.no_grad():
        before = [model.score(*batch) for batch in batches]

    grades = np.concatenate([own for _, own in graded])
    likenesses = np.array([likeness(ids) for ids in np.split(examples.target_ids, examples.target_starts[1:-1])])
    columns = grades == SOUND, grades + LIKENESS_WEIGHT * likenesses, examples.target_cluster
    labels = (torch.as_tensor(column, device=device).split(DEV_BATCH) for column in columns)
    optimizer = torch.optim.Adam(model.parameters(), fused=True)
    for rate, batch, old, sound, merit, film in zip(_rates(len(batches)), batches, before, *labels, strict=True):
        scores = model.score(*batch)
        gains, leads = scores - old, (merit[:, None] - merit).clamp_min(0) * (film[:, None] == film)
        loss = -(F.logsigmoid(SHARPNESS * (gains[:, None] - gains)) * leads).sum() / leads.sum().clamp_min(1)
        loss -= IMITATION * (scores * sound).sum() / sound.sum().clamp_min(1)  # or all drafts could sink together
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.param_groups[0]["lr"] = rate
        optimizer.step()
    log.info("Learnt from %s graded drafts", f"{len(grades):,}")


def _rates(steps: int) -> Iterator[float]:
    return (LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps) for step in range(steps))
