import random
import unicodedata
from dataclasses import replace
from pathlib import Path

import pytest

from opinsum import Cluster, OpinsumError, batching, read_clusters
from opinsum.points.naming import name_by_rule
from opinsum.reading import bundled_reader
from opinsum.summarizer import read_and_count
from opinsum.summary import Opinions
from opinsum.writing.composed import ComposedWriter

ARGUMENTS = [
    "School uniforms are too expensive for poor families.",
    "Many families cannot afford to buy expensive uniforms.",
    "The cost of uniforms is a burden on poor parents.",
    "Uniforms stop children from expressing their individuality.",
    "Students should be free to express themselves through their clothes.",
    "Children have a right to express their own individuality.",
]


@pytest.fixture(scope="module")
def kettles():
    return read_clusters(Path(__file__).parents[2] / "examples" / "kettles.csv", group="kettle")


def point_with(summary, word):
    return next(point for point in summary.points if word in point.text)


def composed(cluster):
    [subject] = read_and_count(bundled_reader(), [cluster])
    [written] = ComposedWriter().write(
        [subject.named([name_by_rule(subject.sample, group) for group in subject.groups])]
    )
    return written and written.text


def test_points_are_counted_and_quoted(bundled, kettles):
    swift, glass = bundled.summarize_all(kettles)
    assert (point_with(swift, "fast").stance, point_with(swift, "fast").units) == ("positive", [0, 1, 3, 6, 9, 11, 15])
    assert (point_with(swift, "lid").stance, point_with(swift, "lid").units) == ("negative", [4, 6, 8, 14])
    assert (glass.points[0].stance, glass.points[0].units) == ("negative", [0, 1, 2, 5, 8, 11])
    assert "leak" in glass.text
    for cluster, summary in zip(kettles, (swift, glass), strict=True):
        sizes = [point.reviews for point in summary.points]
        assert sizes == sorted(sizes, reverse=True)
        assert min(sizes) >= 2
        for point in summary.points:
            assert set(point.quote_units) <= set(point.units)
            assert all(
                quote in cluster.units[unit] for quote, unit in zip(point.quotes, point.quote_units, strict=True)
            )


def test_what_two_reviews_say_word_for_word_is_a_point(bundled, kettles):
    assert point_with(bundled.summarize(kettles[0].units[:7]), "stiff lid").units == [4, 6]


def test_the_order_of_the_reviews_does_not_matter_even_beyond_the_sample(bundled, kettles, monkeypatch):
    units = [f"{unit} Order {number}." for number in range(8) for unit in kettles[0].units]
    whole = bundled.summarize(units)
    monkeypatch.setattr(batching, "_CHUNK_CHARACTERS", 2500)
    results = []
    for seed in (0, 1):
        shuffled = random.Random(seed).sample(units, len(units))
        summary = bundled.summarize(shuffled)
        points = [(point.text, point.quotes, {shuffled[unit] for unit in point.units}) for point in summary.points]
        results.append((summary.text, summary.opinions, points))
    assert results[0] == results[1]
    assert summary.opinions == whole.opinions
    assert point_with(summary, "lid").reviews == point_with(whole, "lid").reviews == 32


def test_equal_short_answers_each_count_and_a_pasted_text_once(bundled):
    pasted = "The customer service here is the rudest that I have ever met with."
    summary = bundled.summarize(["Too expensive"] * 3 + [pasted] * 5)
    assert [(point.stance, point.units) for point in summary.points] == [("negative", [0, 1, 2])]
    assert summary.opinions == Opinions(0, 8, 0)


def test_a_unanimous_point_is_kept(bundled):
    assert [(point.text, point.reviews) for point in bundled.summarize(["Boils fast."] * 30).points] == [
        ("boils fast", 30)
    ]


def test_what_is_said_of_a_part_is_not_said_of_the_whole(bundled, kettles):
    summary = bundled.summarize(kettles[0].units)
    assert "cord" in point_with(summary, "short").text


def test_a_verdict_is_no_point_and_one_review_makes_none(bundled):
    summary = bundled.summarize(["I love it", "Love it!", "Highly recommended.", "The battery is weak."])
    assert (summary.points, summary.method) == ([], "extractive")


def test_answers_on_no_side_are_counted(bundled):
    summary = bundled.summarize(["Email", "Phone", "email", "Email", "Phone", "In person"])
    assert [(point.text, point.stance, point.reviews) for point in summary.points] == [
        ("email", "neutral", 3),
        ("phone", "neutral", 2),
    ]
    assert summary.text == "The commonest answers are “email” and “phone”."


@pytest.mark.parametrize("kind", ["arguments", "reviews"])
def test_arguments_get_neutral_points_whether_or_not_they_are_declared(bundled, kind):
    summary = bundled.summarize(ARGUMENTS, kind=kind)
    assert sorted((point.units, point.stance) for point in summary.points) == [
        ([0, 1, 2], "neutral"),
        ([3, 4, 5], "neutral"),
    ]
    assert summary.opinions is None


def test_the_film_model_writes_of_films_alone(bundled, films):
    film, debate = (replace(films[0], title="Zorblax", kind=kind) for kind in ("reviews", "arguments"))
    assert ["Zorblax" in summary.text for summary in bundled.summarize_all([film, debate])] == [True, False]
    book = ["A gripping story.", "The characters are dull.", "A slow plot.", "A moving story.", "Funny characters."] * 2
    assert "Zorblax" not in bundled.summarize(book, "Zorblax").text


def test_the_composed_sentence_is_in_proportion():
    fast, loud = ["It boils fast."], ["It is too loud."]
    assert composed(Cluster(fast * 30 + loud * 2)) == "Most reviewers say it boils fast."
    assert composed(Cluster(fast * 30 + loud * 20)) == "Many reviewers say it boils fast, but many find it too loud."
    assert composed(Cluster(fast * 6 + loud * 30)) == "Most reviewers find it too loud, though some say it boils fast."
    assert (
        composed(Cluster(["I love it"] * 90 + loud * 2))
        == "Most reviewers are positive, though a few find it too loud."
    )


def test_a_bad_cluster_is_named_after_those_before_it(bundled):
    summaries = bundled.summarize_all([Cluster(["Fine."]), Cluster(["Bad."], id="second", ratings=[9])])
    assert next(summaries).text == "Fine."
    with pytest.raises(OpinsumError, match="cluster 'second': ratings must be stars"):
        next(summaries)


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_a_language_is_known_however_its_accents_were_saved(bundled, form):
    units = ["Boils fast.", "Très déçu, théière cassée", "Noë Münâ-Deçröbä"]
    assert bundled.summarize([unicodedata.normalize(form, unit) for unit in units]).unreadable == 2
