import gzip
import shutil

import pandas as pd
import pytest

from opinsum import OpinsumError
from opinsum.corpus import files, read_clusters
from opinsum.corpus.limits import MAX_CLUSTER_UNITS, MAX_FILE_LINES, MAX_UNIT_CHARACTERS

GOOD = '{"units": ["Fine."]}\n'

FAULTS = {
    "cut.jsonl": (GOOD + '{"units": ["Fi\n' + GOOD, "line 2: invalid JSON"),
    "cut.json": (f"[{GOOD}", "line 2: invalid JSON: expecting ',' or ']'"),
    "number.jsonl": (GOOD + "7", "line 2: expected an object, found 7"),
    "no-units.jsonl": (GOOD + '{"id": "x"}', "line 2: no 'units' in this record"),
    "number-unit.jsonl": (GOOD + '{"units": [7]}', "line 2: expected text in 'units', found 7"),
    "number-units.jsonl": (GOOD + '{"units": 7}', "line 2: expected text in 'units', found 7"),
    "object-unit.jsonl": ('{"units": [{"a": 1}]}', "line 1: expected text, found an object"),
    "ratings.jsonl": ('{"units": ["A", "B"], "ratings": [1]}', r"line 1: .* reviews \(2\) and ratings \(1\) differ"),
    "critics.json": ('{"_critics": ["A"]}', "line 1: _critics must map ids to text"),
    "deep-lists.json": ("[" * 100_000, "line 1: nested deeper than"),
    "deep-objects.json": ('{"a":' * 60 + "1" + "}" * 60, "line 1: nested deeper than"),
    "digits.json": ('{"id": ' + "9" * 5000 + "}", "line 1: a number is too large"),
    "quote.csv": ('id,review\n1,"Two\nlines"\n2,"Never closed\n3,Lost\n', "line 4: a quote is not closed"),
    "ragged.csv": ("id,review\n1,Fine\n2,Good, but long\n", "line 3: 3 cells under 2 column names"),
    "twice.csv": ("review,review\nGood,Bad\n", "the columns are 'review#1', 'review#2'"),
    "long.txt": ("Fine.\n" + "x" * (MAX_UNIT_CHARACTERS + 1), "line 2: .* over the limit of 100,000"),
    "long.csv": ("id,review\n1," + "x" * 200_000, "line 2: a cell is longer than the limit of 100,000"),
    "many.txt": ("a\n" * (MAX_CLUSTER_UNITS + 1), "line 200001: .* limit of 200,000 reviews"),
    "wide.csv": ("review" + ",x" * 2000, "line 1: 2,001 columns are over the limit"),
    "lines.txt": ("\n" * (MAX_FILE_LINES + 1), "limit of 30,000,000 lines"),
    "binary.csv": (b"review\n\x00\x01", "line 2: a NUL byte"),
    "undecodable.csv": (b"review\n\x81\xff", "not text in UTF-8"),
    "empty.csv": ("", "no reviews found"),
    "header-only.csv": ("id,review\n", "no reviews found"),
    "blank.csv": ("review\n \n", "no reviews found"),
    "cut.csv.gz": (gzip.compress(b"review\nFine.\n" * 9, mtime=0)[:-12], "damaged"),
    **{f"text.{suffix}": ("review\nFine.\n", "damaged") for suffix in ("xlsx", "parquet", "zip", "tar", "csv.xz")},
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_message_names_the_file_the_line_and_the_cause(read, name):
    content, message = FAULTS[name]
    with pytest.raises(OpinsumError, match=f"{name}.*{message}"):
        read(name, content)


def test_a_wrong_column_name_lists_the_columns(read):
    with pytest.raises(OpinsumError, match=r"no column 'movie'; the columns are 'film', 'review'$"):
        read("a.csv", "My export\nfilm;review\nUp;Sweet, sad.\n", group="movie")


@pytest.mark.parametrize("source", ["missing.csv", ["A review and not a path. " * 20], None, 7, []])
def test_what_is_not_a_source(source):
    with pytest.raises(OpinsumError, match=r"no such file|cannot read|no reviews"):
        read_clusters(source)


def test_the_size_limit_applies_once_decompressed(tmp_path, monkeypatch):
    frame = pd.DataFrame({"review": ["Fine. " * 200] * 100})
    frame.to_csv(tmp_path / "a.csv.gz")
    frame.to_parquet(tmp_path / "a.parquet")
    frame.assign(review=frame.review + frame.index.astype(str)).to_excel(tmp_path / "a.xlsx")
    frame.to_csv(tmp_path / "a.csv")
    shutil.make_archive(tmp_path / "a", "zip", tmp_path, "a.csv")
    shutil.make_archive(tmp_path / "a", "gztar", tmp_path, "a.csv")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 50_000)
    for name in ("a.csv.gz", "a.parquet", "a.xlsx", "a.zip", "a.tar.gz"):
        assert (tmp_path / name).stat().st_size < 50_000
        with pytest.raises(OpinsumError, match="more than the limit of 50,000 bytes"):
            read_clusters(tmp_path / name)
