import tracemalloc

import openpyxl
import pytest

from opinsum import Cluster, OpinsumError
from opinsum.corpus import read_clusters

FAST, LID = "It boils fast and looks great.", "The lid sticks all the time."
DATA = [["p", "review"], ["A", FAST]]


@pytest.fixture
def save(tmp_path):
    """Save sheets of rows, after `edit` has had the first of them."""

    def save(edit=None, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        if edit:
            edit(book.worksheets[0])
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


@pytest.mark.parametrize("name", ["feedback", "message"])
def test_sheets_with_the_same_header_are_all_read(save, name):
    path = save(Jan=[["p", name], ["A", FAST], ["A", LID]], Notes=[["Saved in May"]], Feb=[["p", name], ["A", "Fine."]])
    [cluster] = read_clusters(path, group="p")
    assert (cluster.units, cluster.rows) == ([FAST, LID, "Fine."], [2, 3, 2])
    assert cluster.sources[-1] == f"{path}, sheet Feb"


@pytest.mark.parametrize("options", [{}, {"group": "p"}, {"text": "review"}])
@pytest.mark.parametrize(
    "other",
    [
        [["p", "Count"], ["A", 1], ["B", 2]],
        [["p", "review"]],
        [["Row Labels", "review"], ["A", 1], ["B", 2]],
        [["p", "description"], ["A", "The finest kettle that money can buy."], ["B", "A toaster with four slots."]],
    ],
)
def test_a_sheet_of_something_else_is_skipped(save, other, options):
    assert [cluster.units for cluster in read_clusters(save(Other=other, Data=DATA), **options)] == [[FAST]]


def test_sheets_that_could_each_be_the_reviews_are_asked_about(save):
    path = save(Data=DATA, Staff=[["who", "comment"], ["Ann", LID]])
    with pytest.raises(OpinsumError, match="--sheet or --text; the sheets are 'Data', 'Staff'"):
        read_clusters(path)
    assert read_clusters(path, sheet="staff") == [Cluster([LID], "a")]
    assert len(read_clusters(path, sheet="*")) == 2
    with pytest.raises(OpinsumError, match="no sheet 'May'; the sheets are"):
        read_clusters(path, sheet="May")


def test_a_merged_review_counts_once(save, caplog):
    def merge(sheet):
        for cells in ("A2:A5", "B2:B4", "C2:C4"):
            sheet.merge_cells(cells)

    rows = [["p", "review", "stars", "tag"], ["A", FAST, 5, "x"], [None] * 3 + ["y"], [], [None, LID, 2]]
    assert read_clusters(save(merge, Data=rows), group="p") == [Cluster([FAST, LID], "A", "A", ratings=[5, 2])]
    assert not any("skipped" in message for message in caplog.messages)


def test_numbers_are_read_as_shown(save):
    shown = [
        (7, "000", "007"),
        (7, "General", "7"),
        (1.1, "0.00", "1.10"),
        (1.1, "General", "1.1"),
        (12345, "000", "12345"),
        (42, '"SKU-"0000', "SKU-0042"),
        (21341234, "00000\\-0000", "02134-1234"),
        (1234.5, "#,##0.0#", "1,234.5"),
        (0.085, "0%", "9%"),
        (9780306406157, "General", "9780306406157"),
        ("7 up", "000", "7 up"),
    ]

    def set_formats(sheet):
        for row, (_, code, _) in enumerate(shown, 2):
            sheet.cell(row, 2).number_format = code

    path = save(set_formats, Data=[[None, "sku", "review"], *([None, value, "Fine."] for value, _, _ in shown)])
    assert [cluster.id for cluster in read_clusters(path, group="sku")] == [text for _, _, text in shown]


@pytest.mark.parametrize("corner", ["Z1048576", "XFD1048576"])
def test_a_far_off_cell_costs_no_memory(save, corner):
    def edit(sheet):
        sheet[corner], sheet["B5"], sheet["C5"], sheet["C900000"] = "stray", 7, FAST, LID
        sheet["B5"].number_format = "000"
        sheet.merge_cells("B5:B6")
        sheet["C6"], sheet["B900000"] = "Fine.", "B"

    path = save(edit, Data=[[], [], [], [None, "p", "review"]])
    read_clusters(path)  # so that its imports are not counted
    tracemalloc.start()
    clusters = read_clusters(path, group="p")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [(each.id, each.units, each.rows) for each in clusters] == [
        ("007", [FAST, "Fine."], [5, 6]),
        ("B", [LID], [900000]),
    ]
    assert peak < 2_000_000


def test_scattered_cells_are_refused(save):
    path = save(lambda sheet: [sheet.cell(number, number, "x") for number in range(1, 1500)], Data=[])
    with pytest.raises(OpinsumError, match="sheet Data: 1,499 cells scattered"):
        read_clusters(path)
