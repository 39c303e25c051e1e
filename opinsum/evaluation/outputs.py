"""Summaries and points that some system wrote to a file."""

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from opinsum.corpus import Cluster, LabelledPoint, read_records
from opinsum.corpus.cells import as_text
from opinsum.corpus.labelled_points import as_points
from opinsum.errors import OpinsumError

Value = TypeVar("Value")


def read_outputs(path: str | Path, clusters: Sequence[Cluster], field: str = "summary") -> list[str]:
    """Each cluster's summary from a file of records, matched by `id`.

    Every cluster with a reference needs one. Records of other ids are ignored, so a subset can be scored.
    """

    def parse(value: Any, _: Cluster) -> str:
        if not isinstance(value, str):
            raise OpinsumError(f"the field {field!r} must be text")
        return value

    found = _match(path, [cluster for cluster in clusters if cluster.references], field, "summary", parse)
    return [found.get(cluster.id, "") for cluster in clusters]


def read_points(path: str | Path, clusters: Sequence[Cluster], field: str = "points") -> list[list[LabelledPoint]]:
    """As `read_outputs`, for the clusters that have gold points. A point is an object with `units` and `stance`."""
    wanted = [cluster for cluster in clusters if cluster.points]
    found = _match(path, wanted, field, "list of points", lambda value, cluster: as_points(value, len(cluster.units)))
    return [found.get(cluster.id, []) for cluster in clusters]


def _match(
    path: str | Path, clusters: Sequence[Cluster], field: str, what: str, parse: Callable[[Any, Cluster], Value]
) -> dict[str, Value]:
    """The value of `field` for each of the clusters, by id."""
    if repeated := [key for key, count in Counter(cluster.id for cluster in clusters).items() if count > 1]:
        raise OpinsumError(f"cannot match {path} by id: several clusters have the id {repeated[0]!r}")

    wanted = {cluster.id: cluster for cluster in clusters}
    found: dict[str, Value] = {}
    for place, record in read_records(path):
        for name in ("id", field):
            if name not in record:
                raise OpinsumError(f"{place}: no field {name!r}; it has {', '.join(map(str, record))}")
        key = as_text(record["id"])
        if key not in wanted:
            continue
        if key in found:
            raise OpinsumError(f"{place}: a second {what} for the id {key!r}")
        try:
            found[key] = parse(record[field], wanted[key])
        except OpinsumError as error:
            raise OpinsumError(f"{place}: {error}") from None

    if missing := [key for key in wanted if key not in found]:
        examples = ", ".join(map(repr, missing[:3])) + (", ..." if len(missing) > 3 else "")
        raise OpinsumError(f"{path} has no {what} for {len(missing)} of {len(wanted)} ids: {examples}")
    return found
