"""The two corpora, split and cut to size."""

import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from opinsum.corpus import Cluster, read_clusters
from opinsum.errors import OpinsumError
from opinsum.experiments.archive import IDEBATE_FILE, MOVIES_FILE, unpack
from opinsum.experiments.sizes import Size

MOVIES, IDEBATE = "movies", "Idebate"
# The paper gives the sizes of its training, development and test sets, but not their members.
MOVIE_SPLIT, DEBATE_SPLIT = (2458, 536, 737), (450, 67, 150)


@dataclass(frozen=True)
class Dataset:
    name: str
    train: list[Cluster]
    dev: list[Cluster]
    test: list[Cluster]
    whole_test: list[Cluster]  # with all of their units


def read_datasets(source: Path, size: Size) -> list[Dataset]:
    """`source` is the authors' archive, or a folder with its two files at any depth.

    Films in the folder's movies/{train,dev,test}.jsonl are taken instead, with that split.
    """
    if not source.is_dir():
        with TemporaryDirectory() as scratch:
            unpack(source, Path(scratch))
            return read_datasets(Path(scratch), size)
    if any(source.glob("movies/train.jsonl*")):
        movies = [_read(source / "movies", f"{part}.jsonl") for part in ("train", "dev", "test")]
    else:
        movies = _split(_read(source, MOVIES_FILE), MOVIE_SPLIT, lambda cluster: cluster.id)
    # A claim's id is its debate's and a number. A debate's claims stay together.
    debates = _split(_read(source, IDEBATE_FILE), DEBATE_SPLIT, lambda cluster: cluster.id.partition("_")[0])
    return [_cut(MOVIES, movies, size), _cut(IDEBATE, debates, size)]


def _read(folder: Path, name: str) -> list[Cluster]:
    paths = sorted(folder.rglob(f"{name}*"))
    if not paths:
        raise OpinsumError(f"{folder}: found no {name}; `opinsum download` fetches both corpora")
    return [cluster for cluster in read_clusters(paths[0]) if cluster.references]


def _split(clusters: list[Cluster], sizes: tuple[int, int, int], key: Callable[[Cluster], str]) -> list[list[Cluster]]:
    """Sort the keys as text, and cut them in the proportions of `sizes`."""
    keys = sorted(set(map(key, clusters)))
    train, dev, _ = sizes
    dev_start, test_start = (round(len(keys) * count / sum(sizes)) for count in (train, train + dev))
    parts = map(set, (keys[:dev_start], keys[dev_start:test_start], keys[test_start:]))
    return [[cluster for cluster in clusters if key(cluster) in part] for part in parts]


def _cut(name: str, parts: list[list[Cluster]], size: Size) -> Dataset:
    if not all(parts):
        raise OpinsumError(f"{name}: too few clusters with a summary for a training, a development and a test set")
    train, dev, test = ([_thinned(cluster, size.cluster_units) for cluster in part] for part in parts)
    random.Random(0).shuffle(train)
    # Titles can be masked only where they are known, and sampling needs units to choose from.
    train.sort(key=lambda cluster: (not cluster.title, -len(cluster.units)))
    return Dataset(name, train[: size.training_clusters], dev, test, whole_test=parts[2])


def _thinned(cluster: Cluster, most: int | None) -> Cluster:
    if most is None or len(cluster.units) <= most:
        return cluster
    return replace(cluster, units=random.Random(cluster.id).sample(cluster.units, most), ratings=None)
