"""The scale of one table's ratings: given, stated or guessed. Ratings leave here as stars out of 5."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from opinsum.corpus.cluster import Cluster
from opinsum.corpus.ratings import SCALE_IN_NAME, Rating
from opinsum.corpus.skipped import Guesses, Skipped
from opinsum.errors import OpinsumError

Stances = Callable[[Sequence[str]], Iterable[float]]  # 1 for praise, -1 for a complaint, 0 if mixed, nan if unknown

_GIVEN = re.compile(r"(?:(-?\d{1,9}(?:\.\d+)?)\s*(?:-|to|\.\.)\s*)?(-?\d{1,9}(?:\.\d+)?)")
_ENOUGH = 30  # ratings, for the highest of them to be the top of the scale
_BEYOND_DOUBT = 1000
_COMPARED = 24  # of the reviews rated well, and as many of those rated badly
_FEWEST_AGAINST = 3


@dataclass(frozen=True)
class Scale:
    """`worst` becomes `fewest_stars` and `best` becomes 5."""

    worst: float
    best: float
    fewest_stars: float = 1

    @classmethod
    def out_of(cls, top: float) -> "Scale":
        return cls(0, top, 1 if top == 1 else 0)

    @classmethod
    def parse(cls, given: float | str) -> "Scale":
        match = _GIVEN.fullmatch(str(given).strip())
        if match and match[1] and float(match[1]) != float(match[2]):
            return cls(float(match[1]), float(match[2]))
        if match and not match[1] and float(match[2]) > 0:
            return cls.out_of(float(match[2]))
        raise OpinsumError(f"a scale is its best rating, such as 10, or its worst and best, such as 5-1; not {given!r}")

    def __str__(self) -> str:
        return f"{self.worst:g} to {self.best:g}"

    def stars(self, number: float) -> float | None:
        if not min(self.worst, self.best) <= number <= max(self.worst, self.best):
            return None
        return min(
            5.0, self.fewest_stars + (number - self.worst) * ((5 - self.fewest_stars) / (self.best - self.worst))
        )


@dataclass
class Rated:
    """One table's ratings, each with its cluster and its unit's index. `is_optional` if nobody asked for them."""

    source: str
    labels: Sequence[str]
    is_optional: bool
    entries: list[tuple[Rating, Cluster, int]] = field(default_factory=list)


class _UnclearScaleError(OpinsumError):
    pass


@dataclass(frozen=True)
class Scaler:
    given: Scale | None
    stances: Stances | None
    skipped: Skipped
    guesses: Guesses

    def write_stars(self, rated: Rated) -> None:
        counts = Counter(rating for rating, _, _ in rated.entries)
        stars_fit = not self.given and all(rating.number <= 5 for rating in counts if rating.in_stars)
        tops = {rating: rating.out_of or (5 if rating.in_stars and stars_fit else 0) for rating in counts}
        try:
            unstated = self._unstated_scale(rated, counts, tops) if 0 in tops.values() else None
        except _UnclearScaleError as error:
            if not rated.is_optional:
                raise OpinsumError(f"{rated.source}: {error}") from None
            self.guesses.add(rated.source, f"the ratings are left out, since {error}", logging.WARNING)
            return
        self._announce(rated, None if self.given else unstated)
        scales = {rating: Scale(0, top, 0) if top else unstated for rating, top in tops.items()}
        stars = {rating: scale.stars(rating.number) for rating, scale in scales.items() if scale}
        for rating, cluster, index in rated.entries:
            if stars[rating] is None:
                self.skipped.add("rating", f"outside {scales[rating]}", f"{rating.number:g} for {cluster.id}")
                continue
            if cluster.ratings is None:
                cluster.ratings = [None] * len(cluster.units)
            cluster.ratings[index] = stars[rating]

    def _unstated_scale(self, rated: Rated, counts: Counter[Rating], tops: dict[Rating, float]) -> Scale:
        numbers = sorted(rating.number for rating in counts.elements() if not tops[rating])
        if self.given:
            if _share(numbers, self.given) < 0.5:
                raise OpinsumError(f"{rated.source}: most ratings lie outside {self.given}, the scale that was given")
            return self.given
        named = {Scale.out_of(int(top)) for label in rated.labels for top in SCALE_IN_NAME.findall(label) if int(top)}
        if len(named) == 1 and _share(numbers, *named) >= 0.9:
            scale = named.pop()
        else:
            # Among 8/10 and 9/10, a bare 8 is out of 10 too.
            stated = {Scale.out_of(top) for top in tops.values() if top}
            is_usual = len(stated) == 1 and 3 * len(numbers) <= 2 * counts.total() and _share(numbers, *stated) == 1
            scale = stated.pop() if is_usual else _guess(numbers)
            reaches_top = _share(numbers, Scale(0.9 * scale.best, scale.best)) >= 0.05
            if self.stances and not (len(numbers) >= _BEYOND_DOUBT and reaches_top):
                _compare_with_text([entry for entry in rated.entries if not tops[entry[0]]], scale, self.stances)
        return scale

    def _announce(self, rated: Rated, scale: Scale | None) -> None:
        if rated.is_optional and rated.entries:
            rest = f", on a scale from {scale}; --scale N sets another, and" if scale else ";"
            self.guesses.add(
                rated.source, f"reading the ratings in column {rated.labels[0]!r}{rest} --no-rating omits them"
            )
        elif scale:
            self.guesses.add(rated.source, f"ratings are read on a scale from {scale}; --scale N sets another")


def _share(numbers: Sequence[float], scale: Scale) -> float:
    low, high = sorted((scale.worst, scale.best))
    return sum(low <= number <= high for number in numbers) / len(numbers)


def _guess(numbers: Sequence[float]) -> Scale:
    """`numbers` are in order."""
    if -1 <= numbers[0] < 1 and numbers[-1] <= 1:
        return Scale(-1 if numbers[0] < 0 else 0, 1)
    unclear = _UnclearScaleError(
        f"ratings from {numbers[0]:g} to {numbers[-1]:g} do not show their scale; give the best possible with --scale N"
    )
    kept = _without_strays(numbers)
    if 10 * len(kept) < 9 * len(numbers):
        raise unclear
    highest, are_whole = kept[-1], all(number % 1 == 0 for number in set(kept))
    at_top = kept.count(highest) / len(kept) if len(kept) >= _ENOUGH else 0
    if highest in (7, 20, 50) and at_top >= 0.1:
        return Scale.out_of(highest)
    may_be_shorter = highest in (6, 7) or (highest in (3, 4) and at_top >= 0.25 and len(set(kept)) > 2)
    if (are_whole and may_be_shorter) or 10 < highest <= 50:
        raise unclear
    return Scale.out_of(next(top for top in (5, 10, 100) if highest <= top))


def _without_strays(numbers: Sequence[float]) -> list[float]:
    """A mistyped 55, or a 99 that stands for no answer, must not turn a column of stars into percentages."""
    for top in (5, 10):
        near, far = (sum(number > limit for number in numbers) / len(numbers) for limit in (top, 2 * top))
        if near <= 0.02 or near == far <= 0.1:
            return [number for number in numbers if 0 <= number <= top]
    return [number for number in numbers if 0 <= number <= 100]


def _compare_with_text(entries: Sequence[tuple[Rating, Cluster, int]], scale: Scale, stances: Stances) -> None:
    """Low marks out of 10 look like high ones out of 5, and 1 is the best mark in some surveys. The text tells."""
    sides: dict[int, list[str]] = {1: [], -1: []}
    for rating, cluster, index in entries:
        stars = scale.stars(rating.number)
        if stars is not None and not 2.5 < stars < 3.5 and cluster.kind == "reviews":
            sides[1 if stars > 3 else -1].append(cluster.units[index])
    for side, texts in sides.items():
        if len(texts) < _FEWEST_AGAINST:
            continue
        count = min(len(texts), _COMPARED)
        found = list(stances([texts[step * len(texts) // count] for step in range(count)]))
        against = found.count(-side)
        if against >= _FEWEST_AGAINST and against > found.count(side):
            rated, reads = ("well", "complaints") if side > 0 else ("badly", "praise")
            raise _UnclearScaleError(
                f"on a scale from {scale}, the reviews rated {rated} read as {reads} ({against} of {count} sampled); "
                "give the best possible rating with --scale N, or the worst and the best, as in --scale 5-1"
            )
