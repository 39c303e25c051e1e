"""Summaries that some system wrote to a file."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from opinsum.corpus import Cluster, read_records
from opinsum.corpus.cells import as_text
from opinsum.errors import OpinsumError


def read_outputs(path: str | Path, clusters: Sequence[Cluster], field: str = "summary") -> list[str]:
    """Each cluster's summary from a file of records, matched by `id`.

    Every cluster with a reference needs one. Records of other ids are ignored, so a subset can be scored.
    """
    wanted = Counter(cluster.id for cluster in clusters if cluster.references)
    if repeated := [key for key, count in wanted.items() if count > 1]:
        raise OpinsumError(f"cannot match {path} by id: several clusters have the id {repeated[0]!r}")

    found: dict[str, str] = {}
    for place, record in read_records(path):
        for name in ("id", field):
            if name not in record:
                raise OpinsumError(f"{place}: no field {name!r}; it has {', '.join(map(str, record))}")
        key = as_text(record["id"])
        if key not in wanted:
            continue
        if key in found:
            raise OpinsumError(f"{place}: a second summary for the id {key!r}")
        if not isinstance(record[field], str):
            raise OpinsumError(f"{place}: the field {field!r} must be text")
        found[key] = record[field]

    if missing := [key for key in wanted if key not in found]:
        examples = ", ".join(map(repr, missing[:3])) + (", ..." if len(missing) > 3 else "")
        raise OpinsumError(f"{path} has no summary for {len(missing)} of {len(wanted)} ids: {examples}")
    return [found.get(cluster.id, "") for cluster in clusters]
