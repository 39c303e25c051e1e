from pathlib import Path

import numpy as np
import pytest
import torch
from numerics import assert_close

import opinsum
from opinsum.reading import bundled_reader, read_texts, review_stances
from opinsum.reading import reader as reader_module
from opinsum.reading.network import SIZE, ReaderNetwork
from opinsum.text.clauses import Clauses


def test_each_clause_has_its_target_words_side_and_topic():
    reader = bundled_reader()
    read = read_texts(reader, ["We came on Monday.", "The staff were friendly, but the room was not clean."])
    reading, spell = read.reading, read.clauses.spell
    assert list(read.clause_sides) == [0, 1, -1]
    assert [(spell(*reading.target[clause]), spell(*reading.words[clause])) for clause in (1, 2)] == [
        (["staff"], ["friendly"]),
        (["room"], ["not", "clean"]),
    ]
    assert [reader.topics[row.argmax()] for row in reader.topic_shares(reading.topic[1:])] == ["staff", "cleanliness"]


def test_stances():
    texts = ["Never had any trouble with it.", "It never worked.", "Très bon produit, je recommande.", "ok but slow 👎"]
    np.testing.assert_equal(review_stances(texts), [1, -1, np.nan, -1])


def test_a_negated_fault_is_praise():
    assert list(review_stances(["The plot isn't predictable.", "Not boring.", "It has never crashed."])) == [1, 1, 1]


def test_a_text_is_read_alike_alone_and_among_thousands(monkeypatch):
    monkeypatch.setitem(reader_module._CHUNK, "cpu", 4096)
    text, reader = "The battery died in a day, though the screen is lovely.", bundled_reader()
    alone, last = read_texts(reader, [text]), read_texts(reader, ["It is a fine little thing, I think."] * 900 + [text])
    np.testing.assert_allclose(last.scores[-1], alone.scores[0], atol=1e-3)
    np.testing.assert_array_equal(last.reading.target[-2:] - last.clauses.starts[-3], alone.reading.target)


def random_text():
    """Sentences of none to five clauses, enough for several tasks."""
    random = np.random.default_rng(0)
    sizes = random.integers(0, 6, 70)
    lengths = random.integers(1, 9, sizes.sum())
    clauses = Clauses([], random.integers(0, 60, lengths.sum()), lengths, sizes)
    return clauses, [
        torch.randn(60, SIZE),
        *map(torch.from_numpy, (clauses.tokens, clauses.starts, clauses.first_clauses)),
    ]


@pytest.mark.parametrize(("quantized", "tolerance"), [(False, 2e-5), (True, 0.03)])
@torch.no_grad()
def test_the_native_network_agrees_with_the_one_that_is_trained(instruction_set, set_threads, quantized, tolerance):
    network, (clauses, text) = ReaderNetwork(1, 1).eval(), random_text()
    network.on_token[2].weight[-2:] *= 30  # or the tokens of a clause would weigh nearly alike
    native = network.pack(quantized)
    set_threads(1)
    alone = native(*text)
    set_threads(3)
    wanted = network.double().heads(text[0][text[1]].double(), clauses)
    for got, shared, want in zip(alone, native(*text), wanted, strict=True):
        assert_close(got, want, tolerance)
        assert torch.equal(got, shared)


@pytest.mark.parametrize(("part", "place", "value"), [(1, 5, 60), (1, 5, -1), (2, 1, 0), (2, -1, 10**6), (3, 1, 10**6)])
def test_the_native_network_refuses_places_outside_its_text(part, place, value):
    text = random_text()[1]
    text[part][place] = value
    with pytest.raises(ValueError, match=r"no word vector|must cover"):
        ReaderNetwork(1, 1).pack(False)(*text)


@pytest.mark.parametrize("texts", [[], [""], ["\ufe0f", "\ud83d", "\u0301"]])
def test_texts_without_words_are_read(texts):
    assert len(review_stances(texts)) == len(texts)


def test_all_the_bundled_weights_are_under_30_mb():
    files = (Path(opinsum.__file__).parent / "models").glob("*/*")
    assert 10e6 < sum(path.stat().st_size for path in files) < 30e6
