"""The input sentence that best stands for a subject, for when there is nothing else to say."""

from collections.abc import Sequence

import numpy as np

from opinsum.corpus import Cluster
from opinsum.points import Consensus
from opinsum.text import TokenizedCorpus
from opinsum.text.arrays import group_max
from opinsum.text.cleaning import one_line
from opinsum.text.splitting import split_run_on
from opinsum.writing.evidence import supporting
from opinsum.writing.protocol import Written


class ExtractiveWriter:
    def write(self, subjects: Sequence[Consensus]) -> list[Written | None]:
        return [_extract(subject) for subject in subjects]


def _extract(subject: Consensus) -> Written:
    """The most central sentence, from the reviews that are in the majority's language and on its side."""
    sample = subject.sample
    if not sample.sentences:  # nothing but a site's notes
        text = split_run_on(min(unit for unit in subject.cluster.units if unit.strip()).strip())[0]
        return Written(one_line(text), "extractive", [text])
    review = sample.review_of_sentence
    corpus = TokenizedCorpus.from_clusters([Cluster(sample.sentences)])
    merit = np.bincount(corpus.units.origin, corpus.centrality * (1 + 0.1 * corpus.units.well_formed), len(review))
    merit = (merit + 1e-6) * np.sqrt(sample.voices[review])
    leaning = np.bincount(sample.clauses.sentence, sample.leanings, len(review))
    firmness = group_max(sample.clauses.sentence, np.abs(sample.leanings), len(review))
    merit *= np.where(
        sample.readable[review] & (not subject.is_argued), 0.2 + firmness, 1
    )  # an opinion, not an anecdote
    agrees = ~sample.readable[review] | (leaning * subject.majority >= 0)
    sides = subject.sample_sides[review]
    in_majority = (sides == subject.majority) | (subject.majority == 0)
    best = np.lexsort((-merit.round(9), ~agrees, ~in_majority, sample.readable[review] != subject.is_readable))[0]
    text = sample.sentences[best]
    others = supporting(corpus, 0, sides[corpus.units.origin] * subject.majority, text)
    return Written(one_line(text), "extractive", list(dict.fromkeys([text, *corpus.units.text[others]])))
