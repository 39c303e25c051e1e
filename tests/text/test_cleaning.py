import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opinsum.text.clauses import LONGEST_CLAUSE, WORD, Clauses
from opinsum.text.cleaning import own_sentences
from opinsum.text.reviews import distinct_reviews, sentences_of
from opinsum.text.splitting import LONGEST_SENTENCE


@pytest.mark.parametrize(
    ("review", "sentences"),
    [
        ("<ul><li>Quiet</li><li>Very <b>fast</b></li></ul><script>x()</script>", ["Quiet", "Very fast"]),
        ("&lt;p&gt;Fish &amp; chips&lt;/p&gt;", ["Fish & chips"]),
        ("I <3 it, and paid < 10 > nothing", ["I <3 it, and paid < 10 > nothing"]),
        ("## Verdict\n**Very** good, see [this](https://example.com/a).", ["Verdict", "Very good, see this."]),
        ("[h1]Fun[/h1][b]Short[/b] levels", ["Fun", "Short levels"]),
        ("\x1b[32mBoils fast\x1b[0m", ["Boils fast"]),
        ("[B]ut it drag[s] [i]badly[/I]", ["[B]ut it drag[s] badly"]),
        ("Pros:\r\n• light • cheap\r\nCons:\r\n1) loud\r\n2) slow", ["light", "cheap", "loud", "slow"]),
        ("I give it a 1. Never again.", ["I give it a 1.", "Never again."]),
        ("✅ Trip Verified | Late again. Rude crew.", ["Late again.", "Rude crew."]),
        ("Not Verified | Late again.", ["Late again."]),
        ("5.0 out of 5 stars Works well. 12 people found this helpful", ["Works well."]),
        ("4/5 of the keys stuck.", ["4/5 of the keys stuck."]),
        ("[This review was collected as part of a promotion.] Creamy.", ["Creamy."]),
        ("Cold food. Management response: We are sorry.", ["Cold food."]),
        ("Crashes.\nDeveloper Response:\nPlease write to us.", ["Crashes."]),
        ("Cold food. Reply from Kestrel Cafe: So sorry!", ["Cold food."]),
        ("I got no response from the owner. Avoid.", ["I got no response from the owner.", "Avoid."]),
        ("Still no reply from the seller: avoid them.", ["Still no reply from the seller: avoid them."]),
        ("(Translated by Google) Very good\n(Original)\nMuy bueno", ["Very good"]),
        ("It weighs 2 kg. and folds flat.", ["It weighs 2 kg. and folds flat."]),
        ("Quiet! 😍 It came late.", ["Quiet! 😍", "It came late."]),
    ],
)
def test_a_writers_own_sentences(review, sentences):
    assert own_sentences(review) == sentences


def test_a_wrapped_line_stays_in_its_sentence():
    review = "We had been looking for a kettle like this one for a very long\ntime, and it is quiet."
    assert own_sentences(review) == [review]


@pytest.mark.parametrize("review", ["and then tea " * 300, "水" * 1000, "a," * 900])
def test_a_run_on_is_cut_and_nothing_is_lost(review):
    parts = sentences_of(review)
    assert max(map(len, parts)) <= LONGEST_SENTENCE
    assert "".join(parts).replace(" ", "") == review.replace(" ", "")


def test_short_answers_each_count_and_a_pasted_text_once():
    pasted = "Visit my channel for cheap discount codes today."
    reviews = distinct_reviews(["Too slow", pasted, "too  slow", f"<p>{pasted}</p>", "Too slow"])
    assert [(sorted(review.units), len(review.voices)) for review in reviews] == [([0, 2, 4], 3), ([1, 3], 1)]


def test_a_footer_of_many_reviews_is_dropped():
    footer = "Sent from the feedback form of our wonderful new website."
    reviews = distinct_reviews([f"{text} {footer}" for text in ("Loud.", "Slow.", "Leaks.")])
    assert sorted(review.sentences for review in reviews) == [["Leaks."], ["Loud."], ["Slow."]]


def test_clauses():
    clauses = Clauses.of(["Clean, and quiet but it did n't last.", "", "Fine"])
    cut = [" ".join(clauses.spell(*clauses.starts[number : number + 2])) for number in range(len(clauses))]
    assert cut == ["Clean ,", "and quiet", "but it did n't last .", "Fine"]
    assert list(clauses.sizes) == [3, 0, 1]


@settings(derandomize=True, max_examples=60)
@given(
    st.lists(st.lists(st.sampled_from(["and", ",", "a", "b'", "\0", "😍", "\ufe0f", " "]), max_size=50).map(" ".join))
)
def test_clauses_hold_every_word_once(sentences):
    clauses = Clauses.of(sentences)
    for number, sentence in enumerate(sentences):
        assert clauses.spell(*clauses.sentence_starts[number : number + 2]) == WORD.findall(sentence.replace("\0", " "))
    assert all(0 < length <= LONGEST_CLAUSE for length in clauses.lengths)
