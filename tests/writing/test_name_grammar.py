import pytest

from opinsum.points.naming import Name
from opinsum.reading import bundled_reader, read_texts
from opinsum.writing.backing import Backing
from opinsum.writing.from_points.rating import is_grammatical

REVIEWS = [
    "The flat is well located.",
    "The bed is shorter than I expected.",
    "The notes are poorly written.",
    "My videos get censored.",
    "The bed is soft and the kitchen is clean.",
    "The coffee is bitter.",
]


@pytest.mark.parametrize(
    ("text", "form", "expected"),
    [
        ("well location", "noun", False),
        ("poorly written", "noun", False),
        ("censored", "noun", False),
        ("shorter", "adjective", False),
        ("well located", "adjective", True),
        ("poorly written", "adjective", True),
        ("bitter", "adjective", True),
        ("soft bed", "noun", True),
        ("clean kitchen", "noun", True),
        ("good speed", "noun", True),
    ],
)
def test_a_name_must_have_the_form_that_it_claims(text, form, expected):
    assert is_grammatical(Name(text, form), Backing(read_texts(bundled_reader(), REVIEWS))) == expected
