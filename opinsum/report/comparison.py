"""The same points of a few subjects, side by side."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from opinsum.report.figures import STANCES, Figures
from opinsum.summary import Point, Stance

MOST_SUBJECTS = 12
_ROWS_A_STANCE = 10


@dataclass(frozen=True)
class Cell:
    """The distinct reviews of a subject that make any of its points on one topic, and the names of those points."""

    reviews: int
    share: float
    names: list[str]


@dataclass(frozen=True)
class Row:
    """A cell for each subject, or None where it has no such point."""

    topic: str
    cells: list[Cell | None]

    @property
    def label(self) -> str:
        """The topic, unless there is only one point, whose own name says more."""
        names = [name for cell in self.cells if cell for name in cell.names]
        return names[0] if len(names) == 1 else self.topic

    @property
    def shares(self) -> list[float]:
        return [cell.share for cell in self.cells if cell]


Cells = dict[tuple[Stance, str], Cell]


def cells_of(points: list[Point], figures: Figures) -> Cells:
    """Points are the same if their stance and topic are. One with no topic goes by its name."""
    groups = defaultdict(list)
    for point in points:
        groups[point.stance, point.topic or point.text.lower()].append(point)
    cells = {}
    for key, group in groups.items():
        reviews = len(set().union(*(point.units for point in group)))
        cells[key] = Cell(reviews, figures.share(reviews), [point.text for point in group])
    return cells


def compare(subjects: Sequence[Cells]) -> dict[Stance, list[Row]]:
    """The largest rows of each stance. There are none unless two subjects share a point."""
    keys = dict.fromkeys(key for cells in subjects for key in cells)
    rows = {key: Row(key[1], [cells.get(key) for cells in subjects]) for key in keys}
    if all(len(row.shares) == 1 for row in rows.values()):
        return {}
    ranked = sorted(rows, key=lambda key: -sum(rows[key].shares))
    table = {stance: [rows[key] for key in ranked if key[0] == stance][:_ROWS_A_STANCE] for stance in STANCES}
    return {stance: own for stance, own in table.items() if own}
