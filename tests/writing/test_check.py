import random

import pytest

from opinsum.reading import bundled_reader, read_texts
from opinsum.text.rendering import render
from opinsum.text.words import TITLE_MARK
from opinsum.writing.abstractive.folder import film_rules
from opinsum.writing.check import check
from opinsum.writing.witnesses import Witnesses

FILM = [
    "A charming comedy from director Ada Quill.",
    "A charming film, and a funny one.",
    "Bo Lund gives a great performance.",
    "Bo Lund is terrific as the monk.",
    "Cy Marsh gives a terrible performance.",
    "The songs are beautiful.",
    "It has a predictable plot.",
    "Such a predictable plot.",
    "It lacks suspense.",
    "The singing is lovely.",
    "It is never sentimental.",
    "The scenery is breathtaking.",
    "The story takes place in Rome.",
]
KETTLE = ["A sturdy kettle.", "The lid is flimsy.", "It has a comfortable handle.", "The cord is too short."]


def mended(reviews, texts, roles=()):
    reader = bundled_reader()
    sentences = [[TITLE_MARK if word == "T" else word.replace("_", " ") for word in text.split()] for text in texts]
    [results] = check(reader, [Witnesses(read_texts(reader, reviews), "Kiln", roles)], [sentences])
    return [render(result.words, "Kiln") if result.words else None for result in results]


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("from director Ada_Quill , with beautiful songs", " from director Ada Quill, with beautiful songs"),
        ("with a great performance from Bo_Lund", " with a great performance from Bo Lund"),
        ("with a great performance from Ada_Quill", ""),
        ("with a great performance from Cy_Marsh and Bo_Lund", " with a great performance from Bo Lund"),
        ("with a breathtaking performance from Bo_Lund", " with a great performance from Bo Lund"),
        ("from director Bo_Lund", " from Bo Lund"),
        ("with breathtaking songs and breathtaking scenery", " with breathtaking scenery"),
        (", but it lacks the suspense of the singing", ", but it lacks suspense"),
        (", but it suffers from a terrible singing", None),
        (", but it has a flimsy plot", ", but it has a predictable plot"),
        ("about the story", ""),
        ("that wastes Cy_Marsh", ""),
        ("with kids or songs", " with songs"),
        ("with the singing of Bo_Lund", ""),
        ("with great performances from Cy_Marsh and Bo_Lund", " with a great performance from Bo Lund"),
        ("with great performances from Cy_Marsh and Ada_Quill", ""),
        (", but it has beautiful songs", None),
        (", but the singing is lovely", None),
        (", but the story lacks emotion", None),
        (", but the story lacks suspense", ", but the story lacks suspense"),
    ],
)
def test_what_no_review_joins_is_cut_or_replaced(written, expected):
    found = mended(FILM, [f"T is a charming comedy {written} ."], film_rules().roles)
    assert found == [None if expected is None else f"Kiln is a charming comedy{expected}."]


@pytest.mark.parametrize(
    ("adjectives", "expected"),
    [
        ("sentimental and charming", "charming"),
        ("hilarious and funny", "charming and funny"),
        ("charming , gory , and epic", "charming and funny"),
    ],
)
def test_an_adjective_that_is_negated_redundant_or_unsaid_goes(adjectives, expected):
    assert mended([*FILM, "It is hilarious."], [f"T is a {adjectives} film ."]) == [f"Kiln is a {expected} film."]


def test_a_sentence_that_has_lost_its_opinion_is_refused():
    assert mended([*FILM[2:], "A comedy."], ["T is a comedy with a great performance from Cy_Marsh ."]) == [None]


def test_a_sentence_does_not_miss_what_it_grants():
    reviews = [*FILM, "It lacks jokes.", "There are few jokes."]
    texts = [f"T is a {adjective} film , but it lacks jokes ." for adjective in ("charming", "funny")]
    assert mended(reviews, texts) == ["Kiln is a charming film, but it lacks jokes.", None]


def test_the_second_of_two_owners_is_not_cut_alone():
    assert mended(FILM, ["Ada_Quill and Di_Nobody 's T is a charming comedy ."]) == [None]


def test_a_surname_is_no_adjective():
    text = ["T is a lively and charming comedy ."]
    assert mended([*FILM, "A lively film."], text) == ["Kiln is a lively and charming comedy."]
    assert mended([*FILM, "It stars Di Lively.", "Even Lively is good."], text) == [
        "Kiln is a funny and charming comedy."
    ]


def test_the_check_needs_no_rules():
    texts = ["the lid is flimsy .", "the handle is flimsy .", "it is a sturdy kettle with a comfortable cord ."]
    assert mended(KETTLE, texts) == ["The lid is flimsy.", None, "It is a sturdy kettle."]


def test_any_heap_of_words_is_only_shortened():
    heap = "T is a the and , . but with of from despite 's lack little Bo_Lund charming comedy plot never U.S. --"
    draw = random.Random(0)
    texts = [" ".join(draw.choices(heap.split(), k=draw.randint(1, 12))) for _ in range(300)]
    found = mended(FILM, texts, film_rules().roles)
    assert any(found)
    for text, result in zip(texts, found, strict=True):
        assert len((result or "").split()) <= len(text.replace("_", " ").split())
