"""The claim that some arguments make: the cut of one of them that best stands alone and holds their key words."""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from opinsum.reading import ReadReviews
from opinsum.text.words import is_content, root
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.cuts import Cut, argument_of, cuts_of, spelled
from opinsum.writing.from_points.excerpts import Word, root_shares
from opinsum.writing.from_points.key_words import KeyWords, vocabulary_of
from opinsum.writing.from_points.network import BUNDLED, Hypothesis, PointNetwork
from opinsum.writing.from_points.standing import network_signs, sentence_signs, signs_of

SHORTENED, COMPARED, LONGEST_ARGUMENT = 3, 40, 56  # arguments; arguments; tokens
_MOST_CUTS = 40  # of a set; only those with the best words are examined
_PADDING = 3  # content words; it stands for the length of a person's claim in the F1
_SENSE_WEIGHT = 1.2  # the power of the chance that a cut stands alone, by which its content is multiplied
_NAME_LENGTH = 11  # tokens; three names of points must fit in one sentence
_SAMPLE, _LEAST_NOVELTY = 120, 0.05  # the sentences that show which words a whole debate uses


class Claim(NamedTuple):
    text: str
    evidence: list[str]


class ClaimModel(NamedTuple):
    """`signs` has the weight of each sign in the log-odds that a cut stands alone."""

    key_words: KeyWords
    signs: Mapping[str, float]

    @classmethod
    def load(cls, folder: Path) -> "ClaimModel":
        stored = json.loads((folder / "claims.json").read_bytes())
        return cls(KeyWords(**stored["key_words"]), stored["signs"])

    def save(self, folder: Path) -> None:
        stored = {"key_words": self.key_words._asdict(), "signs": self.signs}
        (folder / "claims.json").write_text(json.dumps(stored, separators=(",", ":"), sort_keys=True), encoding="utf-8")

    def weigh(self, signs: Iterable[str]) -> float:
        return math.fsum(self.signs.get(sign, 0.0) for sign in signs)


@cache
def bundled_claim_model() -> ClaimModel:
    return ClaimModel.load(BUNDLED)


class Offer(NamedTuple):
    cut: Cut
    content: float  # in proportion to the F1 of content words that it can expect against a person's claim
    sense: float = 0.0  # the log-odds that it stands alone

    def merit(self) -> tuple[float, list[str]]:
        """Ties go by the words, and so never by the order of the arguments."""
        return round(math.log(self.content) - _SENSE_WEIGHT * math.log1p(math.exp(-self.sense)), 4), self.cut.words


def words_of(read: ReadReviews, sentence: int) -> list[Word]:
    tokens = range(*read.clauses.sentence_starts[sentence : sentence + 2])
    return [Word(read.small_words[token], read.tags[token]) for token in tokens[:LONGEST_ARGUMENT]]


def best_claims(
    network: PointNetwork, sets: Sequence[tuple[ReadReviews, np.ndarray]], headings: Sequence[str] = ()
) -> list[Claim | None]:
    """One for each set of arguments, which are given by their first clauses, the most typical first.

    `headings`, if any, has each set's motion or title.
    """
    model, finalists, inputs = bundled_claim_model(), [], []
    usual_in = cache(lambda read: shares_in(read, range(min(len(read.sentences), _SAMPLE))))
    for (read, clauses), heading in zip(sets, headings or [""] * len(sets), strict=True):
        compared = list(dict.fromkeys(read.clauses.sentence[clauses[clauses < len(read.clauses)][:COMPARED]].tolist()))
        shares, is_point = shares_in(read, compared), len(clauses) < len(read.sentences)
        offers = _offers(model, read, compared, heading, _novelty(shares, usual_in(read)) if is_point else None)
        by_sentence: dict[int, list[Offer]] = {}
        for offer in offers:
            by_sentence.setdefault(offer.cut.argument.sentence, []).append(offer)
        finalists.append(dict(list(by_sentence.items())[:SHORTENED]))
        inputs += [sources.claim(words_of(read, sentence), shares) for sentence in finalists[-1]]

    beams, claims = iter(shorten(network, inputs)), []
    for (read, _), by_sentence in zip(sets, finalists, strict=True):
        offers = [
            offer._replace(sense=offer.sense + model.weigh(network_signs(offer.cut, beam)))
            for own, beam in zip(by_sentence.values(), beams, strict=False)
            for offer in own
        ]
        claims.append(_claim(read, max(offers, key=Offer.merit).cut, by_sentence) if offers else None)
    return claims


def shares_in(read: ReadReviews, sentences: Iterable[int]) -> dict[str, float]:
    return root_shares([words_of(read, sentence) for sentence in sentences])


def _novelty(shares: dict[str, float], usual: dict[str, float]) -> dict[str, float]:
    """How far each root sets a point apart from its debate. Without this, many points are named by the motion."""
    return {own: max(_LEAST_NOVELTY, 1 - usual.get(own, 0) / share) for own, share in shares.items()}


def _offers(
    model: ClaimModel, read: ReadReviews, sentences: Sequence[int], heading: str, novelty: dict[str, float] | None
) -> list[Offer]:
    """The best first, as far as can be told without the network. `novelty` is given for one point among several."""
    arguments = [argument_of(read, sentence) for sentence in sentences]
    cuts = [(cut, {root(word) for word in cut.words if is_content(word)}) for own in arguments for cut in cuts_of(own)]
    cuts = [(cut, roots) for cut, roots in cuts if roots]
    if not cuts:
        return []
    chances = model.key_words.chances(vocabulary_of(read, arguments, heading))
    if novelty:
        chances = {own: chance * novelty.get(own, 1) for own, chance in chances.items()}

    offers = []
    for cut, roots in cuts:
        brevity = min(1, _NAME_LENGTH / len(cut.words)) ** 2 if novelty else 1
        offers.append(Offer(cut, brevity * math.fsum(map(chances.__getitem__, roots)) / (len(roots) + _PADDING)))
    examined = sorted(offers, key=Offer.merit, reverse=True)[:_MOST_CUTS]
    shared = sentence_signs(read, sentences)
    examined = [
        Offer(cut, content, model.weigh(signs_of(cut) | shared[cut.argument.sentence])) for cut, content, _ in examined
    ]
    return sorted(examined, key=Offer.merit, reverse=True)


def shorten(network: PointNetwork, inputs: Sequence[sources.Source]) -> list[list[Hypothesis]]:
    return network.generate(inputs, 5, 18)


def _claim(read: ReadReviews, cut: Cut, others: Iterable[int]) -> Claim:
    evidence = [read.sentences[sentence] for sentence in dict.fromkeys([cut.argument.sentence, *others])]
    return Claim(spelled(read, cut), evidence)
