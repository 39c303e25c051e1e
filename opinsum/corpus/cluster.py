"""The reviews or arguments about one subject."""

from dataclasses import dataclass, field


@dataclass
class Cluster:
    """`references` are human summaries, if any; `ratings`, if any, has one entry a unit, None where unrated."""

    units: list[str]
    id: str = ""
    title: str = ""
    references: list[str] = field(default_factory=list)
    ratings: list[float | None] | None = None
