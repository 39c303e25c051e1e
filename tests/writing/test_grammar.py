import pytest

from opinsum.writing.from_points.grammar import Outline, Slot, follows

SLOTS = Slot(1, "noun", "most"), Slot(1, "noun", "many"), Slot(-1, "bare", "some"), Slot(-1, "adjective", "few")
OUTLINE = Outline((1, -1), SLOTS, is_led=True, has_subject=True)
GOOD = "many <people> praise the <name-0> and <name-1>"
BAD = "some report <name-2> and a few find it <name-3>"


@pytest.mark.parametrize(
    "sentence",
    [
        f"{GOOD} , but {BAD}",
        f"although some <people> {BAD[5:]} , {GOOD.replace(' <people>', '')}",
        f"the <subject> wins praise for its <name-0> and <name-1> , though {BAD}",
        f"most <people> love the <name-0> and many like the <name-1> , though {BAD}",
    ],
)
def test_a_sentence_may_say_what_its_plan_says(sentence):
    assert follows([*sentence.split(), "."], OUTLINE)


@pytest.mark.parametrize(
    "sentence",
    [
        GOOD,
        f"{GOOD} and {BAD}",
        f"{GOOD.replace('many', 'most')} , but {BAD}",
        f"{GOOD.replace('many', 'some')} , but {BAD}",
        f"{GOOD.replace(' <people>', '')} , but {BAD}",
        f"{GOOD.replace('praise', 'dislike')} , but {BAD}",
        f"{GOOD.replace('the', 'the central')} , but {BAD}",
        f"{GOOD.replace('<name-1>', '<name-0>')} , but {BAD}",
        f"{GOOD.replace('praise the', 'find it')} , but {BAD}",
        f"{GOOD} , but {BAD.replace('a few ', '')}",
        f"{GOOD} , but {BAD.replace('report', 'report the')}",
        f"{GOOD.replace('<name-1>', '<name-2>')} , but {BAD.replace('<name-2>', '<name-1>')}",
        "",
    ],
)
def test_a_sentence_may_say_nothing_else(sentence):
    assert not follows([*sentence.split(), "."], OUTLINE)
