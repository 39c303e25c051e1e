import json
from pathlib import Path

import pytest

from opinsum.cli import main

CLUSTERS = [
    {"id": 1, "title": "Ash", "units": ["A dull, slow plot.", "Dull."], "summary": "Ash has a dull plot."},
    {"id": 2, "title": "Elm", "units": ["Superb acting all round.", "Superb."], "summary": ["Superb acting.", "Fine."]},
    {"id": 3, "title": "Oak", "units": ["No one has summed this up."]},
]
CONTROLS = ["common-words", "control"]
FAST = ["--metric", "content", "--metric", "length"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("films.jsonl", CLUSTERS)


def write(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture
def run(capsys):
    def run(*arguments, file="films.jsonl", status=0):
        with pytest.raises(SystemExit) as stop:
            main(["evaluate", file, *arguments])
        output = capsys.readouterr()
        assert stop.value.code == status, output.err
        return output

    return run


@pytest.fixture
def figures(run):
    return lambda *arguments: json.loads(run(*arguments, *FAST, "--format", "json").out)["figures"]


def test_outputs_are_matched_by_id_in_any_order_and_strangers_are_ignored(figures):
    write(
        "out.jsonl",
        [{"id": "2", "summary": "superb acting"}, {"id": 9, "summary": 0}, {"id": 1, "summary": "dull plot"}],
    )
    assert figures("--outputs", "out.jsonl")["out.jsonl"]["content"]["value"] == (100 + 50) / 2


def test_outputs_may_be_a_table(figures, tmp_path):
    (tmp_path / "out.csv").write_text('id,summary\n2,\n1,"dull, plot"\n')
    assert figures("--outputs", "out.csv")["out.csv"]["content"]["value"] == 50


def test_several_systems_stand_in_order_before_the_control(figures):
    write("out.jsonl", [{"id": 1, "a": "x", "b": "x y"}, {"id": 2, "a": "x", "b": "x y"}])
    found = figures("--baseline", "longest", "--outputs", "out.jsonl", "--field", "a", "--field", "b")
    assert {name: row["length"]["value"] for name, row in found.items()} == {
        "a": 1,
        "b": 2,
        "longest": 4,
        "common-words": 14,
        "control": 22,
    }
    assert list(found) == ["a", "b", "longest", *CONTROLS]


def test_the_bundled_model_is_the_default_and_can_join_others(figures):
    assert list(figures()) == ["bundled", *CONTROLS]
    assert list(figures("--baseline", "lexrank", "--bundled")) == ["bundled", "lexrank", *CONTROLS]


def test_a_model_folder_scores_as_the_model_that_was_saved(figures):
    from opinsum import Summarizer

    Summarizer.load().save("copy")
    found = figures("--bundled", "--model", "copy")
    assert found["copy"]["content"]["value"] == found["bundled"]["content"]["value"]


def test_submodular_can_be_fitted_on_a_file(figures):
    for name, summary in (("terse", "Dull."), ("full", "A dull, slow plot.")):
        write(f"{name}.jsonl", [{"units": ["A dull, slow plot.", "Dull."], "summary": summary}])
    terse, full = (figures("--baseline", "submodular", "--fit", f"{name}.jsonl") for name in ("terse", "full"))
    assert (terse["submodular"]["length"]["value"], full["submodular"]["length"]["value"]) == (1, 4)


def test_the_table_marks_what_differs_and_notes_go_to_standard_error(run):
    write("many.jsonl", [*({**CLUSTERS[0], "id": number} for number in range(10, 20)), CLUSTERS[2]])
    output = run("--baseline", "longest", *FAST, file="many.jsonl")
    assert output.out.splitlines()[:3] == [
        "         longest      common-words   control",
        "content   80.0 ± 0.0   80.0 ± 0.0      0.0 ± 0.0 *",
        "length     4.0 ± 0.0   14.0 ± 0.0 *   22.0 ± 0.0 *",
    ]
    assert "left out 1 of 11 clusters" in output.err


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([{"id": 1, "summary": "x"}], "out.jsonl has no summary for 1 of 2 ids: '2'"),
        ([], "out.jsonl has no summary for 2 of 2 ids: '1', '2'"),
        ([{"id": 1, "summary": "x"}, {"id": "1", "summary": "y"}], "line 2: a second summary for the id '1'"),
        ([{"id": 1, "text": "x"}], "line 1: no field 'summary'; it has id, text"),
        ([{"summary": "x"}], "line 1: no field 'id'"),
        ([{"id": 1, "summary": None}], "line 1: the field 'summary' must be text"),
    ],
)
def test_faulty_outputs_are_refused(run, records, message):
    write("out.jsonl", records)
    output = run("--outputs", "out.jsonl", *FAST, status=1)
    assert message in output.err
    assert not output.out


def test_clusters_that_share_an_id_cannot_be_matched(run):
    write("twins.jsonl", [CLUSTERS[0], {**CLUSTERS[1], "id": 1}])
    write("out.jsonl", [{"id": 1, "summary": "x"}])
    assert "several clusters have the id '1'" in run("--outputs", "out.jsonl", file="twins.jsonl", status=1).err


def test_a_file_without_references_is_refused(run):
    write("bare.jsonl", CLUSTERS[2:])
    assert "no cluster has a reference" in run("--baseline", "longest", file="bare.jsonl", status=1).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--baseline longest --baseline longest", "2 systems are named 'longest'"),
        ("--baseline best", "unknown baseline"),
        ("--baseline longest --metric bleu", "unknown metric"),
        ("--field a", "--outputs"),
        ("--baseline longest --fit films.jsonl", "--baseline submodular"),
        ("--outputs absent.jsonl", "absent.jsonl"),
    ],
)
def test_bad_options_are_refused(run, arguments, message):
    assert message in run(*arguments.split(), status=1).err
