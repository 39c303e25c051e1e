"""The figures that every format gives for a subject, and the words for them."""

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self

from opinsum.corpus.cluster import Cluster
from opinsum.summary import Point, Stance, Summary

Result = tuple[Cluster, Summary]

SIDES = ("positive", "mixed", "negative", "unknown")
STANCES: tuple[Stance, ...] = ("positive", "negative", "neutral")


@dataclass(frozen=True)
class Figures:
    """`split` counts the reviews on each side. It is empty where there are no sides, as for arguments."""

    noun: str
    reviews: int
    stars: float | None
    split: dict[str, int]
    rated: int
    unreadable: int

    @classmethod
    def of(cls, cluster: Cluster, summary: Summary) -> Self:
        ratings = [rating for rating in cluster.ratings or () if rating is not None and not math.isnan(rating)]
        return cls(
            noun=cluster.kind.removesuffix("s"),
            reviews=len(cluster.units),
            stars=math.fsum(ratings) / len(ratings) if ratings else None,
            split={side: getattr(summary.opinions, side) for side in SIDES} if summary.opinions else {},
            rated=summary.rated,
            unreadable=summary.unreadable,
        )

    @property
    def size(self) -> str:
        return counted(self.reviews, self.noun)

    @property
    def per_cents(self) -> dict[str, str]:
        """Of each side that some review takes."""
        taken = {side: count for side, count in self.split.items() if count}
        return {side: f"{whole or '<1'}%" for side, whole in _adding_to_100(taken).items()}

    @property
    def basis(self) -> str:
        """Where the sides come from."""
        from_text = sum(self.split.values()) - self.split.get("unknown", 0) - self.rated
        if self.rated and from_text > 0:
            return f"{self.rated:,} from stars and {from_text:,} from the text"
        if self.rated:
            return "from stars"
        return "from the text" if from_text else ""

    @property
    def warning(self) -> str:
        if not self.unreadable:
            return ""
        return f"The points leave out {counted(self.unreadable, self.noun)} in a language that opinsum cannot read."

    @property
    def readable(self) -> int:
        return self.reviews - self.unreadable

    def share(self, reviews: int) -> float:
        """Of the reviews that could be read, since no other can make a point."""
        return reviews / self.readable


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def by_stance(points: list[Point]) -> dict[Stance, list[Point]]:
    """Praise, then complaints, then neutral points, where there are any."""
    groups = {stance: [point for point in points if point.stance == stance] for stance in STANCES}
    return {stance: group for stance, group in groups.items() if group}


def further_evidence(summary: Summary) -> list[str]:
    """The evidence that a reader has not met in the sentence or the points. A composed sentence rests on its points."""
    if summary.method == "composed" and summary.points:
        return []
    met = {summary.text, *(quote for point in summary.points for quote in point.quotes[:1])}
    return [quote for quote in summary.evidence if quote not in met]


def places_in(cluster: Cluster) -> Callable[[int], str]:
    """Tells where in the input a review stands. The files' common folder is left out, since reports are sent round."""
    shared = os.path.commonprefix(list(set(cluster.sources or ())))  # noqa: RUF071 - cut back to a folder below
    folder = max(shared.rfind("/"), shared.rfind(os.sep)) + 1

    def place(unit: int) -> str:
        file = cluster.sources[unit][folder:] if cluster.sources else ""
        return ", ".join(filter(None, [file, f"row {cluster.rows[unit]}" if cluster.rows else ""]))

    return place


def _adding_to_100(counts: Mapping[str, int]) -> dict[str, int]:
    """Whole per cents, of which those with the largest remainders are rounded up."""
    total = sum(counts.values())
    wholes = {name: 100 * count // total for name, count in counts.items()}
    by_remainder = sorted(counts, key=lambda name: -(100 * counts[name] % total))
    for name in by_remainder[: 100 - sum(wholes.values())]:
        wholes[name] += 1
    return wholes
