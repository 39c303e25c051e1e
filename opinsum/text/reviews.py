"""A cluster's distinct reviews, in an order that owes nothing to the order in which they came."""

import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from opinsum.text.cleaning import one_line, own_sentences
from opinsum.text.splitting import split_run_on

_LONG_WORDS, _LONG_CHARACTERS = 8, 60  # two people seldom write the same text of either length
_LEAST_FOOTERS, _FOOTER_SHARE = 3, 1 / 3


@dataclass(slots=True)
class Review:
    """`units` are the places in the cluster that have this text. `uncut` are the `own_sentences` of the first."""

    sentences: list[str]
    units: list[int]
    is_long: bool
    uncut: Sequence[str] = ()

    @property
    def voices(self) -> list[int]:
        """The units that count: each of some equal short answers, but only the first copy of a long text."""
        return self.units[:1] if self.is_long else self.units


def is_long(text: str) -> bool:
    return len(text) >= _LONG_CHARACTERS or len(text.split()) >= _LONG_WORDS


def sentences_of(review: str) -> list[str]:
    return _cut(own_sentences(review))


def _cut(sentences: list[str]) -> list[str]:
    return [part for sentence in sentences for part in split_run_on(sentence)]


def distinct_reviews(units: Sequence[str]) -> list[Review]:
    """Those with most voices come first, and the rest as if shuffled, so the first few are a fair sample."""
    places: dict[str, list[int]] = {}
    for place, unit in enumerate(units):
        places.setdefault(unit, []).append(place)
    reviews: dict[bytes, Review] = {}
    for unit in sorted(places):
        sentences = _cut(uncut := own_sentences(unit))
        if text := one_line(" ".join(sentences).lower()):
            review = reviews.setdefault(text.encode(errors="replace"), Review(sentences, [], is_long(text), uncut))
            review.units += places[unit]
    order = sorted(reviews, key=lambda text: (-len(reviews[text].voices), zlib.crc32(text)))
    return _without_footers([reviews[text] for text in order])


def _without_footers(reviews: list[Review]) -> list[Review]:
    """A long sentence that ends many reviews is a disclosure, a signature or an owner's stock reply."""
    while True:
        endings = Counter(review.sentences[-1] for review in reviews if len(review.sentences) > 1)
        least = max(_LEAST_FOOTERS, _FOOTER_SHARE * len(reviews))
        footers = {sentence for sentence, count in endings.items() if count >= least and is_long(sentence)}
        if not footers:
            return reviews
        for review in reviews:
            if len(review.sentences) > 1 and review.sentences[-1] in footers:
                review.sentences.pop()
