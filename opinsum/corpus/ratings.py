"""Ratings, however they are written, as stars out of 5."""

import logging
import re

from opinsum.corpus.cluster import Cluster
from opinsum.corpus.skipped import Skipped

log = logging.getLogger(__name__)

_NUMBER = r"(\d{1,9}(?:[.,]\d+)?(?:e[-+]?\d\d?)?)"
_RATING = re.compile(rf"([-+]?){_NUMBER}(?:\s*(?:/|out of|of)\s*{_NUMBER})?\s*(?:stars?|%)?", re.IGNORECASE)
_SCALES = (5, 10, 100)
_SHARE_ON_SCALE = 0.9  # so that a mistyped 55 cannot turn a column of stars into percentages


def as_rating(text: str) -> float | None:
    """Reads 4, 4,5, "4 stars" and "★★★★". A fraction, such as 8/10, is put on a scale of 5."""
    if "★" in text and not text.strip("★☆"):
        return text.count("★")
    if not (match := _RATING.fullmatch(text)):
        return None
    sign, number, scale = (part.replace(",", ".") for part in match.groups(default="5"))
    return float(sign + number) * (5 / float(scale)) if float(scale) else None


def to_stars(clusters: list[Cluster], skipped: Skipped) -> None:
    """Rescale in place. Only the whole input shows its scale: one film's 3, 4 and 5 may be out of 10."""
    ratings = sorted(rating for cluster in clusters for rating in cluster.ratings or () if rating is not None)
    if not ratings:
        return
    if -1 <= ratings[0] < 1 and ratings[-1] <= 1:
        low, high, fewest_stars = (-1 if ratings[0] < 0 else 0), 1, 1
    else:
        usual_top = ratings[int(_SHARE_ON_SCALE * len(ratings))]
        low, high, fewest_stars = 0, next((top for top in _SCALES if usual_top <= top), _SCALES[-1]), 0
    if high != 5:
        log.info(f"ratings are read on a scale from {low} to {high}")

    def stars(rating: float | None, cluster: Cluster) -> float | None:
        if rating is None:
            return None
        if not low <= rating <= high:
            skipped.add("rating", f"outside {low} to {high}", f"{rating:g} for {cluster.id}")
            return None
        return fewest_stars + (rating - low) * ((5 - fewest_stars) / (high - low))

    for cluster in clusters:
        if cluster.ratings:
            cluster.ratings = [stars(rating, cluster) for rating in cluster.ratings]
