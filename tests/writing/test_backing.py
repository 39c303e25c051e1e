import pytest

from opinsum.reading import bundled_reader, read_texts
from opinsum.writing.backing import Backing
from opinsum.writing.from_points.meanings import claims_of

REVIEWS = [
    "The room was too small.",
    "Sadly our rooms were small and dirty.",
    "The bed was horribly hard.",
    "The room was not quiet.",
    "We loved the helpful TAs.",
    "There was no parking, which was annoying, but the TAs were great.",
]


@pytest.fixture(scope="module")
def backing():
    return Backing(read_texts(bundled_reader(), REVIEWS))


@pytest.mark.parametrize(
    ("name", "form", "side", "reviews"),
    [
        ("poor rooms", "noun", -1, 3),
        ("small rooms", "noun", -1, 2),
        ("dirty rooms", "noun", -1, 1),
        ("not quiet", "adjective", -1, 1),
        ("no parking", "noun", -1, 1),
        ("good rooms", "noun", 1, 0),
        ("small bed", "noun", -1, 0),
        ("quiet rooms", "noun", -1, 0),
        ("no rooms", "noun", -1, 0),
        ("poor decor", "noun", -1, 0),
    ],
)
def test_a_name_is_backed_by_the_reviews_that_join_its_words_on_its_side(backing, name, form, side, reviews):
    assert max(map(backing.voices, claims_of(name.split(), form, side))) == reviews


def test_a_word_keeps_the_capitals_that_its_reviews_give_it(backing):
    assert [backing.spelling(word) for word in ("tas", "sadly", "room", "decor")] == ["TAs", "sadly", "room", "decor"]
