import bz2
import gzip
import lzma

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from opinsum import Cluster, OpinsumError
from opinsum.corpus import read_clusters

CLEAN = 'film,stars,review\n007,5,"Fun, fast & naïve."\nUp,4,It’s sweet.\n007,1,Dull.\n'
ROWS = [["film", "stars", "review"], ["007", 5, "Fun, fast & naïve."], ["Up", 4, "It’s sweet."], ["007", 1, "Dull."]]
COLUMNS = {"group": "film", "rating": "stars"}
EXPECTED = [
    Cluster(["Fun, fast & naïve.", "Dull."], "007", "007", ratings=[5, 1]),
    Cluster(["It’s sweet."], "Up", "Up", ratings=[4]),
]


def joined(separator):
    return "".join(separator.join(map(str, row)) + "\n" for row in ROWS)


VARIANTS = {
    "clean.csv": CLEAN,
    "semicolons.csv": joined(";"),
    "tabs.csv": joined("\t"),
    "bars.txt": joined("|"),
    "excel-hint.csv": "sep=;\n" + joined(";"),
    "windows.csv": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "bom.csv": CLEAN.encode("utf-8-sig"),
    "unicode.txt": joined("\t").encode("utf-16"),
    "title.csv": "Review\nExported 4 May,,\n\n" + CLEAN,
    "empty-rows.csv": CLEAN.replace("\n", "\n,,\n\n"),
    "entities.csv": CLEAN.replace("&", "&amp;").replace("’", "&#8217;"),
    "case.csv": CLEAN.replace("film,stars,review", " FILM,Stars,Review Text"),
    "padded.csv": CLEAN.replace("007,", "007 , "),
    "header-again.csv": CLEAN.replace("Up,", "film,stars,review\nUp,"),
    "stars.csv": CLEAN.replace(",5,", ",5.0 out of 5 stars,").replace(",4,", ",8/10,").replace(",1,", ",★☆☆☆☆,"),
    "packed.csv.gz": gzip.compress(CLEAN.encode(), mtime=0),
    "packed.csv.bz2": bz2.compress(CLEAN.encode()),
    "PACKED.CSV.XZ": lzma.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_every_way_of_saving_gives_the_clean_result(read, name):
    assert read(name, VARIANTS[name], **COLUMNS) == EXPECTED


@pytest.mark.parametrize("name", VARIANTS)
def test_header_and_text_column_are_found_with_no_options(read, name):
    [cluster] = read(name, VARIANTS[name])
    assert cluster.units == [row[2] for row in ROWS[1:]]


def test_workbook_with_notes_a_title_and_merged_groups(tmp_path, caplog):
    book = openpyxl.Workbook()
    book.active.append(["Notes on this export"])
    sheet = book.create_sheet("Data")
    for row in [["Film reviews"], [], ROWS[0], ROWS[1], [None, *ROWS[3][1:]], ROWS[2], [1917, None, "Tense."]]:
        sheet.append(row)
    sheet.merge_cells("A4:A5")
    book.save(tmp_path / "book.xlsx")
    assert read_clusters(tmp_path / "book.xlsx", **COLUMNS) == [*EXPECTED, Cluster(["Tense."], "1917", "1917")]
    assert "skipped 1 sheet without the columns" in caplog.text


def test_parquet_and_data_frames(tmp_path):
    frame = pd.DataFrame([*ROWS[1:], ["Up", None, None]], columns=ROWS[0]).convert_dtypes()
    frame.to_parquet(tmp_path / "films.parquet")
    sources = [tmp_path / "films.parquet", frame, frame.set_index("film"), pa.table(frame)]
    assert [read_clusters(source, **COLUMNS) for source in sources] == [EXPECTED] * 4


def test_a_column_of_prose_is_found_whatever_its_name(read):
    name = "The Acme Deluxe Portable Speaker with Extra Bass in Midnight Blue"
    rows = "".join(f"{name},It broke after only {days} days of use.\n" for days in range(9))
    assert read("a.csv", "item,blurb\n" + rows)[0].units[3] == "It broke after only 3 days of use."


@pytest.mark.parametrize(
    "table",
    [
        "pros,cons\nThe sound is rich and clear,The battery does not last long\n",
        "review,comment\nThe sound is rich and clear,The battery does not last long\n",
        "Up,The first row is a review too\nUp,And so is the second one here\n",
    ],
)
def test_an_unclear_text_column_is_asked_for(read, table):
    with pytest.raises(OpinsumError, match=f"--text; the columns are '{table.split(',')[0]}', '"):
        read("a.csv", table)


def test_one_column_needs_no_quotes(read):
    assert read("a.csv", 'review\nGood, but long\n"Bad, but short"\n')[0].units == ["Good, but long", "Bad, but short"]


def test_stray_quotes_in_a_tab_separated_file_swallow_nothing(read):
    table = 'id\treview\n1\t"Never closed\n2\t"Best" ever\n3\t"Two\r\nlines, ""quoted"""\n'
    assert read("a.tsv", table)[0].units == ['"Never closed', '"Best" ever', 'Two\nlines, "quoted"']


def test_a_row_with_several_reviews_and_summaries(read):
    table = "id,rev1,rev2,summ1,summ2,rating1,rating2\nB07,Good.,Bad.,Mixed.,Uneven.,5,1\nB08,,Fine.,Fair.,,,3\n"
    assert read("a.csv", table, text="rev*", summary=["summ1", "summ2"], rating="rating*") == [
        Cluster(["Good.", "Bad."], "B07", "", ["Mixed.", "Uneven."], [5, 1]),
        Cluster(["Fine."], "B08", "", ["Fair."], [3]),
    ]


def test_title_and_a_summary_repeated_on_every_row(read):
    table = "sku,name,text,gist\n01,,Good.,Liked.\n01,Kettle,Great.,Liked.\n"
    clusters = read("a.csv", table, group="sku", title="name", summary="gist")
    assert clusters == [Cluster(["Good.", "Great."], "01", "Kettle", ["Liked."])]


def test_skipped_rows_are_counted_aloud(read, caplog):
    assert read("a.csv", CLEAN + "Up,3,\nUp,3, \n,3,Whose?\nCars,2,\n", **COLUMNS) == EXPECTED
    assert "skipped 3 records with no text (first: " in caplog.text
    assert "a.csv, line 5)" in caplog.text
    assert "skipped 1 record with no 'film'" in caplog.text


def test_real_exports(data_dir):
    alexa = read_clusters(data_dir / "exports/amazon_alexa.tsv.xz", group="variation")
    assert (len(alexa), sum(len(cluster.units) for cluster in alexa)) == (16, 4333)
    assert alexa[0].ratings[:2] == [5, 5]
    [phone] = read_clusters(data_dir / "exports/amazon_phones.xlsx", group="product_title")
    assert len(phone.units) == 739
    assert phone.ratings[:3] == [1, 1, 5]
    products = read_clusters(data_dir / "amazon/train.csv", text="rev*", summary="summ*", group="group_id")
    assert {(len(product.units), len(product.references)) for product in products} == {(8, 3)}
