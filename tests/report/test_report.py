import csv
import json
import stat
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser

import pytest

from opinsum import Cluster, OpinsumError, Summary
from opinsum.report import check_no_reports, check_not_input, write_report
from opinsum.summary import Opinions, Point

REVIEWS = ["Volver has stunning performances.", "A warm,\nfunny film."]
RESULT = (
    Cluster(REVIEWS, "007", "Volver"),
    Summary("Volver is a warm story with a stunning performance.", "abstractive", REVIEWS, Opinions(2, 0, 0)),
)
FORMATS = ["text", "jsonl", "csv", "points", "html"]


def point(text, stance, units, topic=""):
    return Point(text, stance, list(units), [f"Said {text}."], [units[0]], topic)


BANK = (
    Cluster(["..."] * 12, "7", "Kestrel", ratings=[5] * 4 + [1] * 4 + [3, None, None, None], rows=list(range(2, 14))),
    Summary(
        "Easy, but dear.",
        "composed",
        ["Said high fees."],
        Opinions(positive=5, negative=4, mixed=1, unknown=2),
        [
            point("high fees", "negative", [4, 5, 6], "price"),
            point("easy to use", "positive", [0, 1], "ease"),
            point("poor rates", "negative", [6, 7], "price"),
        ],
        rated=9,
        unreadable=2,
    ),
)
RIVAL = (
    Cluster(["..."] * 4, "8", "Heron"),
    Summary("Dear.", "composed", [], Opinions(0, 4, 0), [point("costly", "negative", [0, 1, 2], "price")]),
)
DEBATE = (
    Cluster(["..."] * 3, "d1", kind="arguments", heading="Ban cars"),
    Summary("Cars pollute.", "composed", [], None, [point("cars pollute", "neutral", [0, 2])]),
)


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


def echo(text):
    """A result with `text` in every place that a user's words can reach."""
    cluster = Cluster([text], text, f"{text} ", rows=[2], sources=[text.replace("/", "")])
    return cluster, Summary(text, "extractive", [text], points=[Point(text, "neutral", [0], [text], [0], text)])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.marked, self.text = set(), [], ""
        self.tables, self.in_cell = [], False
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("td", "th"):
            self.tables[-1][-1].append("")
            self.in_cell = True

    def handle_data(self, data):
        self.text += data
        self.last = data
        if self.in_cell:
            self.tables[-1][-1][-1] += data

    def handle_endtag(self, tag):
        self.in_cell &= tag not in ("td", "th")
        if tag == "mark":
            self.marked.append(self.last)


def test_text_marks_extractive_results_and_sends_the_terminal_no_commands(capsys):
    write_report([RESULT, echo("Red\x1b[31m")])
    assert capsys.readouterr().out.splitlines() == [
        "Volver (2 reviews: 100% positive; from the text)",
        "  Volver is a warm story with a stunning performance.",
        "    > Volver has stunning performances.",
        "    > A warm, funny film.",
        "",
        "Red [31m (1 review) [extractive]",
        "  Red [31m",
        '  * Red [31m   1   "Red [31m"',
    ]


def test_text_gives_stars_per_cents_and_points(capsys):
    write_report([BANK, DEBATE])
    assert capsys.readouterr().out.splitlines() == [
        "Kestrel (12 reviews, 3.0 stars: 42% positive, 8% mixed, 33% negative, 17% unknown; "
        "9 from stars and 1 from the text)",
        "  Easy, but dear.",
        '  + easy to use   2   "Said easy to use."',
        '  - high fees     3   "Said high fees."',
        '  - poor rates    2   "Said poor rates."',
        "  The points leave out 2 reviews in a language that opinsum cannot read.",
        "",
        "Ban cars (3 arguments)",
        "  Cars pollute.",
        '  * cars pollute   2   "Said cars pollute."',
    ]


@pytest.mark.parametrize(
    ("counts", "split"),
    [((1, 1, 1), "34% positive, 33% mixed, 33% negative"), ((999, 1, 0), "100% positive, <1% negative")],
)
def test_per_cents_add_up_and_hide_no_side(capsys, counts, split):
    reviews = sum(counts)
    write_report([(Cluster(["."] * reviews), Summary("", "composed", [], Opinions(*counts), rated=reviews))])
    assert f": {split}; from stars)" in capsys.readouterr().out


