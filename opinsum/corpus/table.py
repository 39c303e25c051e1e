"""What every reader gives: records, each with its place."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Record = Mapping[str, Any]

SAMPLE_RECORDS = 1000  # the columns are chosen from these


class Place(NamedTuple):
    """A message gives `number`, which counts lines, rows or records. A report gives `row`, or nothing if it is 0.

    They differ in delimited text, where a spreadsheet shows a cell of several lines in one row.
    """

    source: str
    counted: str = ""
    number: int = 0
    row: int = 0

    def __str__(self) -> str:
        return f"{self.source}, {self.counted} {self.number}" if self.counted else self.source


Row = tuple[Place, Sequence[Any]]


@dataclass(frozen=True)
class Table:
    """`name` is for messages, and `id` names the cluster that ungrouped rows form.

    `labels` has the wording of a column whose name is only a code, such as Q3.
    The columns are chosen from `sample` or, if that is empty, from the first records.
    """

    name: str
    id: str
    records: Iterable[tuple[Place, Record]]
    labels: Mapping[str, str] = field(default_factory=dict)
    sample: Sequence[Record] = ()
