"""Which way a cluster's reviews lean."""

from dataclasses import dataclass

import numpy as np

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.summary import Opinions
from opinsum.text import TokenizedCorpus

UNSURE = 0.15  # a sentiment nearer to zero than this is mixed
NEUTRAL_MOOD = 0.05  # of the movies whose summaries are as often good as bad
MOOD_SCALE = 0.15


@dataclass(frozen=True)
class Verdict:
    """`majority` is 1 or -1 if it is clear, else 0. `lean`, from -1 to 1, is what the summary is expected to say."""

    opinions: Opinions
    majority: int
    lean: float
    stances: np.ndarray  # of each unit's review: 1, 0 or -1

    def allows(self, polarity: np.ndarray) -> np.ndarray:
        return (polarity * self.majority > UNSURE) | (self.majority == 0)


def judge(cluster: Cluster, corpus: TokenizedCorpus, index: int) -> Verdict:
    """A review's stars decide its stance. Without them, the mean sentiment of its sentences does."""
    span = corpus.span(index)
    reviews, count = corpus.units.origin[span], len(cluster.units)
    sentences = np.bincount(reviews, minlength=count)
    sentiment = np.bincount(reviews, corpus.polarity[span], count) / np.maximum(sentences, 1)
    stars = _stars(cluster)
    rated = ~np.isnan(stars)
    stances = np.where(rated, 1 * (stars >= 3.5) - (stars <= 2.5), np.sign(sentiment) * (np.abs(sentiment) > UNSURE))
    positive, negative, mixed = (int(((stances == side) & (rated | (sentences > 0))).sum()) for side in (1, -1, 0))

    most, least = max(positive, negative), min(positive, negative)
    is_clear = most >= 1.5 * least and most > mixed
    majority = is_clear * (1 if positive > negative else -1)
    lean = float(lean_of(stances[rated].mean() if 2 * rated.sum() > count else corpus.mood[index]))
    return Verdict(
        Opinions(positive, negative, mixed), majority, majority if lean * majority < 0 else lean, stances[reviews]
    )


def lean_of(mood: np.ndarray) -> np.ndarray:
    return np.tanh((mood - NEUTRAL_MOOD) / MOOD_SCALE)


def _stars(cluster: Cluster) -> np.ndarray:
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
