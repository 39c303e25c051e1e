"""Records to clusters."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice

from opinsum.corpus.cells import Merged, as_list, as_text, describe, is_list, is_no_answer
from opinsum.corpus.cluster import Cluster, Kind
from opinsum.corpus.columns import Columns
from opinsum.corpus.labelled_points import as_points, holds_points
from opinsum.corpus.limits import MAX_CLUSTER_UNITS, MAX_UNIT_CHARACTERS
from opinsum.corpus.names import is_question
from opinsum.corpus.ratings import Rating, as_rating
from opinsum.corpus.scales import Rated, Scaler
from opinsum.corpus.skipped import Guesses, Skipped
from opinsum.corpus.table import SAMPLE_RECORDS, Place, Record, Table
from opinsum.errors import OpinsumError


class Collector:
    """Gathers clusters in order of first appearance. A group's rows may lie anywhere, in any of the tables."""

    def __init__(self, asked: Columns, kind: Kind | None, scaler: Scaler, skipped: Skipped, guesses: Guesses) -> None:
        self._asked, self._kind, self._scaler = asked, kind, scaler
        self._skipped, self._guesses = skipped, guesses
        self._clusters: list[Cluster] = []
        self._shared: dict[tuple[str, ...], Cluster] = {}  # by question, then by the group's values or the table
        self._whole_tables: list[tuple[Cluster, str]] = []
        self._records_seen = self._tables_seen = 0

    def add_table(self, table: Table) -> None:
        records = iter(table.records)
        first = list(islice(records, SAMPLE_RECORDS))
        sample = [record for _, record in first if record]
        if not sample:
            self._skipped.add("source", "with no records", table.name)
            return
        columns = self._asked.resolve(replace(table, sample=table.sample or sample), self._guesses)
        parts = _questions(columns) if columns.by_question else [columns]
        rated = Rated(table.name, [table.labels.get(name, name) for name in columns.rating], columns.guess_rating)
        self._tables_seen += 1
        for place, record in chain(first, records):
            self._records_seen += 1
            try:
                for part in parts:
                    self._add_record(record, part, place, table, rated)
            except OpinsumError as error:
                raise OpinsumError(f"{place}: {error}") from None
        self._scaler.write_stars(rated)

    def finish(self) -> list[Cluster]:
        if len({table_id for _, table_id in self._whole_tables}) > 1:
            for cluster, table_id in self._whole_tables:
                cluster.heading = cluster.heading and f"{table_id}: {cluster.heading}"
        for cluster in self._clusters:
            if cluster.kind == "arguments" and not self._asked.title and not cluster.heading:
                cluster.heading, cluster.title = cluster.title, ""  # a motion is no name to call a subject by
        return [cluster for cluster in self._clusters if cluster.units]

    def _add_record(self, record: Record, columns: Columns, place: Place, table: Table, rated: Rated) -> None:
        if columns.separate and record and not any(name in record for name in columns.text):
            raise OpinsumError(f"no {columns.text[0]!r} in this record")
        units = _texts(record, columns.text)
        if not any(units):
            if columns.by_question:
                self._cluster_of(record, columns, table)  # so that the questions keep their order
            if not isinstance(record.get(columns.text[0]), Merged):
                self._skipped.add("answer" if columns.by_question else "record", "with no text", place)
            return
        cluster = self._cluster_of(record, columns, table)
        if cluster is None:
            missing = next(name for name in columns.group if not _text(record, name))
            self._skipped.add("record", f"with no {missing!r}", place)
            return
        if not place.row or is_list(record.get(columns.text[0])):
            cluster.rows = cluster.sources = None
        if columns.separate and holds_points(record.get("points")):
            cluster.points, cluster.domain = as_points(record["points"], len(units)), _text(record, "domain")
        for unit, rating in zip(units, self._ratings(record, columns, len(units), place), strict=True):
            if not unit and not cluster.points:  # gold points number the units, blank ones included
                self._skipped.add("review", "with no text", place)
                continue
            if rating:
                rated.entries.append((rating, cluster, len(cluster.units)))
            cluster.units.append(unit)
            if cluster.ratings is not None:
                cluster.ratings.append(None)  # until the table's scale is known
            if cluster.rows is not None and cluster.sources is not None:
                cluster.rows.append(place.row)
                cluster.sources.append(place.source)
        if len(cluster.units) > MAX_CLUSTER_UNITS:
            raise OpinsumError(
                f"{cluster.id!r} has more than the limit of {MAX_CLUSTER_UNITS:,} reviews; divide them with --group"
            )
        if columns.summary:
            # Each row of a group may repeat its summaries.
            known = set(cluster.references)
            cluster.references += [text for text in _texts(record, columns.summary) if text and text not in known]

    def _cluster_of(self, record: Record, columns: Columns, table: Table) -> Cluster | None:
        values = [_text(record, name) for name in columns.group]
        if not all(values):
            return None
        if columns.separate:
            cluster = self._new_cluster(record, columns, table, values)
        else:
            # Names that look the same on screen are the same.
            subject = [" ".join(value.split()) for value in values] or [str(self._tables_seen)]
            key = (table.labels.get(columns.text[0], columns.text[0]) if columns.by_question else "", *subject)
            cluster = self._shared.get(key) or self._shared.setdefault(
                key, self._new_cluster(record, columns, table, values)
            )
        if not cluster.title:
            cluster.title = _text(record, columns.title or (columns.group[0] if len(values) == 1 else None))
        return cluster

    def _new_cluster(self, record: Record, columns: Columns, table: Table, values: list[str]) -> Cluster:
        kind = self._kind or ("arguments" if str(record.get("kind")) == "arguments" else "reviews")
        cluster = Cluster([], " / ".join(values), kind=kind, rows=[], sources=[])
        if columns.separate:
            cluster.id = _text(record, columns.id) or str(self._records_seen)
            cluster.ordered = record.get("ordered") is True
        elif not values:
            cluster.id = table.id
            self._whole_tables.append((cluster, table.id))
        column = columns.text[0]
        question = " ".join(table.labels.get(column, column).split())
        if columns.by_question:
            subject = (len(values) == 1 and _text(record, columns.title)) or " / ".join(values)
            cluster.id += f" / {column}"
            cluster.heading = f"{subject}: {question}" if subject else question
        elif len(values) > 1:
            cluster.heading = cluster.id
        elif column == "units" and isinstance(record.get("heading"), str):
            cluster.heading = _text(record, "heading")
        elif not (values or columns.separate or columns.title) and len(columns.text) == 1 and is_question(question):
            cluster.heading = question
        self._clusters.append(cluster)
        return cluster

    def _ratings(self, record: Record, columns: Columns, count: int, place: Place) -> list[Rating | None]:
        texts = [as_text(value) for name in columns.rating for value in as_list(record.get(name))]
        if not any(texts):
            return [None] * count
        ratings = list(map(as_rating, texts))
        if None in ratings:
            for text, rating in zip(texts, ratings, strict=True):
                if text and rating is None:
                    self._skipped.add("rating", "with no number", place)
        if len(ratings) == count:
            return ratings
        if len(ratings) == 1 and not is_list(record.get(columns.rating[0])):
            return ratings * count  # one rating for "pros" and "cons" alike
        raise OpinsumError(f"the numbers of reviews ({count}) and ratings ({len(ratings)}) differ")


def _questions(columns: Columns) -> list[Columns]:
    """The columns for each question. There may be one rating for all of them, or one for each."""
    if len(columns.rating) not in (0, 1, len(columns.text)):
        raise OpinsumError(f"the numbers of questions ({len(columns.text)}) and ratings ({len(columns.rating)}) differ")
    return [
        replace(columns, text=[name], rating=columns.rating[index : index + 1] or columns.rating)
        for index, name in enumerate(columns.text)
    ]


def _text(record: Record, name: str | None) -> str:
    return _within_limit(as_text(record.get(name))) if name else ""


def _texts(record: Record, names: Sequence[str]) -> list[str]:
    """The texts in these columns, each of which holds one or a list of them. A list is taken as it is."""
    texts = []
    for name in names:
        value = record.get(name)
        if not is_list(value) and name != "units":  # a number may be a table's review, but not a cluster's units
            text = _within_limit(as_text(value))
            texts.append("" if is_no_answer(text) or isinstance(value, Merged) else text)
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
