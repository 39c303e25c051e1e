"""How likely a name is to be right for its group: a small network over measures that hold for any subject."""

import json
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from opinsum.points.grouping import Group
from opinsum.points.naming import Name
from opinsum.points.phrases import NOUNS, VERDICTS
from opinsum.points.remarks import unit
from opinsum.text.words import root
from opinsum.writing.backing import Backing, Claim
from opinsum.writing.from_points.excerpts import Excerpt
from opinsum.writing.from_points.meanings import Meaning
from opinsum.writing.from_points.subject_names import subject_names, usual_heads

FILE = "rater.json"
UNLIKELY = -7.0  # the log-probability of a name that the network did not offer
_LEAST_LEANING = 0.2
_ITSELF = 0.3  # a target is a part of the subject if a smaller share of its clauses are verdicts
_SAME_TOPIC = 0.55  # a cosine
_ONE_PART = 0.6  # if so many of a group's clauses judge one part of the subject, a name must say which


class Offer(NamedTuple):
    name: Name
    log_probability: float = UNLIKELY


class Measured(NamedTuple):
    """The name has its `thing` and its `backing`."""

    name: Name
    measures: list[float]


class Rater(NamedTuple):
    """One hidden layer. It gives two log-odds: that a name is right, and that it is the best of the right ones."""

    first: np.ndarray
    first_bias: np.ndarray
    second: np.ndarray
    second_bias: np.ndarray

    def __call__(self, measures: np.ndarray) -> np.ndarray:
        return np.tanh(measures @ self.first + self.first_bias) @ self.second + self.second_bias


@cache
def load_rater(folder: Path) -> Rater:
    return Rater(**{name: np.array(values) for name, values in json.loads((folder / FILE).read_bytes()).items()})


class Subject:
    """What the measures need of each of a subject's clauses."""

    def __init__(self, backing: Backing) -> None:
        self.backing, self.read = backing, backing.read
        read, targets = backing.read, backing.target_roots
        self.voices = int(read.voices.sum())
        # A target that mostly gets verdicts is the subject itself.
        target = np.unique(targets, return_inverse=True)[1]
        is_itself = (np.bincount(target, read.reading.verdict) / (np.bincount(target) + 1))[target]
        self.own_names = usual_heads(subject_names(read), read.subject_noun)
        is_itself[np.isin(targets, [backing.number(word) for word in self.own_names])] = 1
        self.is_itself = is_itself.tolist()
        self._parts = np.where(is_itself < _ITSELF, targets, -1).tolist()
        self.tones = np.stack(
            [abs(read.leanings), read.reading.verdict, np.tanh(read.scores)[read.review_of_clause]], 1
        )

    def share_on_one_part(self, clauses: list[int]) -> float:
        """Of some clauses, those that judge their commonest target other than the subject itself."""
        parts = Counter(map(self._parts.__getitem__, clauses))
        del parts[-1]
        return max(parts.values()) / len(clauses) if parts else 0.0


def is_grammatical(name: Name, backing: Backing) -> bool:
    """Not "the well location", "the poorly written" or "find it shorter", by how the reviews use these words."""
    *before, last = name.text.lower().split()
    if name.form == "adjective":
        return bool(before) or not backing.has_in_a_row(last, "than") or not last.endswith("er")
    if name.form != "noun":
        return True
    read = backing.read
    tags = {read.tags[at] for at in backing.uses(last).tolist() if read.small_words[at] == last}
    is_participle = last.endswith(("ed", "en")) and bool(tags) and tags.isdisjoint(NOUNS)
    return before != ["well"] and not is_participle


