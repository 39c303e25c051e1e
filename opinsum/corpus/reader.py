"""Clusters from JSON Lines."""

import json
import lzma
from pathlib import Path
from typing import Any

from opinsum.corpus.cluster import Cluster


def read_clusters(source: Any, **columns: Any) -> list[Cluster]:
    clusters = []
    for item in [source] if isinstance(source, str | Path) else source:
        if isinstance(item, Cluster):
            clusters.append(item)
            continue
        if isinstance(item, dict):
            records = [item]
        else:
            with (lzma.open if str(item).endswith(".xz") else open)(item, "rt", encoding="utf-8") as lines:
                records = [json.loads(line) for line in lines if line.strip()]
        for record in records:
            references = [record["summary"]] if record.get("summary") else []
            clusters.append(Cluster(record["units"], record.get("id", ""), record.get("title", ""), references))
    return clusters
