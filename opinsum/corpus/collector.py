"""Records to clusters."""

from collections.abc import Sequence
from itertools import chain, islice

from opinsum.corpus.cells import as_list, as_text, describe, is_list
from opinsum.corpus.cluster import Cluster, as_kind
from opinsum.corpus.columns import Columns, Record
from opinsum.corpus.limits import MAX_CLUSTER_UNITS, MAX_UNIT_CHARACTERS
from opinsum.corpus.ratings import as_rating
from opinsum.corpus.skipped import Skipped
from opinsum.corpus.tables import Table
from opinsum.errors import OpinsumError

_SAMPLE_RECORDS = 1000  # the columns are chosen from these


class Collector:
    """Gathers clusters in order of first appearance. A group's rows may lie anywhere, in any of the tables."""

    def __init__(self, skipped: Skipped) -> None:
        self.clusters: list[Cluster] = []
        self._skipped = skipped
        self._groups: dict[str, Cluster] = {}
        self._ungrouped: Cluster | None = None
        self._records_seen = 0

    def add_table(self, table: Table, asked: Columns) -> None:
        records = iter(table.records)
        first = list(islice(records, _SAMPLE_RECORDS))
        sample = [record for _, record in first if record]
        if not sample:
            self._skipped.add("source", "with no records", table.name)
            return
        columns = asked.resolve(sample, table.name)
        self._ungrouped = None
        for place, record in chain(first, records):
            self._records_seen += 1
            try:
                self._add_record(record, columns, place, table.id)
            except OpinsumError as error:
                raise OpinsumError(f"{place}: {error}") from None

    def _add_record(self, record: Record, columns: Columns, place: str, table_id: str) -> None:
        if columns.separate and record and not any(name in record for name in columns.text):
            raise OpinsumError(f"no {columns.text[0]!r} in this record")
        units = _texts(record, columns.text)
        if not any(units):
            self._skipped.add("record", "with no text", place)
            return
        cluster = self._cluster_of(record, columns, table_id)
        if cluster is None:
            self._skipped.add("record", f"with no {columns.group!r}", place)
            return
        ratings = self._ratings(record, columns, len(units), place)
        if cluster.ratings is None and any(rating is not None for rating in ratings):
            cluster.ratings = [None] * len(cluster.units)
        for unit, rating in zip(units, ratings, strict=True):
            if not unit:
                self._skipped.add("review", "with no text", place)
                continue
            cluster.units.append(unit)
            if cluster.ratings is not None:
                cluster.ratings.append(rating)
        if len(cluster.units) > MAX_CLUSTER_UNITS:
            raise OpinsumError(
                f"{cluster.id!r} has more than the limit of {MAX_CLUSTER_UNITS:,} reviews; divide them with --group"
            )
        if columns.summary:
            # Each row of a group may repeat its summaries.
            known = set(cluster.references)
            cluster.references += [text for text in _texts(record, columns.summary) if text and text not in known]

    def _cluster_of(self, record: Record, columns: Columns, table_id: str) -> Cluster | None:
        if columns.group:
            group = _text(record, columns.group)
            if not group:
                return None
            key = " ".join(group.split())  # names that look the same on screen are the same
            if key not in self._groups:
                self._groups[key] = self._new_cluster(group)
            cluster = self._groups[key]
        elif columns.separate:
            cluster = self._new_cluster(_text(record, columns.id) or str(self._records_seen))
            if "units" in record:
                cluster.heading = _text(record, "heading")
                cluster.kind = as_kind(_text(record, "kind") or "reviews")
        else:
            cluster = self._ungrouped = self._ungrouped or self._new_cluster(table_id)
        cluster.title = cluster.title or _text(record, columns.title or columns.group)
        return cluster

    def _new_cluster(self, id: str) -> Cluster:
        self.clusters.append(Cluster([], id))
        return self.clusters[-1]

    def _ratings(self, record: Record, columns: Columns, count: int, place: str) -> list[float | None]:
        texts = [as_text(value) for name in columns.rating for value in as_list(record.get(name))]
        ratings = [as_rating(text) for text in texts]
        for text, rating in zip(texts, ratings, strict=True):
            if text and rating is None:
                self._skipped.add("rating", "with no number", place)
        if not any(texts):
            return [None] * count
        if len(ratings) == 1 and not is_list(record.get(columns.rating[0])):
            return ratings * count  # one rating for "pros" and "cons" alike
        if len(ratings) != count:
            raise OpinsumError(f"the numbers of reviews ({count}) and ratings ({len(ratings)}) differ")
        return ratings


def _text(record: Record, name: str | None) -> str:
    return _within_limit(as_text(record.get(name))) if name else ""


def _texts(record: Record, names: Sequence[str]) -> list[str]:
    """The texts in these columns, each of which holds one or a list of them."""
    texts = []
    for name in names:
        value = record.get(name)
        if not is_list(value) and name != "units":  # a number may be a table's review, but not a cluster's units
            texts.append(_text(record, name))
            continue
        for item in as_list(value):
            text = as_text(item)
            if text and not isinstance(item, str):
                raise OpinsumError(f"expected text in {name!r}, found {describe(item)}")
            texts.append(_within_limit(text))
    return texts


def _within_limit(text: str) -> str:
    if len(text) > MAX_UNIT_CHARACTERS:
        raise OpinsumError(f"a text of {len(text):,} characters is over the limit of {MAX_UNIT_CHARACTERS:,}")
    return text
