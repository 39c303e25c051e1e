"""A subject's points: found on a sample of its reviews, and counted on all of them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice

import numpy as np

from opinsum.corpus import Cluster
from opinsum.points.grouping import Centres, Group, Members
from opinsum.points.naming import Name
from opinsum.points.quoting import choose_quotes
from opinsum.points.remarks import AnswerFinder, ArgumentFinder, Finder, OpinionFinder
from opinsum.points.sides import clear_majority, sides_of, split, stars_of
from opinsum.reading import Reader, ReadReviews
from opinsum.summary import Opinions, Point, Stance

MOST_POINTS = 20
_SURE_RATIO = 5
VERDICT_TOPIC, _MOST_VERDICTS = "overall", 0.3
LEAST_REVIEWS, LEAST_SHARE = 2, 0.005
_STANCES: dict[int, Stance] = {1: "positive", -1: "negative", 0: "neutral"}


@dataclass(frozen=True)
class Finding:
    """A point, with what a writer needs of it."""

    point: Point
    name: Name
    group: Group


@dataclass(frozen=True, eq=False)
class Consensus:
    """`sides` has one entry a unit; see `sides_of`. `voices` is the number of reviews, pasted copies counted once."""

    cluster: Cluster
    sample: ReadReviews
    groups: list[Group]  # largest first
    is_argued: bool
    sides: np.ndarray
    stars: np.ndarray
    voices: int
    unreadable: int
    findings: Sequence[Finding] = ()  # once the groups are named

    def named(self, names: Sequence[Name | None]) -> "Consensus":
        """A group without a name is no point, and groups that have the same name are one."""
        merged: dict[tuple[Name, int], Group] = {}
        for group, name in zip(self.groups, names, strict=True):
            if name:
                first = merged.get((name, group.side))
                merged[name, group.side] = (
                    replace(first, units=sorted({*first.units, *group.units})) if first else group
                )
        findings = []
        for (name, side), group in merged.items():
            quotes = choose_quotes(self.sample, group, name.text, self.sides)
            point = Point(name.text, _STANCES[side], group.units, list(quotes), list(quotes.values()), group.topic)
            findings.append(Finding(point, name, group))
        return replace(self, findings=sorted(findings, key=lambda finding: -finding.point.reviews))

    @cached_property
    def opinions(self) -> Opinions | None:
        return None if self.is_argued else split(self.sides)

    @cached_property
    def majority(self) -> int:
        return clear_majority(self.opinions) if self.opinions else 0

    @cached_property
    def sure_majority(self) -> int:
        """The majority, if it rests on stars or is too large to come from the reader's mistakes."""
        taking, opposing = (np.count_nonzero(self.sides == side * self.majority) for side in (1, -1))
        return self.majority if 2 * self.rated > len(self.sides) or taking >= _SURE_RATIO * opposing else 0

    @cached_property
    def sample_units(self) -> np.ndarray:
        """The units that count among those of the sample, in the cluster's order."""
        return np.sort(np.array([unit for review in self.sample.reviews for unit in review.voices], dtype=int))

    @cached_property
    def sample_sides(self) -> np.ndarray:
        """The side of each review of the sample. Equal texts with different stars take the commoner."""
        return np.sign([self.sides[review.units].mean() for review in self.sample.reviews])

    @property
    def rated(self) -> int:
        return 0 if self.is_argued else int(np.count_nonzero(~np.isnan(self.stars)))

    @property
    def is_readable(self) -> bool:
        return 2 * self.unreadable <= len(self.cluster.units)


def count(reader: Reader, cluster: Cluster, sample: ReadReviews, rest: Iterable[ReadReviews] = ()) -> Consensus:
    stars = stars_of(cluster)
    is_argued = cluster.kind == "arguments" or (np.isnan(stars).all() and sample.seems_argued)
    tally = _Tally(cluster, sample, ArgumentFinder(sample) if is_argued else OpinionFinder(reader, sample))
    if not is_argued and not len(tally.centres.sides):  # answers that take no side, such as "pizza", may still agree
        tally = _Tally(cluster, sample, AnswerFinder())
    for read in rest:
        tally.add(read)
    sides = sides_of(stars, tally.by_text)
    groups = list(islice(_largest_groups(reader, tally), MOST_POINTS))
    return Consensus(cluster, sample, groups, is_argued, sides, stars, tally.voices, tally.unreadable)


class _Tally:
    """The units in each group, and each unit's side by its text, over all the reviews that have been added."""

    def __init__(self, cluster: Cluster, sample: ReadReviews, finder: Finder) -> None:
        self.sample, self.finder, remarks = sample, finder, finder.find(sample)
        self.centres = Centres.among(remarks, sample.voices[sample.review_of_clause[remarks.first]], finder)
        self.members = self.centres.assign(remarks)  # of the sample
        self.units: list[set[int]] = [set() for _ in self.centres.sides]
        self.by_text, self.voices, self.unreadable = np.full(len(cluster.units), np.nan), 0, 0
        self._count(sample, self.members)

    def add(self, read: ReadReviews) -> None:
        self._count(read, self.centres.assign(self.finder.find(read)))

    def _count(self, read: ReadReviews, members: Members) -> None:
        for group, review in zip(members.group.tolist(), read.review_of_clause[members.clause].tolist(), strict=True):
            self.units[group].update(read.reviews[review].voices)
        copies = np.array([len(review.units) for review in read.reviews], dtype=int)
        self.by_text[[unit for review in read.reviews for unit in review.units]] = np.repeat(read.stances, copies)
        self.voices += int(read.voices.sum())
        self.unreadable += int(copies[~read.readable].sum())


def _largest_groups(reader: Reader, tally: _Tally) -> Iterator[Group]:
    least, members = max(LEAST_REVIEWS, LEAST_SHARE * tally.voices), tally.members
    for number in sorted(range(len(tally.units)), key=lambda number: -len(tally.units[number])):
        rows, side = np.flatnonzero(members.group == number), int(tally.centres.sides[number])
        if len(tally.units[number]) < least or not len(rows):
            continue
        rows = rows[np.argsort(-members.likeness[rows].round(4), kind="stable")]
        group = Group(side, sorted(tally.units[number]), members.clause[rows], members.likeness[rows])
        if side:
            group = with_topic(reader, tally.sample, group)
        if group.topic != VERDICT_TOPIC or group.sureness < _MOST_VERDICTS:
            yield group


def with_topic(reader: Reader, read: ReadReviews, group: Group) -> Group:
    shares = reader.topic_shares(read.reading.topic[group.fair_sample]).mean(0)
    return replace(group, topic=reader.topics[shares.argmax()], sureness=float(shares.max()))
