"""The reader beside all-MiniLM-L6-v2, from text to vectors, on reviews of a domain that the reader never met."""

from collections import Counter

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


def operations(network, clauses, precision):
    """Of its products. A word's share of the gates counts once, and the heads' last layers are always float32."""
    words, tokens, steps = len(clauses.words), len(clauses.tokens), len(clauses.tokens) - len(clauses.sizes)
    lstm, on_token, on_clause = network.lstm, network.on_token, network.on_clause
    counts = Counter(float32=2 * (tokens * on_token[-1].weight.numel() + len(clauses) * on_clause[-1].weight.numel()))
    counts[precision] += 2 * (
        2 * (words * lstm.weight_ih_l0.numel() + steps * lstm.weight_hh_l0.numel())
        + tokens * on_token[0].weight.numel()
        + len(clauses) * (on_clause[0].weight.numel() + network.meaning.weight.numel())
    )
    return counts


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

    measure(work, "cpu", contender, read, has_vectors(len(clauses)), operations(reader.network, clauses, precision))


@pytest.mark.parametrize("precision", ["int8", "float32"])
def test_network(measure, sentences, precision):
    """The reader without the cutting of text into words and pieces."""
    reader, clauses = Reader.load(int8=precision == "int8"), Clauses.of(sentences)
    vectors, count = reader.word_vectors(clauses.words), operations(reader.network, clauses, precision)
    work = f"Reading {REVIEWS:,} reviews, {precision}, from word vectors on"
    measure(work, "cpu", "fused", lambda: reader.read(clauses, vectors).meaning, has_vectors(len(clauses)), count)
