"""Which column holds what: those the user named, and those that are obvious."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from opinsum.corpus.cells import is_list
from opinsum.corpus.limits import MAX_COLUMNS
from opinsum.corpus.names import fold, is_question, is_text_name, listed, matches
from opinsum.corpus.obvious import Sample
from opinsum.corpus.skipped import Guesses
from opinsum.corpus.table import Record, Table
from opinsum.errors import OpinsumError


@dataclass(frozen=True)
class Columns:
    """Column names. With `separate`, each record is a cluster of its own, named by its `id` column.

    With `by_question`, each column in `text` is summarised on its own.
    `guess_rating` asks for an obvious rating column; once resolved, it says that `rating` was found that way.
    """

    text: Sequence[str] = ()
    group: Sequence[str] = ()
    title: str | None = None
    rating: Sequence[str] = ()
    summary: Sequence[str] = ()
    separate: bool = False
    by_question: bool = False
    guess_rating: bool = False
    id: str | None = None

    @property
    def named(self) -> list[str]:
        return [name for name in (*self.text, *self.group, self.title, *self.rating, *self.summary) if name]

    def are_in(self, names: Sequence[str]) -> bool:
        return all(matches(name, names) for name in self.named)

    def text_among(self, names: Sequence[str]) -> list[str]:
        """The columns of reviews, as far as the names alone tell."""
        if self.text:
            return [found for name in self.text for found in matches(name, names)]
        return list(filter(is_text_name, names))

    def resolve(self, table: Table, guesses: Guesses) -> "Columns":
        """The names as the table spells them, with the obvious ones filled in from its sample."""
        names = names_in(table.sample)
        check_width(names, table.name)

        def find(*wanted: str) -> list[str]:
            return list(dict.fromkeys(found for name in wanted for found in _find(name, names, table)))

        def find_one(wanted: str) -> str:
            first, *others = find(wanted)
            if others:
                raise OpinsumError(f"{table.name}: {wanted!r} could be any of {', '.join(map(repr, [first, *others]))}")
            return first

        found = replace(
            self,
            group=list(dict.fromkeys(map(find_one, self.group))),
            title=self.title and find_one(self.title),
            rating=find(*self.rating),
            summary=find(*self.summary),
            text=find(*self.text),
            id=next(iter(matches("id", names)), None),
        )
        free = Sample(table.sample, [name for name in names if name not in found.named], table.labels)
        if not found.text:
            text = _obvious_text(free, table, names, guesses)
            found = replace(found, text=text, by_question=len(text) > 1)
        first = found.text[0]
        if fold(first) == "units" or any(is_list(record.get(first)) for record in table.sample):
            return found._for_whole_clusters(names)
        if found.guess_rating:
            found = replace(found, rating=_obvious_rating(free, table, guesses) if len(found.text) == 1 else [])
        found = replace(found, separate=not found.group and (found.separate or bool(found.summary)))
        if not (found.group or found.separate or found.by_question) and len(names) > len(found.text) + len(
            found.rating
        ):
            guesses.add(table.name, "all rows are read as one subject; --group COLUMN gives a summary for each")
        return found

    def _for_whole_clusters(self, names: Sequence[str]) -> "Columns":
        """Where a record holds a list of reviews, its other fields have fixed names."""
        return replace(
            self,
            title=self.title or next(iter(matches("title", names)), None),
            rating=matches("ratings", names) if self.guess_rating else self.rating,
            summary=self.summary
            or [found for name in ("summary", "summaries", "references") for found in matches(name, names)],
            separate=not self.group,
            guess_rating=False,
        )


def names_in(records: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(name for record in records for name in record))


def check_width(names: Sequence[object], place: object) -> None:
    if len(names) > MAX_COLUMNS:
        raise OpinsumError(f"{place}: {len(names):,} columns are over the limit of {MAX_COLUMNS:,}")


def _find(wanted: str, names: Sequence[str], table: Table) -> list[str]:
    labelled = matches(wanted, list(table.labels.values()))
    found = matches(wanted, names) or [name for name, label in table.labels.items() if label in labelled]
    if not found:
        raise OpinsumError(f"{table.name}: no column {wanted!r}; {_listed(names, table.labels)}")
    return found


def _listed(names: Sequence[str], labels: Mapping[str, str]) -> str:
    return listed(
        [f"{name} ({labels[name]})" if fold(labels.get(name, name)) != fold(name) else name for name in names]
    )


def _obvious_text(free: Sample, table: Table, names: Sequence[str], guesses: Guesses) -> list[str]:
    text = free.text_columns()
    if not text:
        option = (
            "--question or --text" if any(is_question(table.labels.get(name, name)) for name in names) else "--text"
        )
        first = "add a row of column names if there is none, or " if any(map(free.lacks_header, free.names)) else ""
        raise OpinsumError(
            f"{table.name}: {first}say which column holds the reviews, with {option}; {_listed(names, table.labels)}"
        )
    if len(text) > 1:
        guesses.add(table.name, f"summarising each of {', '.join(map(repr, text))}; --question COLUMN picks others")
    elif not is_text_name(text[0]):
        guesses.add(table.name, f"reading the reviews in column {text[0]!r}; --text COLUMN picks another")
    return text


def _obvious_rating(free: Sample, table: Table, guesses: Guesses) -> list[str]:
    rating = free.rating_columns()
    if len(rating) > 1:
        guesses.add(table.name, f"no ratings are read; --rating COLUMN picks one of {', '.join(map(repr, rating))}")
        return []
    return rating
