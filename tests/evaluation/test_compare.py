import numpy as np
import pytest
from scipy import stats

from opinsum import Cluster, OpinsumError, Summary
from opinsum.evaluation import evaluate
from opinsum.evaluation.controls import CONTROL_SENTENCE, common_words
from opinsum.evaluation.statistics import signed_rank_p


def clusters_of(count):
    return [Cluster(["a review"], references=["a summary"]) for _ in range(count)]


def texts_of(lengths):
    return ["word " * length for length in lengths]


class FirstUnit:
    def summarize_all(self, clusters):
        return (Summary(cluster.units[0], "extractive", []) for cluster in clusters)


def test_the_control_is_always_there_and_starts_with_the_title():
    cluster = Cluster(["x"], title="Zorblax", references=[f"Zorblax {CONTROL_SENTENCE}"])
    figures = evaluate([cluster], {"it": ["other"]}, ["rouge-2"]).figures
    assert list(figures) == ["it", "common-words", "control"]
    assert figures["control"]["rouge-2"].value == 100


def test_common_words_are_counted_by_review_and_stem_without_the_title():
    units = ["Zorblax: plots, plots, plots!", "The cast of Zorblax acted.", "Good acting by the casts.", "Acting, cast"]
    for order in (units, units[::-1]):
        assert common_words(Cluster(order, title="Zorblax")).startswith("Zorblax is a acting, cast good with a plots ")
    many = common_words(Cluster([" ".join(f"word{letter}" for letter in "abcdefghijkl")]))
    assert many.count("word") == 10


def test_the_interval_is_near_students_and_repeats():
    lengths = np.random.default_rng(1).integers(1, 40, 400)
    first, second = (evaluate(clusters_of(400), {"it": texts_of(lengths)}, ["length"]) for _ in range(2))
    figure = first.figures["it"]["length"]
    assert figure.value == pytest.approx(lengths.mean())
    assert (figure.low, figure.high) == pytest.approx(stats.ttest_1samp(lengths, 0).confidence_interval(), abs=0.1)
    assert first == second


def test_each_system_is_tested_against_the_first():
    first, second = np.random.default_rng(2).integers(1, 40, (2, 60))
    systems = {"first": texts_of(first), "second": texts_of(second), "twin": texts_of(first)}
    figures = evaluate(clusters_of(60), systems, ["length"]).figures
    assert figures["first"]["length"].p_value is None
    assert figures["second"]["length"].p_value == pytest.approx(stats.wilcoxon(first, second).pvalue)
    assert figures["twin"]["length"].p_value == 1


@pytest.mark.parametrize("differences", [[3, 1, 2, 5, 4], [1, 1, -1, 0, 2, 2, -3], [0, 2], [-1, 1], [-1, -1, -2, 0]])
def test_few_clusters_get_scipys_exact_p(differences):
    assert signed_rank_p(np.array(differences, float)) == pytest.approx(stats.wilcoxon(differences).pvalue)


def test_clusters_without_references_are_counted_and_left_out():
    clusters = [Cluster(["one"]), Cluster(["one two"], references=["x"]), Cluster(["one two three"])]
    evaluation = evaluate(clusters, {"texts": texts_of([1, 2, 3]), "live": FirstUnit()}, ["length"])
    assert evaluation.clusters == 1
    assert evaluation.notes == ["left out 2 of 3 clusters: they have no reference summary"]
    assert [evaluation.figures[name]["length"].value for name in ("texts", "live")] == [2, 2]


@pytest.mark.parametrize(
    ("clusters", "systems", "metrics", "message"),
    [
        ([], {}, None, "no cluster has a reference"),
        ([Cluster(["x"])], {"it": ["x"]}, None, "no cluster has a reference"),
        (clusters_of(2), {"it": ["x"]}, None, "1 summaries for 2 clusters"),
        (clusters_of(2), {"it": "ab"}, None, "list of texts"),
        (clusters_of(1), {"it": {"id": "text"}}, None, "list of texts"),
        (clusters_of(1), {"it": [None]}, None, "list of texts"),
        (clusters_of(1), {"control": ["x"]}, None, "kept for a control"),
        (clusters_of(1), {"it": ["x"]}, ["rouge-9"], "unknown metric 'rouge-9'; choose from content"),
    ],
)
def test_bad_arguments_are_refused(clusters, systems, metrics, message):
    with pytest.raises(OpinsumError, match=message):
        evaluate(clusters, systems, metrics)
