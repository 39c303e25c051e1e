"""The reader beside all-MiniLM-L6-v2, from text to vectors, on reviews of a domain that the reader never met."""

import numpy as np
import pytest
from teachers import MiniLM

from opinsum import read_clusters
from opinsum.reading import Reader, bundled_reader
from opinsum.text.clauses import Clauses
from opinsum.text.reviews import sentences_of

REVIEWS = 2000
MINILM_FILES = {"MiniLM, int8": "model_quantized.onnx", "MiniLM, float32": "model.onnx"}


@pytest.fixture(scope="module")
def sentences(data_dir):
    reviews = [unit for cluster in read_clusters(data_dir / "reviews" / "clothing.jsonl.xz") for unit in cluster.units]
    return [sentence for review in reviews[:REVIEWS] for sentence in sentences_of(review)]


def has_vectors(count):
    def check(vectors):
        assert len(vectors) == count
        assert np.isfinite(vectors).all()
        assert np.median(vectors.std(0)) > 0

    return check


@pytest.mark.parametrize("precision", ["int8", "float32"])
@pytest.mark.parametrize("given", ["clauses", "sentences"])
@pytest.mark.parametrize("contender", ["fused", "MiniLM"])
def test_reading(measure, sentences, precision, given, contender):
    """The reader always gives a vector for each clause. MiniLM is given the same clauses, or the whole sentences."""
    clauses = Clauses.of(sentences)
    work = f"Reading {REVIEWS:,} reviews, {precision}, against {given}"
    if contender == "MiniLM":
        cut = [" ".join(clauses.spell(*clauses.starts[number : number + 2])) for number in range(len(clauses))]
        model, texts = MiniLM(MINILM_FILES[f"MiniLM, {precision}"]), cut if given == "clauses" else sentences
        measure(work, "cpu", contender, lambda: model.embed(texts), has_vectors(len(texts)))
        return
    reader = bundled_reader() if precision == "int8" else Reader.load()

    def read():
        own = Clauses.of(sentences)
        return reader.read(own, reader.word_vectors(own.words)).meaning

    measure(work, "cpu", contender, read, has_vectors(len(clauses)))
