import numpy as np
import pytest

from opinsum import Cluster
from opinsum.text import TokenizedCorpus, Vocabulary
from opinsum.writing.abstractive.candidates import Candidates
from opinsum.writing.abstractive.folder import film_rules
from opinsum.writing.abstractive.support import Support, WordClasses

FILM = Cluster(["A great turn by Meg Ryan.", "Two hours of great fun with Tom Hanks.", "The stars are never dull."])


@pytest.fixture(scope="module")
def film():
    seen = TokenizedCorpus.from_clusters(
        [FILM, Cluster(["A thriller from 1999, by Spielberg, with a star, is awful and"])]
    )
    vocabulary = Vocabulary.build(seen, 100, placeholders=False)
    encoding = vocabulary.encode(TokenizedCorpus.from_clusters([FILM]))
    return encoding, Support(encoding, WordClasses(vocabulary))


def test_only_supported_words_are_allowed(film):
    encoding, support = film
    words = ["is", "star", "ryan", "two", "thriller", "1999", "spielberg", "<unknown>"]
    assert [word for word in words if support.allowed[0, encoding.vocabulary.ids[word]]] == words[:4]


def candidates_of(units, *texts):
    corpus = TokenizedCorpus.from_clusters([Cluster(units)])
    vocabulary = Vocabulary.build(corpus, 300, rules=film_rules())
    hypotheses = [np.array([vocabulary.ids[word.replace("_", " ")] for word in text.split()]) for text in texts]
    support = Support(vocabulary.encode(corpus), WordClasses(vocabulary))
    return Candidates(hypotheses, -1.0 - np.arange(len(texts)), 0, support)


def test_a_mended_hypothesis_keeps_its_score_and_may_use_only_allowed_words():
    candidates = candidates_of(["a fine , long film ."], "a fine , long film .", "a long film .")
    mended = candidates.mended({0: ["a", "fine", "film", "."], 1: ["a", "short", "film", "."]})
    assert (len(mended.hypotheses), mended.text(0), list(mended.cuts)) == (1, "A fine film.", [2])
    assert list(mended.log_probabilities) == [candidates.log_probabilities[0]]


@pytest.mark.parametrize(
    ("text", "misused"),
    [
        ("a great thriller from director <maker_0> , with few chases .", []),
        ("a great thriller from the <maker_0> brothers .", ["<maker 0>"]),
        ("a thrilling thriller from the <maker_0> .", ["<maker 0>", "thriller"]),
        ("a best-selling thriller .", ["best-selling"]),
        ("a great chases , with few gore .", ["chases", "gore"]),
        ("a great chase , with great chases .", ["great", "chases"]),
    ],
)
def test_the_word_at_fault_is_named(text, misused):
    units = [
        "A great thriller from director Ada Quill, with few brothers.",
        "It is one chase, then more thrilling chases and the gore.",
        "So it is best-selling , and from producer Di Vane.",
    ]
    candidates = candidates_of(units, text)
    assert [candidates.encoding.vocabulary.words[token] for token in candidates.misused(0)] == misused


def test_joins_that_no_review_makes_are_counted():
    candidates = candidates_of(
        ["the room was small .", "the staff was kind ."], "the room was small .", "the room was kind ."
    )
    assert list(candidates.unseen_pairs()) == [0, 1]
    assert list(candidates.new_phrases) == [0, 1]


def test_one_voice_in_many_makes_no_superlative_and_no_name():
    candidates = candidates_of(["The best and oddest since Cy Marsh.", *["a fine film"] * 40], "fine")
    ids, allowed = candidates.encoding.vocabulary.ids, candidates.support.allowed[0]
    assert [allowed[ids[word]] for word in ("oddest", "best", "<full name 0>")] == [True, False, False]


@pytest.mark.parametrize(
    ("text", "is_sound"),
    [
        ("two hours of great fun with meg ryan .", True),
        ("great fun with meg hanks .", False),
        ("great fun with two stars .", False),
        ("great fun . a turn .", False),
        ("great fun with the", False),
        ("great stars with a star .", False),
    ],
)
def test_soundness(film, text, is_sound):
    encoding = film[0]
    ids = np.array([encoding.vocabulary.ids[word] for word in text.split()])
    assert Candidates([ids], np.zeros(1), 0, film[1]).is_well_formed(0) == is_sound


def test_film_rules_tie_a_model_to_films_only_if_it_learns_from_films():
    films, kettles = (TokenizedCorpus.from_clusters([Cluster([text])]).units for text in ("A fine film.", "It leaks."))
    assert film_rules().fitted_to(films) == film_rules()
    assert (film_rules().fitted_to(kettles).marks, film_rules().fitted_to(kettles).roles) == ("", film_rules().roles)