class Naming:
    """A group that is to be named. `doubt` is the network's probability that it is no point at all."""

    def __init__(self, subject: Subject, group: Group, common: Excerpt, doubt: float) -> None:
        self.subject, self.group = subject, group
        self._telling = [
            (root(word.text), share) for word, share in zip(*common, strict=True) if word.text not in VERDICTS
        ]
        self._members, sample = set(group.clauses.tolist()), group.fair_sample
        self._size = size = subject.backing.voices_of(self._members)
        self._on_one_part = subject.share_on_one_part(sample.tolist())
        firmness, verdict, mood = (subject.tones[sample].sum(0) / len(sample)).tolist()
        self._measures = [
            *(math.log(min(size, 40)), size <= 2, size / subject.voices, group.side, group.sureness, doubt),
            *(self._on_one_part, group.tightness, firmness, verdict, group.side * mood),
        ]

    @cached_property
    def opposition(self) -> float:
        """See `Name`."""
        backing, side = self.subject.backing, self.group.side
        topics, sides = backing.read.reading.topic, backing.read.clause_sides
        near = topics @ unit(topics[self.group.fair_sample].sum(0)) > _SAME_TOPIC
        against, taking = (backing.voices_of((near & (sides == own)).nonzero()[0].tolist()) for own in (-side, side))
        return against / max(taking, self._size) if against > 1 else 0.0

    def left_out(self, name: str) -> float:
        """The share of the clauses that use the commonest telling word that a name lacks."""
        named = set(map(root, name.lower().split()))
        return next((share for own, share in self._telling if own not in named), 0.0)

    def measure(self, offers: Sequence[Offer], meanings: Mapping[Name, Meaning]) -> list[Measured]:
        """The offers that show the group's side and could be true."""
        offers = [offer for offer in offers if self._could_be(offer.name, meanings[offer.name])]
        if not offers:
            return []
        own, reading, sample = [meanings[name] for name, _ in offers], self.subject.read.reading, self.group.fair_sample
        on_topic = reading.topic[sample] @ np.array([meaning.topic for meaning in own]).T
        alike = unit(reading.meaning[sample]) @ np.array([meaning.vector for meaning in own]).T
        fits = np.array([on_topic, on_topic > 0.5, alike]).sum(1) / len(sample)
        return list(map(self._measured, offers, own, zip(*fits.tolist(), alike.min(0).tolist(), strict=True)))

    def _could_be(self, name: Name, meaning: Meaning) -> bool:
        names_its_part = name.form in ("noun", "clause") or self._on_one_part <= _ONE_PART
        if not is_grammatical(name, self.subject.backing):
            return False
        if name.text.endswith(" well") and not all(
            self.subject.backing.has_in_a_row(*pair) for pair in meaning.new_pairs
        ):
            return False  # "looks well"
        return bool(meaning.claims[1]) and self.group.side * meaning.leaning >= _LEAST_LEANING and names_its_part

    def _measured(self, offer: Offer, meaning: Meaning, fit: tuple[float, ...]) -> Measured:
        (name, log_probability), side, backing = offer, self.group.side, self.subject.backing
        claims = meaning.claims[side]
        making = set.union(*map(backing.making, claims))
        own = making & self._members
        inside, anywhere, against = (
            backing.voices_of(own),
            backing.voices_of(making),
            backing.voices(meaning.claims[-side][0]),
        )
        said = [*claims[0].words, claims[0].target] if claims[0].target else claims[0].words
        used = [len(backing.making(Claim(word)) & self._members) / len(self._members) for word in (said[0], said[-1])]
        measures = [
            *(max(log_probability, UNLIKELY), math.exp(log_probability), log_probability == UNLIKELY),
            *(inside / self._size, math.log1p(min(inside, 20)), inside == 0, inside == 1),
            *(math.log1p(min(anywhere, 20)), against / (against + anywhere + 1), *used, self.left_out(name.text)),
            *(*fit, side * meaning.leaning, sum(map(self.subject.is_itself.__getitem__, own)) / max(len(own), 1)),
            all(backing.has_in_a_row(*pair) for pair in meaning.new_pairs),
        ]
        # A sentence says an adjective or a verb of the subject itself.
        if name.form in ("adjective", "verb") and self.subject.share_on_one_part(list(making)) >= 0.5:
            anywhere = 0
        if meaning.thing.endswith("s") and not backing.has_form(claims[0].target):  # leg "room" is not "rooms"
            anywhere = 0
        backed = anywhere / self.subject.voices if inside and anywhere >= 2 else 0.0
        name = Name(name.text, name.form, meaning.thing, backed, opposition=against / max(anywhere, 1) * (against > 1))
        return Measured(name, self._measures + measures + meaning.measures)
