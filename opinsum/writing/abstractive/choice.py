"""The order in which a subject's hypotheses are offered to the check."""

from collections.abc import Iterator

import numpy as np

from opinsum.text import Background
from opinsum.writing.abstractive.candidates import Candidates
from opinsum.writing.abstractive.settings import Settings


def ranking(candidates: Candidates, sentiment: float, settings: Settings, background: Background) -> np.ndarray:
    if settings.rerank == "none":
        return np.arange(len(candidates.hypotheses))  # the search gives the likeliest first
    if settings.rerank == "cosine":
        classes = candidates.classes
        merit = candidates.cosine(-np.log(background.rates_of(classes.lexicon))[classes.stems])
    else:
        merit = candidates.log_probabilities + settings.content_weight * candidates.consensus()
        merit += settings.verdict_weight * sentiment * candidates.polarity
        merit += settings.title_bonus / 8 * candidates.has_title()
        merit -= settings.leap_penalty * candidates.unseen_pairs() + settings.phrase_penalty * candidates.new_phrases
    return np.argsort(-merit, kind="stable")


def well_formed(candidates: Candidates, order: np.ndarray, settings: Settings) -> Iterator[str]:
    for number in order:
        if (
            candidates.log_probabilities[number] >= settings.least_log_probability
            and candidates.new_phrases[number] <= settings.most_new_phrases
            and candidates.is_well_formed(number, settings.one_sentence)
        ):
            yield candidates.text(number)
