"""Points as a file gives them: the gold ones of a cluster, or those that a system found."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from opinsum.corpus.cells import as_list, is_list
from opinsum.errors import OpinsumError


@dataclass(frozen=True)
class LabelledPoint:
    """The indices of the units that make a point, and its stance if it has one."""

    units: list[int]
    stance: str | None = None


def holds_points(value: Any) -> bool:
    """A field called "points" may be something else, such as a score."""
    return is_list(value) and any(isinstance(item, Mapping) and "units" in item for item in value)


def as_points(value: Any, unit_count: int) -> list[LabelledPoint]:
    if not is_list(value) or not all(isinstance(item, Mapping) and is_list(item.get("units")) for item in value):
        raise OpinsumError('points must be a list of objects, each with a list of "units"')
    points = []
    for item in value:
        units, stance = as_list(item["units"]), item.get("stance")
        for unit in units:
            if isinstance(unit, bool) or not isinstance(unit, Integral) or not 0 <= int(unit) < unit_count:
                raise OpinsumError(f"a point's units must be whole numbers from 0 to {unit_count - 1}, not {unit!r}")
        if not isinstance(stance, str | None):
            raise OpinsumError(f"a point's stance must be text or null, not {stance!r}")
        points.append(LabelledPoint([int(unit) for unit in units], stance))
    return points
