"""The choice among a subject's hypotheses: rank them, have the best few checked and mended, and rank those again."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from opinsum.points import Consensus
from opinsum.reading import Reader
from opinsum.text import Background
from opinsum.writing.abstractive.candidates import Candidates
from opinsum.writing.abstractive.settings import Settings
from opinsum.writing.check import Checked, check
from opinsum.writing.witnesses import Witnesses

_OFFERS, _MENDED_OFFERS = 4, 1  # how many hypotheses are checked at a time
_ROUNDS = 6


@dataclass
class Choice:
    """The sentence; or else the ids at fault, which the next search should do without."""

    text: str = ""
    faults: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Chooser:
    reader: Reader
    settings: Settings
    background: Background

    def ranking(self, candidates: Candidates, sentiment: float) -> list[int]:
        settings = self.settings
        if settings.rerank == "none":
            merit = candidates.scores
        elif settings.rerank == "cosine":
            classes = candidates.classes
            merit = candidates.cosine(-np.log(self.background.rates_of(classes.lexicon))[classes.stems])
        else:
            merit = candidates.log_probabilities + settings.content_weight * candidates.consensus()
            merit += settings.verdict_weight * sentiment * candidates.polarity
            merit += settings.title_bonus / 8 * candidates.has_title()
            merit -= settings.leap_penalty * candidates.unseen_pairs()
            merit -= settings.phrase_penalty * candidates.new_phrases + settings.cut_penalty * candidates.cuts
        return np.argsort(-merit, kind="stable").tolist()

    def choose(self, beams: Sequence[Candidates], subjects: Sequence[Consensus], wanted: np.ndarray) -> list[Choice]:
        """A choice for each beam, whose `index` is that of its subject and its wanted sentiment.

        The beams are checked a round at a time, so that the reader takes many sentences in one go.
        """
        if self.settings.keep_order:  # a document's summary joins what lies apart in it, and speaks for no majority
            return [self._best_formed(beam, wanted[beam.index]) for beam in beams]
        contests = [_Contest(self, beam, subjects[beam.index], wanted[beam.index]) for beam in beams]
        pending = contests
        for _ in range(_ROUNDS):
            pending = [contest for contest in pending if contest.offer()]
            sentences = [[contest.beam.words(number) for number in contest.offers] for contest in pending]
            results = check(self.reader, [contest.witnesses for contest in pending], sentences)
            for contest, checked in zip(pending, results, strict=True):
                contest.take(checked)
        return [contest.choice for contest in contests]

    def is_fit(self, candidates: Candidates, number: int) -> bool:
        return (
            candidates.log_probabilities[number] >= self.settings.least_log_probability
            and candidates.new_phrases[number] <= self.settings.most_new_phrases
            and candidates.is_well_formed(number, self.settings.one_sentence)
        )

    def _best_formed(self, beam: Candidates, sentiment: float) -> Choice:
        order = self.ranking(beam, sentiment)
        best = next((number for number in order if self.is_fit(beam, number)), None)
        if best is None:
            return Choice(faults=beam.misused(order[0], self.settings.one_sentence))
        return Choice(beam.text(best))


class _Contest:
    """One subject's hypotheses in the running. One wins only when it has passed the check unchanged."""

    def __init__(self, chooser: Chooser, beam: Candidates, subject: Consensus, sentiment: float) -> None:
        self.chooser, self.side, self.sentiment = chooser, subject.sure_majority, sentiment
        roles = beam.encoding.vocabulary.rules.roles
        self.witnesses = Witnesses(subject.sample, subject.cluster.title, roles, beam.bystanders())
        self.choice, self.offers = Choice(), list[int]()
        self._enter(beam, _OFFERS)

    def offer(self) -> bool:
        """Takes up the next few hypotheses, if there are any and none has won."""
        self.offers = [] if self.choice.text else list(islice(self.waiting, self.count))
        if not self.offers and not self.choice.text:
            self.choice.faults += self.beam.misused(self.order[0], self.chooser.settings.one_sentence)
        return bool(self.offers)

    def take(self, results: list[Checked]) -> None:
        beam, best = self.beam, self.offers[0]
        standing = {
            number: checked.words
            for number, checked in zip(self.offers, results, strict=True)
            if checked.words and (not self.side or self.side * checked.score > 0)
        }
        if standing.get(best) == beam.words(best):
            self.choice = Choice(beam.text(best))
        elif mended := beam.mended(standing):
            self._enter(mended, _MENDED_OFFERS)
        else:
            self.choice.faults += beam.ids_of(results[0].faults)

    def _enter(self, beam: Candidates, count: int) -> None:
        self.beam, self.count, self.order = beam, count, self.chooser.ranking(beam, self.sentiment)
        self.waiting = (number for number in self.order if self.chooser.is_fit(beam, number))
