"""The result of summarising one cluster."""

from dataclasses import dataclass, field
from typing import Literal

Stance = Literal["positive", "negative", "neutral"]
Method = Literal["abstractive", "composed", "extractive"]


@dataclass(frozen=True)
class Opinions:
    """How many of a cluster's reviews take each side. The four add up to its units."""

    positive: int
    negative: int
    mixed: int
    unknown: int = 0


@dataclass(frozen=True)
class Point:
    """Something that at least two reviews say.

    `units` are those reviews' indices in the cluster's units. `quotes` are a few of their sentences, and
    `quote_units` the index that each is from. `topic` is a broad heading, such as "price", that is the same for any
    subject; it is empty for a neutral point.
    """

    text: str
    stance: Stance
    units: list[int]
    quotes: list[str]
    quote_units: list[int]
    topic: str = ""

    @property
    def reviews(self) -> int:
        return len(self.units)


@dataclass(frozen=True)
class Summary:
    """One sentence, how it was made, the input text that supports it, and the points, largest first.

    `opinions` is None for arguments. `rated` reviews took their side from their stars, and the others from their text.
    `unreadable` reviews are in a language that the reader cannot read, so they are in no point.
    """

    text: str
    method: Method
    evidence: list[str]
    opinions: Opinions | None = None
    points: list[Point] = field(default_factory=list)
    rated: int = 0
    unreadable: int = 0
