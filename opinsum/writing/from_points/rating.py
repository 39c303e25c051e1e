"""How likely a name is to be right for its group: a small network over measures that hold for any subject."""

import json
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from opinsum.points.grouping import Group
from opinsum.points.naming import Name
from opinsum.points.phrases import DESCRIBING, NOUNS, VERDICTS
from opinsum.points.remarks import unit
from opinsum.reading.network import Tag
from opinsum.text.words import root
from opinsum.writing.backing import Backing, Claim
from opinsum.writing.from_points.excerpts import Excerpt
from opinsum.writing.from_points.meanings import GENERAL, Meaning, claims_of, is_denial, thing_of

FILE = "rater.json"
UNLIKELY = -7.0  # the log-probability of a name that the network did not offer
_LEAST_LEANING = 0.2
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
    """What the measures need of a subject's reviews."""

    def __init__(self, backing: Backing) -> None:
        self.backing, self.read = backing, backing.read
        self.total = int(self.read.voices.sum())
        # A target that mostly gets verdicts is the subject itself.
        targets = backing.target_roots + 1
        self.is_itself = (np.bincount(targets, self.read.reading.verdict) / (np.bincount(targets) + 1))[targets]
        if self.read.subject_noun:
            self.is_itself[np.isin(backing.target_roots, backing.roots[backing.uses(self.read.subject_noun)[:1]])] = 1


@dataclass(frozen=True)
class Naming:
    """A group that is to be named. `doubt` is the network's probability that it is no point at all."""

    subject: Subject
    group: Group
    common: Excerpt
    doubt: float

    def left_out(self, name: str) -> float:
        """The share of the clauses that use the commonest telling word that a name lacks."""
        named = {root(word) for word in name.lower().split()}
        pairs = zip(*self.common, strict=True)
        return next((share for word, share in pairs if root(word.text) not in named and word.text not in VERDICTS), 0.0)


def measure(
    naming: Naming,
    offers: Sequence[Offer],
    meanings: dict[str, Meaning],
    taught: Collection[str],
    english: Collection[str],
) -> list[Measured]:
    """The offers that show the group's side and could be true. `taught` are the pairs of words in the taught names."""
    subject, group, found = naming.subject, naming.group, []
    backing, reading, clauses = subject.backing, subject.read.reading, group.fair_sample
    topics, vectors = reading.topic[clauses], unit(reading.meaning[clauses])
    size, part = backing.voices_of(group.clauses), _share_on_one_part(subject, clauses)
    of_group = [
        *(math.log(min(size, 40)), size <= 2, size / subject.total, group.side, group.sureness, naming.doubt, part),
        *(group.likeness.mean(), abs(subject.read.leanings[clauses]).mean(), reading.verdict[clauses].mean()),
        group.side * np.tanh(subject.read.scores[subject.read.review_of_clause[clauses]]).mean(),
    ]
    for name, log_probability in offers:
        words, meaning, is_noun = name.text.lower().split(), meanings[name.text], name.form in ("noun", "clause")
        claims = claims_of(words, name.form, group.side)
        if not claims or group.side * meaning.leaning < _LEAST_LEANING or (part > _ONE_PART and not is_noun):
            continue
        making = np.logical_or.reduce([backing.clauses(claim) for claim in claims])
        own = group.clauses[making[group.clauses]]
        inside, anywhere = backing.voices_of(own), backing.voices_of(making)
        against = backing.voices(claims[0]._replace(side=-group.side))
        said = [*claims[0].words, claims[0].target] if claims[0].target else claims[0].words
        first_used, last_used = (backing.clauses(Claim(word))[clauses].mean() for word in (said[0], said[-1]))
        on_topic, alike, pairs = topics @ meaning.topic, vectors @ meaning.vector, list(pairwise(words))
        of_name = [
            *(max(log_probability, UNLIKELY), math.exp(log_probability), log_probability == UNLIKELY),
            *(inside / size, math.log1p(min(inside, 20)), inside == 0, inside == 1, math.log1p(min(anywhere, 20))),
            *(against / (against + anywhere + 1), first_used, last_used, naming.left_out(name.text)),
            *(on_topic.mean(), np.mean(on_topic > 0.5), alike.mean(), alike.min()),
            *(group.side * meaning.leaning, meaning.verdict, subject.is_itself[own].sum() / max(len(own), 1)),
            *(name.form == form for form in ("adjective", "verb", "clause")),
            *(len(words), len(said), words[0] in GENERAL, words[-1] in GENERAL, is_denial(words)),
            *(meaning.tags[0] in DESCRIBING, meaning.tags[0] == Tag.VERB),
            *(meaning.tags[-1] in NOUNS, meaning.tags[-1] in DESCRIBING),
            *(all(word in english for word in said), not name.text.islower()),
            all(" ".join(pair) in taught for pair in pairs),
            all(" ".join(pair) in taught or backing.has_in_a_row(*pair) for pair in pairs),
        ]
        thing = thing_of(name.text.split(), meaning.tags) if name.form == "noun" else ""
        backed = anywhere / subject.total if inside and anywhere >= 2 else 0.0
        found.append(Measured(replace(name, thing=thing, backing=backed), [*of_group, *of_name]))
    return found


def _share_on_one_part(subject: Subject, clauses: np.ndarray) -> float:
    """Of the clauses, those that judge their commonest target other than the subject itself."""
    targets = subject.backing.target_roots[clauses]
    counts = Counter(targets[(targets >= 0) & (subject.is_itself[clauses] < 0.3)].tolist())
    return max(counts.values(), default=0) / len(clauses)
