import numpy as np
import pytest

from opinsum.points import Finding
from opinsum.points.grouping import Group
from opinsum.reading.network import Tag
from opinsum.summary import Point
from opinsum.text import tokenize
from opinsum.writing.from_points.excerpts import Word, root_shares
from opinsum.writing.from_points.faithful import follows_plan, is_borne_out
from opinsum.writing.plan import Part


def part(side, amounts):
    group = Group(side, [], np.zeros(0), np.zeros(0))
    forms = {name: "adjective" if name.startswith("not") else "noun" for name in amounts}
    return Part(
        side, [Finding(Point(name, "neutral", [], [], []), forms[name], group) for name in amounts], [*amounts.values()]
    )


PLAN = [
    part(1, {"good location": "most", "friendly staff": "many"}),
    part(-1, {"small rooms": "some", "not quiet": "few"}),
]
GOOD, BAD = (
    "many guests praise the location and friendly staff",
    "some find the rooms small and a few say it is not quiet",
)


@pytest.mark.parametrize(
    ("sentence", "is_true"),
    [
        (f"{GOOD}, but {BAD}.", True),
        (f"although {BAD}, {GOOD}.", True),
        (f"the hotel has a good location and friendly staff, though {BAD}.", True),
        (f"{GOOD}, but some say small rooms and a few say it is not quiet.", False),
        (f"{GOOD}.", False),
        (f"{GOOD} and {BAD}.", False),
        (f"{GOOD.replace('many', 'most')}, but {BAD}.", False),
        (f"{GOOD.replace('praise', 'dislike')}, but {BAD}.", False),
        (f"{GOOD.replace('praise', 'mention')}, but {BAD}.", False),
        (f"{GOOD}, but {BAD.replace('not ', '')}.", False),
        (f"{GOOD}, but {BAD.replace('a few ', '')}.", False),
        (f"{GOOD.replace('location', 'central location')}, but {BAD}.", False),
        (f"many guests praise the friendly location and staff, but {BAD}.", False),
    ],
)
def test_a_sentence_says_what_its_plan_says(sentence, is_true):
    assert follows_plan(tokenize(sentence), PLAN, "hotel") == is_true


@pytest.mark.parametrize(
    ("name", "is_right"),
    [
        *((name, True) for name in ("poor rooms", "small rooms", "room problems", "low value")),
        *((name, False) for name in ("dirty rooms", "small and", "small bed", "quiet rooms", "poor small", "no rooms")),
    ],
)
def test_a_name_joins_what_its_remarks_join(name, is_right):
    def remark(target, said, is_negated=False):
        return [Word(target, Tag.NOUN, is_target=True), Word("was"), Word(said, Tag.ADJECTIVE, False, True, is_negated)]

    remarks = [
        *[remark("room", "small"), remark("bed", "hard"), remark("room", "quiet", True)] * 3,
        remark("room", "dirty"),
    ]
    spare = {"poor", "problem", "low", "valu", "no"}
    is_borne = is_borne_out(name.split(), remarks, root_shares(remarks), spare, {"low value", "no rooms"})
    assert is_borne == is_right
