"""Which column holds what: those the user named, and those that are obvious."""

import logging
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from opinsum.corpus.cells import as_list, is_list
from opinsum.corpus.limits import MAX_COLUMNS
from opinsum.errors import OpinsumError

Record = Mapping[str, Any]

log = logging.getLogger(__name__)

_TEXT_NAMES = {"review", "reviewtext", "reviewbody", "reviewcontent", "text", "body", "content", "comment", "unit"}
_PROSE_WORDS = 4  # a column of reviews averages at least this many words
_LISTED_COLUMNS = 40


@dataclass(frozen=True)
class Columns:
    """Column names. With `separate`, each record is a cluster of its own, named by its `id` column."""

    text: Sequence[str] = ()
    group: str | None = None
    title: str | None = None
    rating: Sequence[str] = ()
    summary: Sequence[str] = ()
    separate: bool = False
    id: str | None = None

    @property
    def named(self) -> list[str]:
        return [name for name in (*self.text, self.group, self.title, *self.rating, *self.summary) if name]

    def is_header(self, cells: Sequence[str]) -> bool:
        """Whether a row names every column asked for or, if none was, a usual column of reviews."""
        if self.named:
            return all(_matches(name, cells) for name in self.named)
        return any(_fold(cell) in _TEXT_NAMES for cell in cells) and not any(cell.isdigit() for cell in cells)

    def resolve(self, sample: Sequence[Record], source: str) -> "Columns":
        """The names as `source` spells them, with the obvious ones filled in."""
        names = list(dict.fromkeys(name for record in sample for name in record))
        check_width(names, source)

        def find(*wanted: str) -> list[str]:
            for name in wanted:
                if not _matches(name, names):
                    raise OpinsumError(f"{source}: no column {name!r}; {_listed(names)}")
            return list(dict.fromkeys(found for name in wanted for found in _matches(name, names)))

        def find_one(wanted: str | None) -> str | None:
            found = find(wanted) if wanted else []
            if len(found) > 1:
                raise OpinsumError(f"{source}: {wanted!r} could be any of {', '.join(map(repr, found))}")
            return found[0] if found else None

        def usual(*choices: str) -> list[str]:
            return [found for name in choices for found in _matches(name, names)] if holds_clusters else []

        group, title = find_one(self.group), find_one(self.title)
        rating, summary = find(*self.rating), find(*self.summary)
        free = [name for name in names if name not in (group, title, *rating, *summary)]
        text = find(*self.text) or [_obvious_text(free, sample, source, names)]
        holds_clusters = _fold(text[0]) == "units" or any(is_list(record.get(text[0])) for record in sample)
        separate = not group and (self.separate or holds_clusters or bool(summary))
        if not (group or separate) and len(names) > len(text) + len(rating):
            log.info(f"{source}: all rows are read as one subject; --group COLUMN gives a summary for each")
        return Columns(
            text=text,
            group=group,
            title=title or next(iter(usual("title")), None),
            rating=rating or usual("ratings"),
            summary=summary or usual("summary", "summaries", "references"),
            separate=separate,
            id=next(iter(_matches("id", names)), None),
        )


def check_width(names: Sequence[str], place: str) -> None:
    if len(names) > MAX_COLUMNS:
        raise OpinsumError(f"{place}: {len(names):,} columns are over the limit of {MAX_COLUMNS:,}")


def _fold(name: str) -> str:
    return re.sub(r"[\s_\ufeff-]", "", name).casefold()


def _matches(wanted: str, names: Sequence[str]) -> list[str]:
    """The exact name; or else those that differ in case and spacing; or else those that fit it as a pattern."""
    if wanted in names:
        return [wanted]
    folded = _fold(wanted)
    return [name for name in names if _fold(name) == folded] or [
        name for name in names if "*" in wanted and fnmatchcase(_fold(name), folded)
    ]


def _listed(names: Sequence[str]) -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:_LISTED_COLUMNS])
    return f"the columns are {shown}{', ...' if len(names) > _LISTED_COLUMNS else ''}"


def _obvious_text(free: Sequence[str], sample: Sequence[Record], source: str, names: Sequence[str]) -> str:
    """The one column with a usual name, or else the one with far more prose than any other."""
    if "units" in free and any(is_list(record.get("units")) for record in sample):
        return "units"
    words = {name: _mean_words(name, sample) for name in free}
    usual = [name for name in free if _fold(name).removesuffix("s") in _TEXT_NAMES]
    usual = [name for name in usual if words[name]] or usual[: len(free) == 1]
    if len(usual) == 1:
        return usual[0]
    best, *others = sorted(usual or free, key=words.__getitem__, reverse=True) or [""]
    is_prose = words.get(best, 0) >= max([_PROSE_WORDS, *(2 * words[name] for name in others)])
    # A name as long as a review is one: the file has no header.
    if not is_prose or len(best.split()) >= _PROSE_WORDS:
        raise OpinsumError(f"{source}: say which column holds the reviews, with --text; {_listed(names)}")
    log.info(f"{source}: reading the reviews in column {best!r}")
    return best


def _mean_words(name: str, sample: Sequence[Record]) -> float:
    """Words a record. A repeated value counts once, or a product's long name would pass for prose."""
    texts = {value for record in sample for value in as_list(record.get(name)) if isinstance(value, str)}
    return sum(len(re.findall(r"[^\W\d_]+", text[:1000])) for text in texts) / len(sample)
