"""Which side each review takes: by its stars, or else by its text."""

import numpy as np

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.summary import Opinions


def stars_of(cluster: Cluster) -> np.ndarray:
    """NaN where there is no rating."""
    ratings = [None] * len(cluster.units) if cluster.ratings is None else list(cluster.ratings)
    if len(ratings) != len(cluster.units):
        raise OpinsumError(f"there are {len(ratings)} ratings for {len(cluster.units)} reviews")
    try:
        stars = np.array(ratings, dtype=float)
    except (TypeError, ValueError):
        raise OpinsumError("a rating must be a number or None") from None
    if ((stars < 0) | (stars > 5)).any():
        raise OpinsumError("ratings must be stars from 0 to 5; rescale them, or read them with read_clusters")
    return stars


def sides_of(stars: np.ndarray, by_text: np.ndarray) -> np.ndarray:
    """1, -1, 0 for mixed, or NaN for unknown."""
    return np.where(np.isnan(stars), by_text, 1.0 * (stars >= 3.5) - (stars <= 2.5))


def split(sides: np.ndarray) -> Opinions:
    positive, negative, mixed = (int(np.count_nonzero(sides == side)) for side in (1, -1, 0))
    return Opinions(positive, negative, mixed, len(sides) - positive - negative - mixed)


def clear_majority(opinions: Opinions) -> int:
    """1 or -1 if that side is half as large again as the other, and outnumbers the mixed reviews; or else 0."""
    least, most = sorted((opinions.positive, opinions.negative))
    if most < 1.5 * least or most <= opinions.mixed:
        return 0
    return 1 if opinions.positive == most else -1
