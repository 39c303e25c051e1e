import io
import json
import shutil
import subprocess
import sys

import pytest

from opinsum import Cluster, OpinsumError, read_clusters
from opinsum.corpus import read_records

RECORDS = [{"id": "007", "title": "Up", "units": ["Sweet.", "Sad."], "summary": "Moving."}, {"units": ["Dull."]}]
EXPECTED = [Cluster(["Sweet.", "Sad."], "007", "Up", ["Moving."]), Cluster(["Dull."], "2")]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", JSON_LINES),
        ("a.json", JSON_LINES),
        ("a.txt", JSON_LINES.replace("\n", "\r\n\r\n")),
        ("a.json", json.dumps(RECORDS, indent=2)),
        ("a.json", json.dumps({"count": 2, "data": RECORDS})),
    ],
)
def test_forms_of_json(read, name, content):
    assert read(name, content) == EXPECTED


def test_python_values():
    assert read_clusters(RECORDS) == read_clusters(iter(EXPECTED)) == EXPECTED
    assert read_clusters(RECORDS[0]) == EXPECTED[:1]
    assert read_clusters([["Good.", "Bad."]]) == [Cluster(["Good.", "Bad."], "1")]


def test_json_reviews_are_grouped_like_rows_and_ids_stay_as_typed(read):
    lines = '{"item": {"id": 1.10}, "text": "Good."}\n{"item": {"id": 1.1}, "text": "Bad."}\n'
    assert [cluster.id for cluster in read("a.jsonl", lines, group="item.id")] == ["1.10", "1.1"]


def test_a_blank_record_among_fifty(read, caplog):
    lines = ['{"units": ["Fine.", null]}'] * 49
    lines.insert(20, '{"units": [" "]}')
    assert [cluster.units for cluster in read("a.jsonl", "\n".join(lines))] == [["Fine."]] * 49
    assert "skipped 1 record with no text" in caplog.text
    assert "skipped 49 reviews with no text" in caplog.text


def test_only_entities_and_broken_characters_are_rewritten():
    [cluster] = read_clusters({"units": ["<b>A&amp;B</b>  x.org?a&copy=1", "cut \ud83d"]})
    assert cluster.units == ["<b>A&B</b>  x.org?a&copy=1", "cut \ufffd"]


def test_the_papers_movie_format(read):
    movie = {"_movie_name": "big_fish", "_movie_id": "9", "_critics": {"a": "Tall."}, "_critic_consensus": "Charming."}
    assert read("a.json", json.dumps([movie])) == [Cluster(["Tall."], "9", "big fish", ["Charming."])]


def test_a_motion_heads_its_arguments_and_is_not_their_title(read):
    [cluster] = read("a.csv", "motion,score,text\nBan cars,3,They pollute.\n", group="motion", kind="arguments")
    assert cluster == Cluster(["They pollute."], "Ban cars", kind="arguments", heading="Ban cars")


def test_fields_that_are_not_ours_do_no_harm():
    record = {"units": ["Fine."], "kind": "hotel", "heading": [1], "title": None, "topics": [{"units": [0]}]}
    assert read_clusters([record]) == [Cluster(["Fine."], "1")]


@pytest.mark.parametrize(
    ("name", "content", "rows"),
    [
        ("a.csv", 'Export\n\nid,review\n1,"Two\nlines."\n2,\n3,Fine.\n', [4, 6]),
        ("a.txt", "Good.\n\nBad.\n", [1, 3]),
        ("a.jsonl", '{"text": "Good."}\n\n{"text": "Bad."}\n', [1, 3]),
        ("a.json", '[{"text": "Good."}, {"text": "Bad."}]\n', None),
        ("a.jsonl", '{"units": ["Good.", "Bad."]}\n\n', None),
    ],
)
def test_each_review_knows_its_row(read, tmp_path, name, content, rows):
    [cluster] = read(name, content)
    assert (cluster.rows, cluster.sources) == (rows, rows and [str(tmp_path / name)] * 2)


def test_reading_loads_no_heavy_library(tmp_path):
    (tmp_path / "a.csv").write_text("rating,review\n" + "8/10,Good.\n" * 9)
    code = "import opinsum, sys; opinsum.read_clusters(sys.argv[1]); print({'torch', 'nltk'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code, tmp_path / "a.csv"], text=True) == "set()\n"


def test_the_papers_debate_format(read):
    arguments = {"1_0_10": "It is n't `` fair '' -LRB- at $ 5 -RRB- .", "1_0_2": "Prices , they say , rose 5 % ."}
    claim = {"_claim_id": "1_0", "_claim": "It costs", "_argument_sentences": arguments, "_debate_name": "Ban it"}
    units = ["Prices, they say, rose 5%.", "It isn't “fair” (at $5)."]
    [cluster] = read("a.json", json.dumps([claim]))
    assert cluster == Cluster(units, "1_0", "", ["It costs"], kind="arguments", heading="Ban it")
    assert cluster.name == "Ban it"


