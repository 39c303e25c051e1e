import pytest

FAST = ["It boils fast."] * 12
GOOD_LID, BAD_LID = ["The lid is great."], ["The lid is terrible."]


def test_a_thing_that_is_as_often_praised_as_faulted_is_disputed(bundled):
    summary = bundled.summarize(FAST + GOOD_LID * 8 + BAD_LID * 7)
    assert summary.text.endswith("boils fast; opinions differ on the lid.")
    assert set(summary.evidence) == {*FAST, *GOOD_LID, *BAD_LID}


def test_a_thing_stands_on_its_larger_side_alone(bundled):
    summary = bundled.summarize(FAST + GOOD_LID * 12 + BAD_LID * 3)
    assert summary.text.count("lid") == 1
    assert set(summary.evidence) == {*FAST, *GOOD_LID}


@pytest.mark.parametrize("stock_word", ["room", "decor", "staff", "service"])
def test_a_sentence_names_nothing_that_its_reviews_do_not(bundled, stock_word):
    reviews = ["The tables were filthy.", "Filthy, sticky floor.", "Such a cosy vibe.", "I love the cosy vibe."] * 2
    assert stock_word not in bundled.summarize(reviews).text


def test_reviews_that_share_only_their_side_get_that_side_and_its_quotations(bundled):
    liked = ["I love it.", "Highly recommended!", "Best thing I ever bought.", "Excellent.", "Five stars from me."]
    summary = bundled.summarize([*liked, "Never again."], ratings=[5] * 5 + [1])
    assert summary.text.startswith("Most reviewers")
    assert summary.evidence
    assert set(summary.evidence) <= set(liked)


def test_a_large_side_is_said_even_without_a_common_reason(bundled):
    disliked = ["Never again.", "Awful.", "Do not buy.", "I hate it.", "Terrible!", "One star."]
    summary = bundled.summarize(FAST + disliked, ratings=[5] * 12 + [1] * 6)
    assert summary.text.endswith("boils fast, though some reviews are negative.")
    assert set(summary.evidence) & set(disliked)
