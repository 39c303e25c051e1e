"""The count of what a reader left out."""

import logging
from collections import Counter

log = logging.getLogger(__name__)


class Skipped:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._first_places: dict[tuple[str, str], str] = {}

    def add(self, thing: str, reason: str, place: str) -> None:
        self._counts[thing, reason] += 1
        self._first_places.setdefault((thing, reason), place)

    def report(self) -> None:
        for (thing, reason), count in self._counts.items():
            place = self._first_places[thing, reason]
            if count == 1:
                log.warning(f"skipped 1 {thing} {reason} ({place})")
            else:
                log.warning(f"skipped {count:,} {thing}s {reason} (first: {place})")
