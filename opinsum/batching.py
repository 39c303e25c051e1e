"""Clusters in batches, and a large one's reviews in chunks, so that memory follows neither."""

from collections.abc import Iterable, Iterator, Sequence

from opinsum.corpus import Cluster
from opinsum.corpus.cluster import as_kind
from opinsum.errors import OpinsumError
from opinsum.points.sides import stars_of
from opinsum.text.reviews import Review

_BATCH_CLUSTERS, _BATCH_CHARACTERS = 128, 2_000_000
_CHUNK_CHARACTERS = 600_000


def batches(clusters: Iterable[Cluster]) -> Iterator[list[Cluster]]:
    """A bad cluster is named in an error, once those before it have been given."""
    batch: list[Cluster] = []
    characters = 0
    for number, cluster in enumerate(clusters, 1):
        try:
            _check(cluster)
        except OpinsumError as error:
            if batch:
                yield batch
            name = repr(cluster.id or cluster.name) if isinstance(cluster, Cluster) and cluster.name else number
            raise OpinsumError(f"cluster {name}: {error}") from None
        batch.append(cluster)
        characters += sum(map(len, cluster.units))
        if len(batch) == _BATCH_CLUSTERS or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def chunks(reviews: Sequence[Review]) -> Iterator[Sequence[Review]]:
    """At least one, though it may be empty."""
    start = characters = 0
    for place, review in enumerate(reviews):
        if characters >= _CHUNK_CHARACTERS:
            yield reviews[start:place]
            start, characters = place, 0
        characters += sum(map(len, review.sentences))
    yield reviews[start:]


def _check(cluster: Cluster) -> None:
    if not isinstance(cluster, Cluster):
        raise OpinsumError(f"expected a Cluster, not {type(cluster).__name__}; opinsum.read_clusters makes them")
    for text in (cluster.title, *cluster.units):
        if not isinstance(text, str):
            raise OpinsumError(f"reviews and titles must be text, not {type(text).__name__}")
    if not any(unit.strip() for unit in cluster.units):
        raise OpinsumError("there is no text to summarise")
    as_kind(cluster.kind)
    stars_of(cluster)
