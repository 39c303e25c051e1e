"""Search, rank and check the network's hypotheses."""

from collections.abc import Iterator, Sequence

import numpy as np

from opinsum.corpus import Cluster
from opinsum.model.seq2seq import Seq2Seq
from opinsum.points import Consensus
from opinsum.reading import Reader
from opinsum.text import TokenizedCorpus
from opinsum.text.cleaning import clean, one_line
from opinsum.text.words import NEGATIONS
from opinsum.writing.abstractive.candidates import Candidates
from opinsum.writing.abstractive.choice import Chooser
from opinsum.writing.abstractive.preprocessor import Examples, Preprocessor, controls, sentiment_for
from opinsum.writing.abstractive.search import search
from opinsum.writing.abstractive.settings import Settings
from opinsum.writing.abstractive.subject_matter import is_about
from opinsum.writing.abstractive.support import Support, word_classes
from opinsum.writing.evidence import supporting
from opinsum.writing.protocol import Written

_SEARCHES = 3  # for one subject, at most
_LONGEST_QUOTE = 400  # characters; of a longer review only the sentence is quoted


class AbstractiveWriter:
    def __init__(self, model: Seq2Seq, preprocessor: Preprocessor, settings: Settings, reader: Reader) -> None:
        self.model, self.preprocessor, self.settings, self.reader = model, preprocessor, settings, reader
        self.chooser = Chooser(reader, settings, preprocessor.background)

    def write(self, subjects: Sequence[Consensus]) -> list[Written | None]:
        """The best true hypothesis for each subject that the model is fit to speak of."""
        rules, written = self.preprocessor.vocabulary.rules, {}
        fit = (is_about(rules, subject, self.reader) and not _is_negated(subject) for subject in subjects)
        if places := [place for place, is_fit in enumerate(fit) if is_fit]:
            written = {places[index]: found for index, found in self._write([subjects[place] for place in places])}
        return [written.get(place) for place in range(len(subjects))]

    def draft(self, corpus: TokenizedCorpus) -> list[str]:
        """What the model would write for each cluster if nothing were checked: for judging it during training."""
        sentiments, texts = sentiment_for(corpus.mood), [""] * len(corpus)
        if clusters := np.flatnonzero(corpus.sizes).tolist():
            examples, classes = self.preprocessor.examples(corpus), word_classes(self.preprocessor.vocabulary)
            support = Support(examples.encoding, classes)
            support.allowed = support.present | ~classes.placeholder
            for candidates in self._candidates(examples, support, clusters, sentiments):
                order = self.chooser.ranking(candidates, sentiments[candidates.index])
                texts[candidates.index] = candidates.text(order[0])
        return texts

    def _write(self, subjects: Sequence[Consensus]) -> Iterator[tuple[int, Written]]:
        settings, corpus = self.settings, _samples(subjects, self.settings)
        familiar = self.preprocessor.background.familiarity(corpus) >= settings.least_familiarity
        pending = np.flatnonzero(familiar & (corpus.sizes >= settings.least_units)).tolist()
        if not pending:
            return
        sentiments = np.array([_wanted_sentiment(*pair) for pair in zip(subjects, corpus.mood, strict=True)])
        examples = self.preprocessor.examples(corpus)
        support = Support(examples.encoding, word_classes(self.preprocessor.vocabulary))
        for _ in range(_SEARCHES):
            beams, pending = list(self._candidates(examples, support, pending, sentiments)), []
            for beam, choice in zip(beams, self.chooser.choose(beams, subjects, sentiments), strict=True):
                index, text = beam.index, choice.text
                if text:
                    yield index, Written(text, "abstractive", _evidence(subjects[index], corpus, index, text))
                elif choice.faults:  # a beam's hypotheses are so alike that they share them
                    support.allowed[index, choice.faults] = False
                    pending.append(index)
            if not pending:
                return

    def _candidates(
        self, examples: Examples, support: Support, clusters: list[int], sentiments: np.ndarray
    ) -> Iterator[Candidates]:
        settings = self.settings
        requests = controls(settings.edited, settings.sentiment * sentiments, settings.coverage, 1.0, settings.length)
        requests = requests[:, :0] if self.preprocessor.plain else requests
        bonus = np.where(support.allowed, support.bonus(settings) * (settings.rerank == "consensus"), -np.inf)
        once = support.classes.once & settings.one_sentence
        for index, hypotheses, scores in search(
            self.model, settings, examples, np.array(clusters), requests, bonus, once
        ):
            yield Candidates(hypotheses, scores, index, support)


def _is_negated(subject: Consensus) -> bool:
    """Whether the two largest points are such as "not funny". Their words are banned, which leaves nothing to say."""
    names = [finding.point.text.split() for finding in subject.findings[:2]]
    return len(names) == 2 and not any(map(NEGATIONS.isdisjoint, names))


def _samples(subjects: Sequence[Consensus], settings: Settings) -> TokenizedCorpus:
    clusters = []
    split: dict[str, Sequence[str]] = {}
    for subject in subjects:
        units = subject.cluster.units
        clusters.append(Cluster([units[unit] for unit in subject.sample_units.tolist()], title=subject.cluster.title))
        split |= {units[review.units[0]]: review.uncut for review in subject.sample.reviews}
    return TokenizedCorpus.from_clusters(
        clusters, whole_units=settings.whole_units, keep_order=settings.keep_order, already_split=split
    )


def _wanted_sentiment(subject: Consensus, mood: float) -> float:
    """From -1 to 1: by the stars if most reviews have them, and never against a sure majority."""
    rated = ~np.isnan(subject.stars)
    wanted = float(sentiment_for(subject.sides[rated].mean() if 2 * rated.sum() > len(rated) else np.array(mood)))
    return subject.sure_majority if wanted * subject.sure_majority < 0 else wanted


def _evidence(subject: Consensus, corpus: TokenizedCorpus, index: int, text: str) -> list[str]:
    """Whole reviews where they are short and free of markup."""
    span, quotes = corpus.span(index), []
    units = subject.sample_units[corpus.units.origin[span]]
    agreement = (subject.sides[units] + corpus.polarity[span]) / 2 * subject.majority
    for place in supporting(corpus, index, agreement, text):
        review, sentence = subject.cluster.units[units[place - span.start]], corpus.units.text[place]
        quotes.append(review if len(review) <= _LONGEST_QUOTE and clean(review) == one_line(review) else sentence)
    return list(dict.fromkeys(quotes))
