"""Small inputs with markup, lists, emoji, badges, replies, copies and other scripts."""

from pathlib import Path

import pytest

from opinsum import read_clusters
from opinsum.summary import Opinions
from opinsum.text import split_sentences


@pytest.fixture(scope="module")
def cases(bundled):
    paths = sorted(Path(__file__).with_name("cases").glob("*.jsonl"))
    clusters = [cluster for path in paths for cluster in read_clusters(path)]
    return {cluster.id: summary for cluster, summary in zip(clusters, bundled.summarize_all(clusters), strict=True)}


def said(summary):
    """All that a report shows."""
    return " ".join(
        [summary.text, *summary.evidence, *(" ".join([point.text, *point.quotes]) for point in summary.points)]
    )


@pytest.mark.parametrize(
    ("case", "negated"),
    [
        ("negfilm2", "sentimental predictable boring dull lazy cliched"),
        ("diluted", "predictable"),
        ("negfilm", "funny exciting charming clever original convincing"),
    ],
)
def test_a_negated_word_is_never_asserted(cases, case, negated):
    for text in [cases[case].text, *(point.text for point in cases[case].points)]:
        words = text.lower().replace(",", "").rstrip(".").split()
        asserted = {word for place, word in enumerate(words) if not {"not", "never"} & set(words[:place][-2:])}
        assert not asserted & set(negated.split()), text


def test_negated_opinions_are_said_as_such(cases):
    assert "not funny" in cases["negfilm"].text


@pytest.mark.parametrize("case", ["p", "rating_prefix"])
def test_markup_and_scores_become_no_name(cases, case):
    assert "Strong" not in cases[case].text
    assert not set("<>/") & set(said(cases[case]))
    assert cases[case].text == cases["p"].text


@pytest.mark.parametrize(
    "case", ["html", "br", "boiler", "boiler3", "dups", "placeholder2", "numbered", "bullets", "para", "run_on"]
)
def test_the_largest_point_is_the_reviewers_own(cases, case):
    summary = cases[case]
    largest = [point for point in summary.points if point.reviews == summary.points[0].reviews]
    name = {"run_on": "quiet", "placeholder2": "fast"}.get(
        case, "boils fast"
    )  # in the second, one review says just that
    assert any((point.stance, point.text) == ("positive", name) for point in largest)
    assert len(summary.text) < 200
    for foreign in ("<", "exchange", "Verified", "Reviewed", "helpful", "channel", "comments", "2.", "- "):
        assert foreign not in said(summary)


def test_an_owners_reply_is_not_the_review(cases):
    assert cases["owner"].opinions == Opinions(0, 6, 0)
    assert "dirty" in cases["owner"].points[0].text
    assert "Thank" not in said(cases["owner"])


def test_no_problems_is_praise(cases):
    assert cases["noprob"].opinions == Opinions(5, 1, 0)


def test_emoji_count(cases):
    assert cases["emojisome"].opinions == cases["emojisome_r"].opinions == Opinions(4, 1, 0)
    assert "Broke" not in cases["emojisome"].text


def test_another_language_is_unknown_unless_it_has_stars(cases, bundled):
    assert (cases["spanishpos"].opinions, cases["spanishpos"].unreadable) == (Opinions(0, 0, 0, 4), 4)
    units = ["Se rompió enseguida, muy malo.", "Muy bueno y rápido.", "Es muy bueno, lo recomiendo.", "It leaks."]
    summary = bundled.summarize(units, ratings=[1, 5, 5, None])
    assert (summary.opinions, summary.unreadable, summary.rated) == (Opinions(2, 2, 0), 3, 3)
    assert bundled.summarize(units[:3], ratings=[1, 5, 5]).text in units[1:3]


def test_an_abbreviation_ends_no_sentence(cases):
    assert "It charges in 30 min. and the battery lasts all day." in said(cases["abbr"])
    assert cases["german"].text.endswith(("leise.", "Minuten."))


@pytest.mark.parametrize("case", ["hindi", "arabic", "korean", "hebrew"])
def test_scripts_without_capitals_give_one_sentence(cases, case):
    assert sum(map(cases[case].text.count, ".।؟")) == 1
    assert split_sentences(cases[case].text) == [cases[case].text]


@pytest.mark.parametrize(("case", "majority"), [("chinese", "烧水"), ("japanese", "お湯")])
def test_a_quotation_in_another_script_is_the_majoritys(cases, case, majority):
    assert majority in cases[case].text
