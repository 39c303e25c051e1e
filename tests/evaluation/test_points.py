import json
from itertools import permutations
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from opinsum import Cluster, OpinsumError, Summarizer, Summary, read_clusters
from opinsum.corpus import LabelledPoint
from opinsum.evaluation import evaluate_points, point_f1
from opinsum.summary import Point

PRAISE, BLAME = {"stance": "positive", "units": [0, 3]}, {"stance": "negative", "units": [2, 4]}
KETTLE = {"id": "k", "units": ["Boils fast.", " ", "It leaks.", "Boils so fast.", "Leaks."], "points": [PRAISE, BLAME]}


def write(name, *records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def values(report):
    return {
        name: {row: cell["value"] for row, cell in rows.items()} for name, rows in json.loads(report)["figures"].items()
    }


def points(*groups, stance=None):
    return [LabelledPoint(list(group), stance) for group in groups]


def test_figures_worked_by_hand():
    gold = points([0, 1, 2, 3], [4, 5])
    assert point_f1(gold, points([4, 5], [0, 1, 2, 3], stance="neutral")) == 100
    assert point_f1(gold, points(range(6))) == pytest.approx(100 * (4 * 0.8) / 6)  # lumped
    assert point_f1(gold, points([0, 1], [2, 3], [4, 5])) == pytest.approx(100 * (4 * 2 / 3 + 2) / 6)  # split
    assert point_f1(gold, []) == 0
    assert point_f1(points([0, 1], stance="positive"), points([0, 1], stance="negative")) == 0


def test_only_eight_gold_points_and_twelve_found_ones_count():
    singles = points(*([unit] for unit in range(20)))
    assert point_f1(singles, singles[:8]) == 100
    assert point_f1(singles[11:13], singles) == 50


GROUPS = st.lists(st.sets(st.integers(0, 6), min_size=1), min_size=3, max_size=3)


@given(GROUPS, GROUPS)
def test_the_pairing_is_the_best_of_all(gold, found):
    def total(order):
        return sum(len(a) * 2 * len(a & b) / (len(a) + len(b)) for a, b in zip(gold, order, strict=True))

    best = 100 * max(map(total, permutations(found))) / sum(map(len, gold))
    assert point_f1(points(*gold), points(*found)) == pytest.approx(best)


def test_each_domain_counts_alike_and_keeps_its_size_when_resampled():
    clusters = [Cluster(["a", "b"], points=points([0]), domain=domain) for domain in "aaab"] + [Cluster(["c"])]
    evaluation = evaluate_points(clusters, {"it": [points([0])] * 3 + [[], []]})
    figures = evaluation.figures["it"]
    assert {row: figure.value for row, figure in figures.items()} == pytest.approx(
        {"point-f1": 50, "point-f1/a": 100, "point-f1/b": 0}
    )
    assert (figures["point-f1"].low, figures["point-f1"].high) == pytest.approx((50, 50))
    assert evaluation.notes == ["left out 1 of 5 clusters: they have no gold points"]


def test_blank_units_and_records_shift_no_index(run, monkeypatch):
    def summarize_all(self, clusters):
        for cluster in clusters:
            holding = {word: [i for i, unit in enumerate(cluster.units) if word in unit] for word in ("fast", "eaks")}
            found = [Point("", "positive", holding["fast"], [], []), Point("", "negative", holding["eaks"], [], [])]
            yield Summary("", "composed", [], points=found)

    monkeypatch.setattr(Summarizer, "summarize_all", summarize_all)
    write("gold.jsonl", {"id": "blank", "units": [""], "points": [{"units": [0]}]}, KETTLE)
    write("out.jsonl", {"id": "blank", "points": []}, {"id": "k", "points": [BLAME]})
    _, report, _ = run("evaluate", "gold.jsonl", "--bundled", "--outputs", "out.jsonl", "--format", "json")
    control = pytest.approx(100 * 2 * 2 / 7)
    assert values(report) == {
        "bundled": {"point-f1": 100},
        "out.jsonl": {"point-f1": 50},
        "control": {"point-f1": control},
    }
    assert read_clusters(read_clusters("gold.jsonl")) == read_clusters("gold.jsonl")


def test_with_summaries_too_points_are_scored_on_request(run):
    write("gold.jsonl", KETTLE | {"summary": "Fast but leaky."})
    status, table, _ = run("evaluate", "gold.jsonl", "--outputs", "gold.jsonl", "--metric", "point-f1")
    assert (status, table.splitlines()[1].split()[:2]) == (0, ["point-f1", "100.0"])
    assert "control: every review in every point" in table


@pytest.mark.parametrize("other", [88, ["cheap", "fast"], [{"x": 1}], None])
def test_other_fields_called_points_are_not_gold(other):
    assert read_clusters([KETTLE | {"points": other}]) == [Cluster([u for u in KETTLE["units"] if u.strip()], "k")]


@pytest.mark.parametrize(
    ("found", "options", "message"),
    [
        ([{"units": [5]}], [], "out.jsonl, line 1: a point's units must be whole numbers from 0 to 4, not 5"),
        ([{"units": [-1]}], [], "not -1"),
        ([{"units": ["1"]}], [], "not '1'"),
        ([{"units": [1], "stance": 1}], [], "stance must be text or null"),
        ("boils fast", [], "must be a list of objects"),
        ([], ["--baseline", "longest"], "the baselines find no points"),
        ([], ["--metric", "point-f1", "--metric", "content"], "one kind at a time"),
    ],
)
def test_faults_are_named(run, found, options, message):
    write("gold.jsonl", KETTLE)
    write("out.jsonl", {"id": "k", "points": found})
    status, _, errors = run("evaluate", "gold.jsonl", "--outputs", "out.jsonl", *options)
    assert status == 1 and message in errors


@pytest.mark.parametrize(("system", "message"), [(["text"], "a list of points for each"), ([], "0 lists of points")])
def test_a_system_needs_points_for_each_cluster(system, message):
    with pytest.raises(OpinsumError, match=message):
        evaluate_points(read_clusters([KETTLE]), {"it": system})


def test_the_control_scores_as_an_independent_script_found(data_dir):
    figures = evaluate_points(read_clusters(data_dir / "points/dev.jsonl.xz"), {}).figures["control"]
    assert [figure.value for figure in figures.values()] == pytest.approx(
        [27.99490, 43.04697, 35.75056, 4.82271, 28.35935], abs=1e-5
    )