@pytest.mark.parametrize("format", ["text", "html"])
def test_much_praise_does_not_crowd_out_a_complaint(capsys, format):
    points = [point(f"good {number}", "positive", [0, 1, 2]) for number in range(30)]
    write_report(
        [(RIVAL[0], Summary("", "composed", [], None, [*points, point("rude", "negative", [2, 3])]))], None, format
    )
    out = capsys.readouterr().out
    assert "Said rude." in out
    assert {"text": "and 22 more points", "html": "and 20 smaller points"}[format] in out


@pytest.mark.parametrize("format", FORMATS)
def test_no_format_passes_on_a_terminals_codes(capsys, format):
    write_report([echo("a\x1b]0;title\x07\x9b2J\rb\u202e\x7f")], None, format)
    out = capsys.readouterr().out
    assert "title" in out
    assert out.replace("\r\n", "").replace("\n", "").isprintable()


def test_json_lines(tmp_path):
    write_report([RESULT, echo("One\u2028line\x9b"), BANK], tmp_path / "out.jsonl")
    first, second, bank = map(json.loads, (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines())
    assert first == {
        "id": "007",
        "title": "Volver",
        "summary": RESULT[1].text,
        "method": "abstractive",
        "evidence": REVIEWS,
        "reviews": 2,
        "subject": "Volver",
        "stars": None,
        "rated": 0,
        "unreadable": 0,
        "opinions": {"positive": 2, "negative": 0, "mixed": 0, "unknown": 0},
        "points": [],
    }
    assert second["evidence"] == ["One\u2028line\x9b"]
    assert (bank["stars"], bank["rated"], bank["unreadable"], len(bank["points"])) == (3, 9, 2, 3)
    assert bank["points"][0] == {
        "text": "high fees",
        "stance": "negative",
        "topic": "price",
        "reviews": 3,
        "quotes": ["Said high fees."],
        "quote_units": [4],
        "units": [4, 5, 6],
    }


def test_csv_has_a_row_a_subject_and_points_a_row_a_point(tmp_path):
    write_report([BANK, RESULT, DEBATE], tmp_path / "subjects.csv")
    bank, _, debate = rows_of(tmp_path / "subjects.csv")
    assert " ".join(bank).startswith("id title summary method evidence reviews positive mixed negative unknown")
    assert list(bank.values())[5:13] == ["12", "5", "1", "4", "2", "3.0", "9", "2"]
    assert bank["points"].splitlines()[:2] == ["high fees (negative, 3)", "easy to use (positive, 2)"]
    assert (debate["subject"], debate["positive"], debate["stars"]) == ("Ban cars", "", "")

    write_report([BANK, RESULT, DEBATE], tmp_path / "points.csv", "points")
    rows = rows_of(tmp_path / "points.csv")
    assert [row["point"] for row in rows] == ["high fees", "easy to use", "poor rates", "cars pollute"]
    assert "|".join(rows[0].values()) == "7|Kestrel|high fees|negative|price|3|10|0.3|Said high fees.|row 6"
    assert (tmp_path / "points.csv").read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "＝1"])
def test_csv_holds_no_formula(tmp_path, formula):
    write_report([RESULT, echo(formula)], tmp_path / "out.csv")
    plain, escaped = rows_of(tmp_path / "out.csv")
    assert (plain["id"], plain["summary"], plain["positive"]) == ("007", RESULT[1].text, "2")
    assert {escaped[name].rstrip(" ") for name in ("id", "title", "summary", "evidence")} == {f"'{formula}"}
    write_report([echo(formula)], tmp_path / "points.csv", "points")
    [row] = rows_of(tmp_path / "points.csv")
    assert not any(cell.strip().startswith(tuple("=+-@＝")) for cell in row.values())


def test_the_page_highlights_shared_stems_but_not_the_title(tmp_path):
    write_report([RESULT], tmp_path / "out.html")
    page = Page(tmp_path / "out.html")
    assert page.marked == ["warm", "stunning", "performance", "stunning", "performances", "warm"]
    assert "2 positive" in page.text


