import csv
import json
import stat
from html.parser import HTMLParser

import pytest

from opinsum import Cluster, OpinsumError, Summary
from opinsum.report import check_not_input, write_report
from opinsum.summary import Opinions

REVIEWS = ["Volver has stunning performances.", "A warm,\nfunny film."]
RESULT = (
    Cluster(REVIEWS, "007", "Volver"),
    Summary("Volver is a warm story with a stunning performance.", "abstractive", REVIEWS, Opinions(2, 0, 0)),
)


def echo(text):
    """A result with `text` in every place that a user's words can reach."""
    return Cluster([text], text, f"{text} "), Summary(text, "extractive", [text])


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.marked, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data
        self.last = data

    def handle_endtag(self, tag):
        if tag == "mark":
            self.marked.append(self.last)


def test_text_marks_extractive_results_and_sends_the_terminal_no_commands(capsys):
    write_report([RESULT, echo("Red\x1b[31m")])
    assert capsys.readouterr().out.splitlines() == [
        "Volver (2 reviews: 2 positive)",
        "  Volver is a warm story with a stunning performance.",
        "    > Volver has stunning performances.",
        "    > A warm, funny film.",
        "",
        "Red [31m (1 review) [extractive]",
        "  Red [31m",
    ]


def test_json_lines(tmp_path):
    write_report([RESULT, echo("One\u2028line")], tmp_path / "out.jsonl")
    first, second = map(json.loads, (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines())
    assert first == {
        "id": "007",
        "title": "Volver",
        "summary": RESULT[1].text,
        "method": "abstractive",
        "evidence": REVIEWS,
        "reviews": 2,
        "opinions": {"positive": 2, "negative": 0, "mixed": 0},
    }
    assert second["evidence"] == ["One\u2028line"]


@pytest.mark.parametrize("formula", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t1", "＝1"])
def test_csv_holds_no_formula(tmp_path, formula):
    write_report([RESULT, echo(formula)], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as stream:
        plain, escaped = csv.DictReader(stream)
    assert (plain["id"], plain["summary"], plain["positive"]) == ("007", RESULT[1].text, "2")
    assert {escaped[name].rstrip(" ") for name in ("id", "title", "summary", "evidence")} == {f"'{formula}"}


def test_the_page_highlights_shared_stems_but_not_the_title(tmp_path):
    write_report([RESULT], tmp_path / "out.html")
    page = Page(tmp_path / "out.html")
    assert page.marked[1:] == ["warm", "stunning", "performance", "stunning", "performances", "warm"]
    assert "2 positive" in page.text


def test_markup_in_reviews_stays_text(tmp_path):
    markup = '<script>alert(1)</script><img src=x onerror="alert(1)"> &lt; {{ 7 * 7 }}'
    write_report([echo(markup)], tmp_path / "out.html")
    page = Page(tmp_path / "out.html")
    assert page.tags.isdisjoint({"script", "img", "link"})
    assert page.text.count(markup) == 4


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    def results():
        yield RESULT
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
