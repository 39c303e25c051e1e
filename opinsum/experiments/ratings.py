"""Filled rating sheets to Wang and Ling's Table 4."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from nltk.metrics.agreement import AnnotationTask
from nltk.metrics.distance import interval_distance
from scipy.stats import rankdata

from opinsum.corpus import read_records
from opinsum.corpus.cells import as_text
from opinsum.errors import OpinsumError
from opinsum.experiments.findings import table
from opinsum.experiments.sheets import ASPECTS, CODE, RANK

BEST_SCORE = 5
COLUMNS = (*ASPECTS, RANK)


class Slot(NamedTuple):
    """One summary on one rater's sheet."""

    rater: int
    subject: int
    id: str
    system: str


def tabulate_ratings(sheets: Iterable[Path], key: Path) -> str:
    """Each system's mean ratings, and the raters' agreement. A rater may leave out a subject, but not part of one."""
    slots = _read_key(key)
    ratings = _read_ratings(sheets, slots)
    begun = {(slot.rater, slot.subject) for slot in ratings}
    if not begun:
        raise OpinsumError("the sheets hold no ratings")
    for code, slot in slots.items():
        if (slot.rater, slot.subject) in begun and slot not in ratings:
            raise OpinsumError(f"rater {slot.rater} rated other summaries of {slot.id!r}, but not {code}")

    rows = []
    for system in sorted({slot.system for slot in ratings}):
        given = [values for slot, values in ratings.items() if slot.system == system]
        means = (f"{fmean(values[column] for values in given):.2f}" for column in COLUMNS)
        rows.append([system, *means, f"{100 * fmean(values[RANK] == 1 for values in given):.1f}"])
    alphas = (_agreement(ratings, column) for column in COLUMNS)
    rows.append(["Krippendorff's α", *("n/a" if alpha is None else f"{alpha:.2f}" for alpha in alphas), ""])
    assigned = {(slot.rater, slot.subject) for slot in slots.values()}
    header = ["", *map(str.capitalize, ASPECTS), "Average rank", "Best %"]
    return f"{table(header, rows)}\n\n{len(begun)} of {len(assigned)} pairs of a rater and a subject were rated."


def ordinal_alpha(items: Iterable[Sequence[int]]) -> float | None:
    """Krippendorff's α from each item's values; None unless some can be paired, and differ."""
    paired = [
        (coder, item, value)
        for item, values in enumerate(items)
        if len(values) > 1
        for coder, value in enumerate(values)
    ]
    if len({value for *_, value in paired}) < 2:
        return None
    coders, item_numbers, values = zip(*paired, strict=True)
    # The ordinal distance is the interval distance between mid-ranks.
    return AnnotationTask(zip(coders, item_numbers, rankdata(values), strict=True), interval_distance).alpha()


def _agreement(ratings: Mapping[Slot, Mapping[str, int]], column: str) -> float | None:
    items = defaultdict(list)
    for slot, values in ratings.items():
        items[slot.subject, slot.system].append(values[column])
    return ordinal_alpha(items.values())


def _read_key(path: Path) -> dict[str, Slot]:
    try:
        return {code: Slot(**fields) for code, fields in json.loads(path.read_bytes()).items()}
    except (ValueError, TypeError, AttributeError) as error:
        raise OpinsumError(f"{path} is not a key that `opinsum sheets` wrote") from error


def _read_ratings(sheets: Iterable[Path], slots: Mapping[str, Slot]) -> dict[Slot, dict[str, int]]:
    highest = dict.fromkeys(ASPECTS, BEST_SCORE) | {RANK: len({slot.system for slot in slots.values()})}
    ratings = {}
    for place, record in (row for sheet in sheets for row in read_records(sheet)):
        code, cells = as_text(record.get(CODE)), {column: as_text(record.get(column)) for column in COLUMNS}
        if not any(cells.values()):
            continue
        if code not in slots:
            raise OpinsumError(f"{place}: this row has ratings, but the key has no summary with the code {code!r}")
        if slots[code] in ratings:
            raise OpinsumError(f"{place}: a second rating of {code}")
        for column, text in cells.items():
            if text not in map(str, range(1, highest[column] + 1)):
                raise OpinsumError(
                    f"{place}: {column} must be a whole number from 1 to {highest[column]}, not {text!r}"
                )
        ratings[slots[code]] = {column: int(text) for column, text in cells.items()}
    return ratings
