import csv
import json
from collections import Counter
from pathlib import Path

import openpyxl
import pytest

from opinsum.experiments.ratings import COLUMNS, ordinal_alpha

MARKS = {"human": [5, 5, 4, 1], "alpha": [3, 4, 2, 2], "beta": [1, 2, 3, 3]}


def write_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


@pytest.fixture
def make_sheets(run):
    units = [f"Aside number {number}." for number in range(30)] + ["=1+1 is a tense thriller, très bon."]
    write_lines(
        "films.jsonl", ({"id": n, "title": "@Film", "units": units, "summary": "A tense thriller."} for n in range(9))
    )
    for system, text in {"alpha": "+Good.", "beta": "Bad."}.items():
        write_lines(f"{system}.jsonl", ({"id": number, "summary": text} for number in range(9)))
    command = "sheets films.jsonl --outputs alpha.jsonl --outputs beta.jsonl --output sheets --key key.json"
    return lambda *more: run(*command.split(), "--subjects", 8, "--raters", 4, "--raters-each", 3, *more)


def read_sheets():
    return {
        path: list(csv.DictReader(path.read_text(encoding="utf-8-sig").splitlines()))
        for path in sorted(Path("sheets").glob("*.csv"))
    }


@pytest.fixture
def filled(make_sheets):
    """Each sheet's rows, as raters who all agree would fill them."""
    make_sheets()
    key, sheets = json.loads(Path("key.json").read_text()), read_sheets()
    for row in (row for rows in sheets.values() for row in rows if row["code"]):
        row.update(zip(COLUMNS, MARKS[key[row["code"]]["system"]], strict=True))
    return list(sheets.values())


def hand_in(run, sheets):
    """As workbooks, beside the blank sheets."""
    for number, rows in enumerate(sheets):
        book = openpyxl.Workbook()
        for cells in [rows[0].keys(), *(row.values() for row in rows)]:
            book.active.append(list(cells))
        book.save(f"sheets/filled-{number}.xlsx")
    return run("ratings", "sheets", "--key", "key.json")


def test_sheets_are_blind_balanced_and_hold_no_formula(make_sheets):
    assert make_sheets()[0] == 0
    key = json.loads(Path("key.json").read_text())
    assert set(Counter(slot["rater"] for slot in key.values()).values()) == {6 * 3}
    assert len({(slot["rater"], slot["subject"]) for slot in key.values()}) == 8 * 3
    rows = [row for sheet in read_sheets().values() for row in sheet]
    assert (rows[0]["subject"], rows[0]["review"]) == ("'@Film", "'=1+1 is a tense thriller, très bon.")
    assert {row["summary"] for row in rows} == {"", "'+Good.", "Bad.", "A tense thriller."}
    assert len({row["summary"] for row in rows[20::23]} - {""}) > 1  # the first summary after each 20 reviews
    assert not any(name in str(rows) for name in MARKS)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--key", "new/key.json", "--output", "new"], "must lie outside"),
        (["--output", "new"], "key.json is there already"),
        (["--key", "new.json"], "holds other files"),
        (["--raters", 2], "2 raters cannot"),
        (["--outputs", "alpha.jsonl"], "different names"),
        (["--key", "new.json", "--output", "new", "--subjects", 10], "only 9 subjects"),
    ],
)
def test_a_study_is_never_spoilt(make_sheets, arguments, message):
    make_sheets()
    before = read_sheets(), Path("key.json").read_text()
    assert message in make_sheets(*arguments)[2]
    assert (read_sheets(), Path("key.json").read_text()) == before


def test_the_table_unblinds_the_ratings(run, filled):
    status, table, _ = hand_in(run, filled[:3])
    assert status == 0
    assert table.splitlines()[2:] == [
        "| alpha | 3.00 | 4.00 | 2.00 | 2.00 | 0.0 |",
        "| beta | 1.00 | 2.00 | 3.00 | 3.00 | 0.0 |",
        "| human | 5.00 | 5.00 | 4.00 | 1.00 | 100.0 |",
        "| Krippendorff's α | 1.00 | 1.00 | 1.00 | 1.00 |  |",
        "",
        "18 of 24 pairs of a rater and a subject were rated.",
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"compactness": 6}, "row 22: compactness must be a whole number from 1 to 5, not '6'"),
        ({"rank": ""}, "rank must be a whole number from 1 to 3"),
        ({"code": "x0"}, "no summary with the code 'x0'"),
        (dict.fromkeys(COLUMNS, ""), "rater 1 rated other summaries"),
    ],
)
def test_a_slip_on_a_sheet_is_named(run, filled, change, message):
    filled[0][20].update(change)
    assert message in hand_in(run, filled)[2]


def test_blank_and_repeated_sheets_are_refused(run, filled):
    assert "no ratings" in hand_in(run, [])[2]
    assert "a second rating" in hand_in(run, filled[:1] * 2)[2]


def test_alpha_on_krippendorffs_example_with_missing_values():
    units = ["111", "2232", "3333", "3333", "2222", "1234", "4444", "1121", "2222", "555", "11", "3"]
    assert ordinal_alpha([list(map(int, unit)) for unit in units]) == pytest.approx(0.815, abs=5e-4)
    assert ordinal_alpha([[3, 3], [1]]) is None
