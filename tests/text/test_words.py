import pytest
from hypothesis import given
from hypothesis import strategies as st

from opinsum.text import clean, content_stems, split_sentences, tokenize
from opinsum.text.cleaning import own_sentences
from opinsum.text.rendering import render
from opinsum.text.words import TITLE_MARK, is_number


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("It’s Damon's well-acted film, isn't it?", "It's Damon 's well-acted film , isn't it ?"),
        ("Damon 's best—by far…", "Damon 's best -- by far ..."),
        ("[The film] costs $1,200.50 in the U.S.", "The film costs $ 1,200.50 in the U.S."),
        ("Dr. No meets Samuel L. Jackson.", "Dr. No meets Samuel L. Jackson ."),
        ("отличный фильм!", "отличный фильм !"),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


def test_content_stems():
    assert content_stems("The performances aren't very moving.") == {"perform", "move"}


def test_numbers():
    words = ["3d", "1999", "two-hour", "third", "tender", "often"]
    assert [word for word in words if is_number(word)] == words[:4]


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. No has gadgets (e.g. a laser) galore."],
        ["Mamma Mia! is fun, and J. J. Abrams gets 3.5 stars at example.com today."],
        ["Slow... Very slow . . . Too slow."],
        ['He said "go."', "We went!", "Why?"],
        ["great sound.", "the case broke"],
    ],
)
def test_sentences(sentences):
    assert split_sentences(" ".join(sentences)) == sentences


def test_sentences_without_a_space_between():
    assert own_sentences("It broke.Then it leaked.<br />Avoid.") == ["It broke.", "Then it leaked.", "Avoid."]


@given(st.text(alphabet="aB .!?\"')\n。"))
def test_splitting_loses_nothing(text):
    sentences = split_sentences(text)
    assert all(sentence in text for sentence in sentences)
    assert "".join("".join(sentences).split()) == "".join(text.split())


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Parental Content Review", ""),
        ("click for full review [Greek]", ""),
        ("A triumph. [Full review in Spanish]", "A triumph."),
        ("Tom &amp; Jerry<br />\n run", "Tom & Jerry run"),
        ("A full review of his life", "A full review of his life"),
    ],
)
def test_cleaning(text, cleaned):
    assert clean(text) == cleaned


@pytest.mark.parametrize(
    ("tokens", "title", "text"),
    [
        ("a honest , a epic and an unique film", "", "An honest, an epic and a unique film."),
        ("# 's cast shines -- as Meg Ryan 's does .", "Up", "Up's cast shines -- as Meg Ryan's does."),
        ("# 's cast makes # fun ,", "", "Its cast makes it fun."),
        ("# is loud .", "iPod", "iPod is loud."),
        ("the best is #", "Airplane!", "The best is Airplane!"),
    ],
)
def test_rendering(tokens, title, text):
    assert render(tokens.replace("#", TITLE_MARK).split(), title) == text