def test_the_page_lists_the_subjects_and_sets_their_points_side_by_side(tmp_path):
    write_report([BANK, RIVAL], tmp_path / "out.html")
    page = Page(tmp_path / "out.html")
    subjects, comparison = page.tables
    assert subjects == [
        ["Subject", "Reviews", "Stars", "Positive", "Mixed", "Negative", "Unknown", "Summary"],
        ["Kestrel", "12", "3.0", "42%", "8%", "33%", "17%", "Easy, but dear."],
        ["Heron", "4", "", "0%", "0%", "100%", "0%", "Dear."],
    ]
    assert comparison == [
        ["", "Kestrel", "Heron"],
        ["Praise"],
        ["easy to use", "20%", "–"],
        ["Complaints"],
        ["price", "40% high fees, poor rates", "75% costly"],  # one of Kestrel's ten readable reviews makes both
    ]
    assert "Said high fees. 1 star · row 6" in page.text
    assert "9 from stars and 1 from the text" in page.text
    assert "leave out 2 reviews" in page.text


@pytest.mark.parametrize(("results", "tables"), [([], 1), ([BANK, DEBATE], 1), ([BANK] * 12, 2), ([BANK] * 13, 1)])
def test_only_a_few_subjects_with_a_point_in_common_are_compared(tmp_path, results, tables):
    write_report(results, tmp_path / "out.html")
    page = Page(tmp_path / "out.html")
    assert (len(page.tables), len(page.tables[0])) == (tables, 1 + len(results))


@pytest.mark.parametrize("format", ["html", "points"])
def test_a_quotation_names_its_file_but_not_the_users_folders(capsys, format):
    sources = ["/home/private/2025/a.csv"] * 2 + ["/home/private/2026/a.csv"] * 10
    write_report([(replace(BANK[0], sources=sources), BANK[1])], None, format)
    out = capsys.readouterr().out
    assert "2025/a.csv, row 2" in out and "2026/a.csv, row 6" in out
    assert "private" not in out


def test_a_page_of_points_loads_no_stemmer():
    program = """if True:
        import sys
        from opinsum import Cluster, Summary
        from opinsum.report import write_report
        write_report([(Cluster(["Good.", "Fine."]), Summary("Good.", "extractive", ["Fine."]))], None, "html")
        sys.exit("nltk" in sys.modules)"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_markup_in_reviews_stays_text(tmp_path):
    markup = '<script>alert(1)</script><img src=x onerror="alert(1)"> &lt; {{ 7 * 7 }}'
    write_report([echo(markup)] * 2, tmp_path / "out.html")
    page = Page(tmp_path / "out.html")
    assert page.tags.isdisjoint({"script", "img", "link"})
    assert page.text.count(markup) == 17


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    def results():
        yield RESULT
        assert len(list(tmp_path.iterdir())) == 1  # so a kill now would leave nothing either
        raise KeyboardInterrupt

    (tmp_path / "out.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_report(results(), tmp_path / "out.txt")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_replacing_keeps_permissions_and_links(tmp_path):
    private, link = tmp_path / "private.txt", tmp_path / "link.txt"
    private.touch(mode=0o600)
    link.symlink_to(private)
    write_report([RESULT], link)
    assert private.read_text().startswith("Volver")
    assert stat.S_IMODE(private.stat().st_mode) == 0o600


def test_an_input_is_recognised_by_any_name(tmp_path):
    source, alias, other = tmp_path / "in.csv", tmp_path / "alias.csv", tmp_path / "other.csv"
    source.touch()
    other.touch()
    alias.hardlink_to(source)
    check_not_input(other, [source])
    for inputs in ([source], [other, alias], [tmp_path]):
        with pytest.raises(OpinsumError, match="part of the input"):
            check_not_input(source, inputs)


def test_only_a_page_may_be_written_into_an_input_folder(tmp_path):
    check_not_input(tmp_path / "new.html", [tmp_path])
    with pytest.raises(OpinsumError, match="outside it"):
        check_not_input(tmp_path / "inner" / "new.csv", [tmp_path])


@pytest.mark.parametrize(("format", "suffix"), [("text", "txt"), ("jsonl", "json"), ("csv", "csv"), ("points", "csv")])
def test_an_earlier_report_in_an_input_folder_is_named(tmp_path, format, suffix):
    (tmp_path / "reviews.csv").write_text("id,title,summary,review\n1,Kettle,Good,Boils fast.\n")
    (tmp_path / "reviews.txt").write_text("Good (see the 3 reviews below)\n  Boils fast.\n")
    check_no_reports([tmp_path])
    write_report([BANK], tmp_path / f"old.{suffix}", format)
    with pytest.raises(OpinsumError, match=f"old.{suffix}: this is a report"):
        check_no_reports([tmp_path])
