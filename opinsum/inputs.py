"""`read_clusters` for users: a scale of ratings that had to be guessed is checked against the reviews' text."""

from collections.abc import Iterable, Sequence
from functools import wraps
from typing import Any

from opinsum import corpus


def _stances(texts: Sequence[str]) -> Iterable[float]:
    # Imported here, so that only an input with a doubtful scale waits for it.
    from opinsum.reading import review_stances

    return review_stances(texts)


@wraps(corpus.read_clusters, assigned=["__doc__"])
def read_clusters(source: Any, **options: Any) -> list[corpus.Cluster]:
    options.setdefault("stances", _stances)
    return corpus.read_clusters(source, **options)
