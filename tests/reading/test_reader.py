from pathlib import Path

import numpy as np
import pytest

import opinsum
from opinsum.reading import bundled_reader, read_texts, review_stances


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


def test_a_text_is_read_alike_alone_and_among_thousands():
    text, reader = "The battery died in a day, though the screen is lovely.", bundled_reader()
    alone, last = read_texts(reader, [text]), read_texts(reader, ["It is a fine little thing, I think."] * 900 + [text])
    np.testing.assert_allclose(last.scores[-1], alone.scores[0], atol=1e-3)
    np.testing.assert_array_equal(last.reading.target[-2:] - last.clauses.starts[-3], alone.reading.target)


@pytest.mark.parametrize("texts", [[], [""], ["\ufe0f", "\ud83d", "\u0301"]])
def test_texts_without_words_are_read(texts):
    assert len(review_stances(texts)) == len(texts)


def test_all_the_bundled_weights_are_under_30_mb():
    files = (Path(opinsum.__file__).parent / "models").glob("*/*")
    assert 10e6 < sum(path.stat().st_size for path in files) < 30e6
