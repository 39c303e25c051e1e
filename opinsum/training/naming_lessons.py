"""What an export can teach about naming: a point's name among hundreds of reviews, for the same point among a few."""

import math
import random
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from opinsum.batching import batches
from opinsum.corpus import Cluster
from opinsum.points import Consensus
from opinsum.points.grouping import Group
from opinsum.points.naming import Name
from opinsum.reading import Reader, ReadReviews
from opinsum.summarizer import read_and_count
from opinsum.training.points import Example
from opinsum.writing.backing import Backing
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.excerpts import excerpts
from opinsum.writing.from_points.meanings import claims_of
from opinsum.writing.from_points.names import name_opinions
from opinsum.writing.from_points.network import PointNetwork

FEWEST_REVIEWS, _MOST_REVIEWS = 60, 500  # of a subject
_MOST_SUBJECTS = 60
_PART_SIZES = (10, 15, 25)  # reviews
_LEAST_SURENESS, _LEAST_BACKERS = 0.8, 4  # for a sure name: its rating, and the reviews that use its words
_REHEARSAL_BEAM, _LONGEST_NAME = 8, 6

_Remark = tuple[str, int]  # a sentence, and the place of a clause in it


class SmallPoint(NamedTuple):
    """A group found in a few of a subject's reviews. It has a `name` to learn if it is part of a large point."""

    backing: Backing
    group: Group
    name: Name | None = None

    def share_saying(self, name: Name) -> float:
        """Of its remarks, those that say what the name does, in the same words."""
        claims = claims_of(name.text.lower().split(), name.form, self.group.side)
        return float(np.any([self.backing.clauses(claim)[self.group.clauses] for claim in claims], axis=0).mean())


def large_subjects(clusters: Sequence[Cluster], chance: random.Random) -> list[list[str]]:
    """The reviews of each, in a random order of subjects. A very large one counts as several, side by side.

    A text is taken once, since exports repeat reviews under several products.
    """
    seen: set[str] = set()
    found = []
    for cluster in chance.sample(clusters, len(clusters)):
        reviews = sorted({unit for unit in cluster.units if unit.strip()} - seen)
        if cluster.kind == "reviews" and len(reviews) >= FEWEST_REVIEWS:
            seen.update(reviews)
            chance.shuffle(reviews)
            count = math.ceil(len(reviews) / _MOST_REVIEWS)
            found += [reviews[first::count] for first in range(count)]
    return found[:_MOST_SUBJECTS]


def small_points(
    network: PointNetwork, subjects: Sequence[list[str]], deals: int, chance: random.Random, deadline: float
) -> Iterator[SmallPoint]:
    """Deal each subject's reviews into small parts, `deals` times, and find the points of each part on its own."""
    for reviews in subjects:
        names, parts, points = _sure_names(network, reviews), [], []
        for _ in range(deals):
            shuffled, count = chance.sample(reviews, len(reviews)), len(reviews) // chance.choice(_PART_SIZES)
            parts += [shuffled[first::count] for first in range(count)]
        for part in _counted(network.reader, parts):
            backing = Backing(part.sample)
            points += [SmallPoint(backing, group) for group in part.groups if group.side]
        yield from (_with_best_name(*pair, names) for pair in zip(points, names_of(network, points), strict=True))
        if time.monotonic() >= deadline:
            return


def names_of(network: PointNetwork, points: Sequence[SmallPoint]) -> list[Name | None]:
    return name_opinions(network, [(point.backing.read, point.group) for point in points])


def _sure_names(network: PointNetwork, reviews: list[str]) -> dict[_Remark, Name]:
    """For each remark, the name of its point among all of the reviews, if that name is well rated and well backed."""
    [subject] = _counted(network.reader, [reviews])
    groups = [(subject.sample, group) for group in subject.groups if group.side]
    names: dict[_Remark, Name] = {}
    for (read, group), name in zip(groups, name_opinions(network, groups), strict=True):
        if name and name.sureness >= _LEAST_SURENESS and round(name.backing * subject.voices) >= _LEAST_BACKERS:
            names = dict.fromkeys(_remarks(read, group), name) | names
    return names


def _with_best_name(point: SmallPoint, own: Name | None, names: dict[_Remark, Name]) -> SmallPoint:
    """Its large point's name, unless more of its remarks say its own: "easy to use" may hold "easy to set up"."""
    [(name, remarks)] = Counter(map(names.get, _remarks(point.backing.read, point.group))).most_common(1)
    if not name or 2 * remarks <= len(point.group.clauses):
        return point
    best = max(filter(None, [name, own]), key=point.share_saying)
    return point._replace(name=best) if point.share_saying(best) else point


def examples(network: PointNetwork, points: Sequence[SmallPoint], chance: random.Random) -> Iterator[Example]:
    """Each point with its name to learn.

    Any other rehearses a name drawn from the network's own beam, so that the network stays as unsure as it was.
    """
    rehearsed = []
    for backing, group, name in points:
        source = sources.naming(group, *excerpts(backing, [group]))
        if name and (target := _target(network, source, name)):
            yield Example(source, target, "")
        else:
            rehearsed.append(source)
    for source, beam in zip(rehearsed, network.generate(rehearsed, _REHEARSAL_BEAM, _LONGEST_NAME), strict=True):
        [drawn] = chance.choices(beam, [math.exp(hypothesis.log_probability) for hypothesis in beam])
        yield Example(source, drawn.words, "")


def _target(network: PointNetwork, source: sources.Source, name: Name) -> list[str]:
    """Empty if the network could not write the name."""
    words, present = [f"<{name.form}>", *name.text.lower().split()], {word.text for word in source.words}
    return words if words[0] in sources.FORMS and all(word in network.ids or word in present for word in words) else []


def _counted(reader: Reader, subjects: Sequence[list[str]]) -> Iterator[Consensus]:
    for batch in batches(map(Cluster, subjects)):
        yield from read_and_count(reader, batch)


def _remarks(read: ReadReviews, group: Group) -> list[_Remark]:
    sentences = read.clauses.sentence[group.clauses]
    places = group.clauses - read.clauses.first_clauses[sentences]
    return list(zip(map(read.sentences.__getitem__, sentences.tolist()), places.tolist(), strict=True))
