import math

import pytest

from opinsum.baselines.word_graph import MAX_GAP, MAX_LENGTH, Node, WordGraph

TAGS = {"the": "DT", "is": "VBZ", ".": ".", "but": "CC", "very": "RB", "so": "RB", "of": "IN"}
ADJECTIVES = {"clear", "loud", "tinny", "big"}


def best(*sentences):
    def node(word):
        return Node(word, "JJ" if word in ADJECTIVES else TAGS.get(word, "NN"))

    return WordGraph([[node(word) for word in sentence.split()] for sentence in sentences]).best_phrase()


def text(phrase):
    return " ".join(node.word for node in phrase.nodes)


def test_a_path_is_scored_by_its_redundancy_and_the_log_of_its_length():
    phrase = best("sound is clear .", "sound is clear .", "sound is tinny .", "sound .")
    assert text(phrase) == "sound is clear"
    assert phrase.score == pytest.approx((4 + 3 * math.log2(2) + 2 * math.log2(3)) / 3)
    assert phrase.sentences == {0, 1}


def test_support_may_skip_words_up_to_the_gap():
    def padded(count):
        return best("the sound is clear .", f"the sound is {'very ' * count}clear .")

    assert text(padded(MAX_GAP - 1)) == "the sound is clear"
    assert padded(MAX_GAP) is None


def test_endings_of_one_subject_are_stitched_best_first():
    said = ["sound is clear ."] * 4 + ["sound is big ."] * 3 + ["sound is tinny ."] * 2
    assert text(best(*said)) == "sound is clear , big and tinny"
    assert text(best(*said, "loud but tinny .")) == "sound is clear , big but tinny"


def test_an_ending_is_not_stitched_to_its_duplicate():
    assert text(best(*["sound is clear .", "sound is so very clear ."] * 2)).count("clear") == 1


def test_a_clause_goes_before_a_commoner_noun_phrase():
    assert text(best(*["big screen ."] * 9, *["sound is clear ."] * 2)) == "sound is clear"


@pytest.mark.parametrize(
    "sentences",
    [
        [],
        ["sound is clear ."],
        ["the sound .", "the sound ."],
        ["big screen of glass .", "big screen of steel ."],
    ],
)
def test_paths_that_are_unrepeated_ill_formed_or_cut_short_are_refused(sentences):
    assert best(*sentences) is None


def test_repetitive_text_ends_the_search():
    phrase = best(*["big screen big big screen screen " * 2] * 2)
    assert len(phrase.nodes) <= MAX_LENGTH
