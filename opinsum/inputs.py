"""`read_clusters` for users: a scale of ratings that had to be guessed is checked against the reviews' text."""

from collections.abc import Iterable, Sequence
from functools import wraps
from typing import Any

from opinsum import corpus

_UNSURE = 0.15  # a sentiment nearer to zero than this is mixed


def _stances(texts: Sequence[str]) -> Iterable[float]:
    # Imported here, so that only an input with a doubtful scale waits for it.
    from opinsum.text import TokenizedCorpus

    moods = TokenizedCorpus.from_clusters(corpus.Cluster([text]) for text in texts).mood
    return [int(mood > _UNSURE) - int(mood < -_UNSURE) for mood in moods]


@wraps(corpus.read_clusters, assigned=["__doc__"])
def read_clusters(source: Any, **options: Any) -> list[corpus.Cluster]:
    options.setdefault("stances", _stances)
    return corpus.read_clusters(source, **options)
