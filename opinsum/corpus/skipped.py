"""What a reader tells its user: what it left out, and what it guessed."""

import logging
from collections import Counter

log = logging.getLogger(__name__)


class Skipped:
    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str]] = Counter()
        self._first_places: dict[tuple[str, str], object] = {}

    def add(self, thing: str, reason: str, place: object) -> None:
        self._counts[thing, reason] += 1
        self._first_places.setdefault((thing, reason), place)

    def report(self) -> None:
        for (thing, reason), count in self._counts.items():
            place = self._first_places[thing, reason]
            if count == 1:
                log.warning(f"skipped 1 {thing} {reason} ({place})")
            else:
                log.warning(f"skipped {count:,} {thing}s {reason} (first: {place})")


class Guesses:
    """Each is told once, however many files it was made for."""

    def __init__(self) -> None:
        self._sources: dict[tuple[str, int], list[str]] = {}

    def add(self, source: str, guess: str, level: int = logging.INFO) -> None:
        self._sources.setdefault((guess, level), []).append(source)

    def report(self) -> None:
        for (guess, level), (first, *others) in self._sources.items():
            log.log(level, f"{first}{f' and {len(others):,} more' if others else ''}: {guess}")
