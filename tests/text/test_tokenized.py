import numpy as np
import pytest

from opinsum import Cluster
from opinsum.special_ids import TITLE, UNKNOWN
from opinsum.text import TokenizedCorpus, Vocabulary
from opinsum.text.reviews import distinct_reviews
from opinsum.text.vocabulary import MERGED
from opinsum.text.words import TITLE_MARK
from opinsum.writing.abstractive.folder import film_rules


def corpus_of(*units, **fields):
    return TokenizedCorpus.from_clusters([Cluster(list(units), **fields)])


def tokens(sentences):
    return " ".join(sentences.lexicon.forms[form] for form in sentences.forms).replace(TITLE_MARK, "#")


@pytest.mark.parametrize(
    ("title", "unit", "masked"),
    [
        ("The Kid", 'I loved "The Kid," and the kid in it', "I loved # , and the kid in it"),
        ("The Kid", "Kid's charm lasts", "# 's charm lasts"),
        ("Alien: Covenant (2017)", "Covenant is dull in 2017", "# is dull in 2017"),
        ("Gimme The Loot", "GIMME THE LOOT or Gimme the Loot", "# or #"),
        ("C++ (a*b)", "C++ is hard", "# is hard"),
    ],
)
def test_titles_are_masked(title, unit, masked):
    assert tokens(corpus_of(unit, title=title).units) == masked


def test_a_missing_title_is_inferred_only_from_repeated_quotes():
    assert corpus_of('"Cold Sun" is fun.', 'I liked "Cold Sun."', "Cold Sun drags.").titles == ["Cold Sun"]
    assert corpus_of('No "Jaws" here.', "Meg Ryan shines.", "Meg Ryan drags.").titles == [""]


def test_units_are_sorted_sentences_that_know_their_review():
    corpus = TokenizedCorpus.from_clusters(
        [Cluster(["Zany. Bold.", ".", "Parental Content Review", "Calm."]), Cluster(["!"])]
    )
    assert list(corpus.units.text) == ["Bold.", "Calm.", "Zany."]
    assert list(corpus.units.origin) == [0, 3, 0]
    assert list(corpus.sizes) == [3, 0]


def test_held_out_units_leave_the_counts():
    held = corpus_of("A fine cast.", "A weak cast.").hold_out(np.array([True, False]))
    counts = dict(zip(held.units.lexicon.stems, held.counts.toarray()[0], strict=True))
    assert (counts["cast"], counts["fine"], counts["weak"]) == (1, 0, 1)
    assert list(held.references.text) == ["A fine cast."]


@pytest.mark.parametrize(
    ("text", "sign"),
    [
        ("A funny, moving film.", 1),
        ("It is not funny.", -1),
        ("The cast is charming, but the film is a dull mess.", -1),
        ("Although it is slow, it is a beautiful and rewarding film.", 1),
    ],
)
def test_sentiment(text, sign):
    assert sign * corpus_of(text).polarity[0] > 0.3


def test_names_and_rare_words_are_copied_through_placeholders():
    vocabulary = Vocabulary.build(
        corpus_of("a fine turn from Meg Ryan , and she shines in this ."), 200, rules=film_rules()
    )
    assert "ryan" not in vocabulary.ids
    units = ["A fine turn from Ada Quill.", "Quill shines in this zany Zed.", "Zany, and Quill shines."]
    encoding = vocabulary.encode(corpus_of(*units, title="Zed", references=["Quill shines in zany, odd Zed"]))
    name, rare = vocabulary.ids["<performer 0>"], vocabulary.ids["<rare word 0>"]
    assert list(encoding.unit_ids[4:6]) == [MERGED, name]
    assert list(encoding.reference_ids[[0, 3, 5, 6]]) == [name, rare, UNKNOWN, TITLE]
    assert [encoding.spell(0, name), encoding.spell(0, rare)] == ["Ada Quill", "zany"]


def test_a_director_is_told_from_an_actor():
    corpus = corpus_of(
        "Director Ada Quill gets a fine performance from Bo Lund.", "In Quill's film Lund plays Cy Marsh."
    )
    vocabulary = Vocabulary.build(corpus, 200, rules=film_rules())
    spelt = [
        vocabulary.encode(corpus).spell(0, vocabulary.ids[f"<{kind} 0>"])
        for kind in ("maker", "performer", "full name")
    ]
    assert spelt == ["Ada Quill", "Bo Lund", "Cy Marsh"]


def test_a_producer_a_part_and_another_film_take_no_ones_place():
    units = ["It is from producer Di Vane.", "A fine performance as Cy Marsh.", "With the star of The Orchard."]
    corpus = corpus_of(*units * 2, "So director Ada Quill is back.", "A fine performance from Bo Lund.")
    vocabulary = Vocabulary.build(corpus, 200, rules=film_rules())
    encoding = vocabulary.encode(corpus)
    assert encoding.spell(0, vocabulary.ids["<maker 0>"]) == "Ada Quill"
    assert encoding.spell(0, vocabulary.ids["<performer 0>"]) == "Bo Lund"
    assert vocabulary.ids["<performer 1>"] not in encoding.unit_ids


def test_a_plain_vocabulary_takes_case_from_the_input():
    corpus = corpus_of("Fine work from McQueen.", "GREAT FUN")
    vocabulary = Vocabulary.build(corpus, 50, placeholders=False)
    spelt = [vocabulary.encode(corpus).spell(0, vocabulary.ids[word]) for word in ("mcqueen", "fine", "great")]
    assert spelt == ["McQueen", "fine", "great"]


def test_extending_keeps_ids_and_adds_only_widespread_words():
    base = Vocabulary.build(corpus_of("a fine film"), 200)
    corpus = TokenizedCorpus.from_clusters([Cluster(["a fine kettle"])] * 40 + [Cluster(["a spout"])])
    assert base.extend(corpus, 500).words == [*base.words, "kettle"]


@pytest.mark.parametrize("whole_units", [False, True])
def test_sentences_that_the_reader_split_give_the_same_corpus(whole_units):
    footer = "This review is the opinion of one member of our own site."
    units = ["Great.", "GREAT.", "It ran, " * 60 + "and ran.", *(f"<b>Take {n}.</b> {footer}" for n in range(4))]
    split = {units[review.units[0]]: review.uncut for review in distinct_reviews(units)}
    reused, fresh = (
        TokenizedCorpus.from_clusters([Cluster(units)], whole_units=whole_units, already_split=known).units
        for known in (split, None)
    )
    assert (reused.text.tolist(), reused.origin.tolist()) == (fresh.text.tolist(), fresh.origin.tolist())
