import pytest

from opinsum.reading.network import Tag
from opinsum.writing.from_points.claims import kept_places
from opinsum.writing.from_points.excerpts import Word


@pytest.mark.parametrize(
    ("claim", "kept"),
    [
        ("bans do stop crime", "bans do not really stop crime at night"),
        ("bans do not", "bans do not really stop crime at night"),
        ("stop crime at night", None),
        ("crime bans stop", None),
        ("bans do prisons fail", None),
    ],
)
def test_a_claim_is_an_unbroken_part_of_its_argument(claim, kept):
    words = "sadly , bans do not really stop crime at night , say police .".split()  # noqa: SIM905
    places = kept_places(claim.split(), [Word(word, Tag.VERB * (word == "stop")) for word in words])
    assert (places and " ".join(words[place] for place in places)) == kept
