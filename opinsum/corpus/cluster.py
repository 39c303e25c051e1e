"""The reviews or arguments about one subject."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from opinsum.corpus.labelled_points import LabelledPoint
from opinsum.errors import OpinsumError

Kind = Literal["reviews", "arguments"]


@dataclass
class Cluster:
    """`references` are human summaries, if any; `ratings`, if any, has one entry a unit, None where unrated.

    `title` is the name that a sentence may call the subject by. `heading` is what a report heads it with when
    that is something else: a motion, a question, or the values of several group columns.

    `rows` and `sources`, if any, have one entry a unit: its row or line as a spreadsheet or editor numbers it,
    and the name of its file, with the sheet if a workbook has several. They take no part in comparisons.

    `ordered` units are the parts of one text. `points`, largest first, are for scoring a system's points against,
    and `domain` names the set of clusters that this one's score is averaged with.
    """

    units: list[str]
    id: str = ""
    title: str = ""
    references: list[str] = field(default_factory=list)
    ratings: list[float | None] | None = None
    kind: Kind = "reviews"
    heading: str = ""
    rows: list[int] | None = field(default=None, compare=False, repr=False)
    sources: list[str] | None = field(default=None, compare=False, repr=False)
    ordered: bool = False
    points: list[LabelledPoint] = field(default_factory=list)
    domain: str = ""

    @property
    def is_document(self) -> bool:
        return self.ordered or len(self.units) == 1

    @property
    def name(self) -> str:
        return self.heading or self.title or self.id


def as_kind(text: str) -> Kind:
    kinds: tuple[Kind, ...] = get_args(Kind)
    if text not in kinds:
        raise OpinsumError(f"the kind is {' or '.join(kinds)}, not {text!r}")
    return kinds[kinds.index(text)]