def test_a_record_or_the_caller_gives_the_kind():
    records = [{"units": ["Ban it."], "kind": "arguments", "title": None, "side": 1}, {"units": ["Fine."]}]
    assert [cluster.kind for cluster in read_clusters(records)] == ["arguments", "reviews"]
    assert [cluster.kind for cluster in read_clusters(records, kind="arguments")] == ["arguments"] * 2
    with pytest.raises(OpinsumError, match="reviews or arguments, not 'claims'"):
        read_clusters(records, kind="claims")


def test_plain_text_is_a_review_a_line(read):
    reviews = ["[Full review] Good, long; loud", '"Best" film, ever']
    assert read("notes.txt", "\n\n".join(reviews)) == [Cluster(reviews, "notes")]
    assert read("notes.txt", "\n".join(reviews), separate=True) == [
        Cluster(reviews[:1], "1"),
        Cluster(reviews[1:], "2"),
    ]


@pytest.mark.parametrize("form", ["%s", "Review\n%s", "Film,Review Text\nUp,%s", "id\tblurb\n1\t%s", '["%s"]'])
def test_standard_input(monkeypatch, form):
    review = "Sweet and very sad."
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO((form % review).encode())))
    assert [cluster.units for cluster in read_clusters("-")] == [[review]]


@pytest.mark.parametrize("archive", [None, "zip", "xztar"])
def test_folders_and_archives(tmp_path, archive, caplog):
    folder = tmp_path / "in"
    (folder / "topics").mkdir(parents=True)
    contents = {"topics/room.txt.data": "Small.\nClean.", "room.1.gold": "Small.\nBut clean.", "staff.txt": "Kind."}
    for name, text in {**contents, ".hidden.txt": "No.", "README.txt": "No.", "logo.png": "No."}.items():
        (folder / name).write_text(text)
    source = shutil.make_archive(tmp_path / "packed", archive, folder) if archive else folder
    expected = [Cluster(["Kind."], "staff"), Cluster(["Small.", "Clean."], "topics/room", "", ["Small. But clean."])]
    assert read_clusters(source) == expected
    assert "skipped 2 files of another kind" in caplog.text


def test_a_group_may_span_files(tmp_path):
    (tmp_path / "a.csv").write_text("film,review\nUp,Sweet.\n")
    (tmp_path / "b.jsonl").write_text('{"Film": "Up", "text": "Sad."}')
    assert read_clusters(sorted(tmp_path.iterdir()), group="film") == [Cluster(["Sweet.", "Sad."], "Up", "Up")]
    (tmp_path / "b.jsonl").write_text('\n\n{"Film": "Up", "text": "Sad."}')
    [film] = read_clusters(tmp_path, group="film")
    assert (film.rows, film.sources) == ([2, 3], [str(tmp_path / "a.csv"), str(tmp_path / "b.jsonl")])


def test_story(read):
    story = "Rain fell.\n\nRoads closed.\n\n@highlight\n\nHeavy rain\n\n@highlight\n\nNo traffic!\n"
    expected = Cluster(["Rain fell.", "Roads closed."], "ab", "", ["Heavy rain. No traffic!"], ordered=True)
    assert read("ab.story", story) == [expected]


def test_parallel_files_stay_aligned(read, tmp_path):
    references = [tmp_path / "ref0", tmp_path / "ref1"]
    references[0].write_text("a0\nb0\nc0\n")
    references[1].write_text("a1\nb1\nc1\n\n")
    expected = [Cluster(["A"], "1", "", ["a0", "a1"]), Cluster(["C"], "3", "", ["c0", "c1"])]
    assert read("input", "A\n\nC", references=references) == expected
    with pytest.raises(OpinsumError, match=r"ref0, line 3: .*input has no such line"):
        read("input", "A\nB\n", references=references)


def test_records_come_with_their_places(tmp_path):
    (tmp_path / "a.json").write_text('[\n{"id": "a"},\n\n{"id": "b"}]')
    assert [(place[-6:], record["id"]) for place, record in read_records(tmp_path / "a.json")] == [
        ("line 2", "a"),
        ("line 4", "b"),
    ]


@pytest.mark.parametrize(
    ("path", "counts"), [("idebate/idebate.json.xz", (2259, 17359, 2259)), ("opinosis", (51, 7086, 238))]
)
def test_real_corpora(data_dir, path, counts):
    clusters = read_clusters(data_dir / path)
    units = [unit for cluster in clusters for unit in cluster.units]
    assert (len(clusters), len(units), sum(len(cluster.references) for cluster in clusters)) == counts
    assert not any("-LRB-" in unit for unit in units)
