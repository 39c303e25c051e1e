"""Pre-trained word vectors as the start of the embeddings."""

import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import nn

from opinsum.errors import OpinsumError
from opinsum.special_ids import FIRST_WORD

Entries = Iterator[tuple[str, np.ndarray]]


def read_vectors(source: Path, words: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The ids of the lower-case `words` that `source` has, in any case, and their vectors."""
    ids = {word: index for index, word in enumerate(words) if index >= FIRST_WORD}
    found: dict[int, np.ndarray] = {}
    try:
        for word, vector in _entries(source, set(ids)):
            index = ids.get(word.lower())
            if index is not None and (word in ids or index not in found):
                found[index] = vector
        vectors = np.array(list(found.values()), dtype=np.float32)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise OpinsumError(f"{source}: cannot read word vectors: {error}") from error
    if not vectors.size:
        raise OpinsumError(f"{source}: has no vector for any word of the training text")
    if not np.isfinite(vectors).all():
        raise OpinsumError(f"{source}: a vector holds a value that is not finite")
    return np.array(list(found)), vectors


@torch.no_grad()
def set_embedding(embedding: nn.Embedding, ids: np.ndarray, vectors: np.ndarray) -> None:
    """Write `vectors` into rows `ids` at the scale that the rows had. Wider ones keep their principal components."""
    rows = torch.from_numpy(vectors)
    if rows.shape[1] > embedding.embedding_dim:
        centred = rows.double() - rows.double().mean(0)
        axes = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -embedding.embedding_dim :]
        rows = (centred @ axes).float()
    scale = embedding.weight.std() / rows.square().mean().sqrt().clamp(min=1e-12)
    embedding.weight[torch.from_numpy(ids), : rows.shape[1]] = rows * scale


def _entries(path: Path, wanted: set[str]) -> Entries:
    if path.is_dir():
        return _spacy(path, wanted)
    if path.suffix == ".npz":
        with np.load(path) as arrays:
            return zip(arrays["words"].tolist(), arrays["vectors"], strict=True)
    return _binary(path) if path.suffix == ".bin" else _text(path, wanted)


def _spacy(folder: Path, wanted: set[str]) -> Entries:
    try:
        from spacy.vocab import Vocab
    except ImportError:
        raise OpinsumError("reading a spaCy model needs spaCy: pip install spacy") from None
    files = sorted(folder.glob("**/vocab/vectors"))
    if not files:
        raise ValueError("the folder holds no spaCy model")
    vocab = Vocab().from_disk(files[0].parent)
    forms = (form for word in sorted(wanted) for form in (word, word.title()))
    return ((form, np.asarray(vocab.get_vector(form))) for form in forms if vocab.has_vector(form))


def _text(path: Path, wanted: set[str]) -> Entries:
    """GloVe's format, and word2vec's, which opens with a line of two sizes. Some of GloVe's words hold spaces."""
    with path.open(encoding="utf-8", errors="replace", newline="\n") as lines:
        first = lines.readline().split()
        has_header = len(first) == 2
        width = int(first[1]) if has_header else len(first) - 1
        if not has_header:
            lines.seek(0)
        for line in lines:
            if line.partition(" ")[0].lower() in wanted:
                word, *numbers = line.rstrip().rsplit(" ", width)
                yield word, np.array(numbers, dtype=np.float32)


def _binary(path: Path) -> Entries:
    """word2vec's binary format: a line of two sizes, then each word, a space and its float32 values."""
    with path.open("rb") as file:
        count, width = map(int, file.readline(100).split())
        if count * width * 4 > path.stat().st_size:
            raise ValueError("the file is shorter than its first line says")
        for _ in range(count):
            word = bytearray()
            while (byte := file.read(1)) not in (b" ", b""):
                word += byte
            yield word.decode(errors="replace").lstrip("\n"), np.frombuffer(file.read(4 * width), "<f4", width)
