import numpy as np
import pytest

from opinsum import Cluster
from opinsum.summarizer.candidates import Candidates
from opinsum.summarizer.support import Support, WordClasses
from opinsum.summarizer.verdict import judge
from opinsum.text import Corpus, Vocabulary

FILM = Cluster(["A great turn by Meg Ryan.", "Two hours of great fun with Tom Hanks.", "The stars are never dull."])


@pytest.fixture(scope="module")
def film():
    seen = Corpus.from_clusters([FILM, Cluster(["A thriller from 1999, by Spielberg, with a star, is awful and"])])
    vocabulary = Vocabulary.build(seen, 100, placeholders=False)
    encoding = vocabulary.encode(Corpus.from_clusters([FILM]))
    return encoding, Support(encoding, WordClasses(vocabulary))


def test_only_supported_words_are_allowed(film):
    encoding, support = film
    words = ["is", "star", "ryan", "two", "thriller", "1999", "spielberg", "<unknown>"]
    assert [word for word in words if support.allowed[0, encoding.vocabulary.ids[word]]] == words[:4]


@pytest.mark.parametrize(
    ("text", "is_sound"),
    [
        ("two hours of great fun with meg ryan .", True),
        ("great fun with meg hanks .", False),
        ("great fun with two stars .", False),
        ("dull hours .", False),
        ("great fun . a turn .", False),
        ("great fun with the", False),
        ("great stars with a star .", False),
    ],
)
def test_soundness(film, text, is_sound):
    encoding = film[0]
    ids = np.array([encoding.vocabulary.ids[word] for word in text.split()])
    assert Candidates([ids], np.zeros(1), 0, film[1]).is_sound(0, judge(FILM, encoding.corpus, 0)) == is_sound
