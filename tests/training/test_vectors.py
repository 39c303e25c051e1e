import numpy as np
import pytest
import torch

from opinsum import OpinsumError
from opinsum.training.vectors import read_vectors, set_embedding

WORDS = [*"012345", "good", "absent", "café", "paris"]
VECTORS = {"Good": [9, 9, 9], "good": [1, 2, 3], "other": [0, 1, 0], "café": [4, 5, 6], "Paris": [7, 8, 0.5]}
LINES = "".join(f"{word} {' '.join(map(str, vector))} \n" for word, vector in VECTORS.items())


def save_spacy(path):
    nlp = pytest.importorskip("spacy").blank("en")
    for word, vector in VECTORS.items():
        nlp.vocab.set_vector(word, np.float32(vector))
    nlp.to_disk(path)


WRITERS = {
    "glove.txt": lambda path: path.write_text(LINES + "good name@domain.com 0 0 0\n", encoding="utf-8"),
    "word2vec.txt": lambda path: path.write_text("5 3\n" + LINES, encoding="utf-8"),
    "word2vec.bin": lambda path: path.write_bytes(
        b"5 3\n" + b"".join(f"{word} ".encode() + np.float32(row).tobytes() + b"\n" for word, row in VECTORS.items())
    ),
    "arrays.npz": lambda path: np.savez(path, words=list(VECTORS), vectors=np.float16(list(VECTORS.values()))),
    "spacy": save_spacy,
}


@pytest.mark.parametrize("name", WRITERS)
def test_each_format_gives_the_same_vectors_and_prefers_lower_case(name, tmp_path):
    WRITERS[name](tmp_path / name)
    ids, vectors = read_vectors(tmp_path / name, WORDS)
    assert dict(zip(ids.tolist(), vectors.tolist(), strict=True)) == {6: [1, 2, 3], 8: [4, 5, 6], 9: [7, 8, 0.5]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("empty.txt", b""),
        ("empty.npz", b""),
        ("prose.txt", b"good morning to you\n"),
        ("ragged.txt", "good 1 2 3\ncafé 1\n".encode()),
        ("foreign.txt", b"gut 1 2 3\n"),
        ("nan.txt", b"good 1 nan 3\n"),
        ("cut.bin", b"2 3\ngood \0\0\0\0"),
        ("text.npz", b"good 1 2 3\n"),
    ],
)
def test_a_bad_file_is_named(name, content, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(OpinsumError, match=name):
        read_vectors(tmp_path / name, WORDS)


def test_wide_vectors_keep_their_distances_at_the_scale_of_the_embedding():
    rng = np.random.default_rng(0)
    vectors = np.float32(100 * rng.normal(size=(40, 4)) @ rng.normal(size=(4, 30)))
    before = torch.from_numpy(np.float32(rng.normal(scale=0.1, size=(50, 4))))
    embedding = torch.nn.Embedding.from_pretrained(before.clone())
    set_embedding(embedding, np.arange(10, 50), vectors)
    rows = embedding.weight[10:]
    ratios = torch.pdist(rows) / torch.pdist(torch.from_numpy(vectors))
    assert (ratios.max() / ratios.min()).item() == pytest.approx(1, abs=1e-3)
    assert rows.std().item() == pytest.approx(before.std().item(), rel=0.02)
    assert torch.equal(embedding.weight[:10], before[:10])
