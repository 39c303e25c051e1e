import pytest

from opinsum import Cluster, OpinsumError

FAST, LID = "It boils fast and looks great.", "The lid sticks all the time."
THANKS = ["Thank you so much Ann for your kind review and do come again", "We are very sorry to hear that, do write"]
QUALTRICS = [
    "StartDate,ResponseId,Q1,Q2,Q3",
    "Start Date,Response ID,Which product did you buy?,How would you rate it?,What did you think?",
    ",".join(f'"{{""ImportId"":""{field}""}}"' for field in ("startDate", "_recordId", "QID1", "QID2", "QID3_TEXT")),
    f"2024-01-01,R_1,Kettle,5,{FAST}",
    f"2024-01-01,R_2,Kettle,2,{LID}",
]
SURVEY = f"""Timestamp,Room,What is your name?,What did you like?,Did you enjoy it?,What should we change?
2024/01/01,A,Ann Marie Lee,,Yes,{LID}
2024/01/02,A,Bob van Dyke,{FAST},Yes,N/A
2024/01/03,B,Cy Lee Jones,The steel looks very smart.,No,The cord is too short.
"""


def units(clusters):
    return [unit for cluster in clusters for unit in cluster.units]


@pytest.mark.parametrize("cell", ["Text", "Comment", "review", "Feedback"])
@pytest.mark.parametrize("before", [0, 1, 2])
@pytest.mark.parametrize("gap", ["", "\n"])
def test_a_cell_that_looks_like_a_name_is_not_the_header(read, cell, before, gap):
    rows = [f"Bug,{FAST}", f"Bug,{LID}", "Praise,The new design is nice."]
    rows.insert(before, f"{gap}{cell},Love it")
    content = "\n".join(["type,message", *rows])
    assert units(read("a.csv", content)) == [row.partition(",")[2] for row in rows]
    with pytest.raises(OpinsumError, match="the columns are 'type', 'message'"):
        read("a.csv", content, text=cell)


def test_a_review_that_looks_like_a_name_is_not_the_header(read):
    assert units(read("a.csv", f"who,message\nAnn,{FAST}\nBob,Comment\nCy,{LID}\n")) == [FAST, "Comment", LID]


@pytest.mark.parametrize("notes", ["Exported,4 May\n", "Film,Up\nComment,Saved for the Monday meeting\n\n"])
@pytest.mark.parametrize("options", [{}, {"group": "film"}])
def test_notes_as_wide_as_the_table_are_skipped_aloud(read, caplog, notes, options):
    assert units(read("a.csv", f"{notes}film,review\nUp,{FAST}\nUp,{LID}\n", **options)) == [FAST, LID]
    assert "above the header" in caplog.text


@pytest.mark.parametrize("first", ["Up,Great", "1,Great", "Up,Why did they make this?"])
def test_a_table_with_no_header_does_not_lose_its_first_row(read, first):
    key = first.partition(",")[0].replace("1", "2")
    with pytest.raises(OpinsumError, match="add a row of column names"):
        read("a.csv", f"{first}\n{key},{FAST}\n{key},{LID}\n")


@pytest.mark.parametrize(
    "rows", [QUALTRICS, QUALTRICS[:2] + QUALTRICS[3:], QUALTRICS[:4] + QUALTRICS[:3] + QUALTRICS[4:]]
)
def test_qualtrics(read, rows):
    content = "\n".join(rows)
    expected = [Cluster([FAST, LID], "Kettle", "Kettle", ratings=[5, 2])]
    assert read("a.csv", content, text="Q3", group="Q1", rating="Q2") == expected
    assert read("a.csv", content, text="What did*", group="Q1", rating="How would*") == expected
    assert read("a.csv", content) == [Cluster([FAST, LID], "a", heading="What did you think?")]


def test_surveymonkey(read):
    content = (
        f"Respondent ID,Product,What did you think?\n,Response,Open-Ended Response\n1,Kettle,{FAST}\n2,Kettle,{LID}"
    )
    assert read("a.csv", content, group="product") == [Cluster([FAST, LID], "Kettle", "Kettle")]


@pytest.mark.parametrize("question", ["What did you think of the workshop?", "Your thoughts on the whole day"])
def test_a_form_whose_column_is_a_sentence(read, question):
    assert units(read("a.csv", f"Timestamp,{question}\n2024/01/01 9:05:00 AM GMT+1,{FAST}\n2024/01/02,{LID}\n")) == [
        FAST,
        LID,
    ]


def test_each_open_question_is_summarised_on_its_own(read, caplog):
    assert [(cluster.name, cluster.title, cluster.units, cluster.rows) for cluster in read("a.csv", SURVEY)] == [
        ("What did you like?", "", [FAST, "The steel looks very smart."], [3, 4]),
        ("What should we change?", "", [LID, "The cord is too short."], [2, 4]),
    ]
    assert "summarising each of 'What did you like?', 'What should we change?'" in caplog.text
    assert "skipped 2 answers with no text" in caplog.text
    assert len(read("a.csv", SURVEY, text=["*like?", "*change?"])) == 1


def test_named_questions_within_groups(read):
    clusters = read(
        "a.csv", "room,pros,cons,r\nA,Quiet.,Cold.,5\nB,,Dark.,1\n", question=["pros", "cons"], group="room", rating="r"
    )
    assert clusters == [
        Cluster(["Quiet."], "A / pros", "A", ratings=[5], heading="A: pros"),
        Cluster(["Cold."], "A / cons", "A", ratings=[5], heading="A: cons"),
        Cluster(["Dark."], "B / cons", "B", ratings=[1], heading="B: cons"),
    ]


def test_a_repeated_group_uses_every_column(read):
    content = "airline,cabin,review\nKLM,First,Good.\nKLM,Economy,Tight.\nSAS,First,Fine.\nKLM,First,Calm.\n"
    assert [
        (each.id, each.heading, each.title, each.units) for each in read("a.csv", content, group=["airline", "cabin"])
    ] == [
        ("KLM / First", "KLM / First", "", ["Good.", "Calm."]),
        ("KLM / Economy", "KLM / Economy", "", ["Tight."]),
        ("SAS / First", "SAS / First", "", ["Fine."]),
    ]


@pytest.mark.parametrize(
    "reply", ["owner_response", "Response", "replyContent", "Seller comment", "Response from hotel"]
)
@pytest.mark.parametrize("name", ["feedback", "Customer review"])
def test_replies_are_not_the_reviews(read, name, reply):
    content = f'product,{name},{reply}\nA,Awful.,"{THANKS[0]}"\nA,The lid sticks.,"{THANKS[1]}"\n'
    assert units(read("a.csv", content)) == ["Awful.", "The lid sticks."]


@pytest.mark.parametrize(
    "names", ["Review,Details", "Review,Description", "verdict,owner_reply", "verdict,description", "verdict,response"]
)
def test_a_doubtful_column_is_asked_for(read, names):
    with pytest.raises(OpinsumError, match="--text; the columns are"):
        read("a.csv", f"{names}\nGood kettle,{FAST}\nBad lid,{LID}\n")


@pytest.mark.parametrize("names", ["review_title,review_text", "Review,Review Body", "headline,story", "Review,Text"])
def test_headlines_are_not_the_reviews(read, names):
    assert units(read("a.csv", f"{names}\nGood,{FAST}\nBad,{LID}\n")) == [FAST, LID]


def test_a_rare_note_is_no_rival_to_short_reviews(read):
    assert units(read("a.csv", f"review,notes\nGood.,\nBad.,{LID}\n")) == ["Good.", "Bad."]


def test_empty_answers_are_skipped_and_counted(read, caplog):
    blanks = ["N/A", "n/a", "NULL", "NA", "nan", "None", "-", "...", "#N/A", "No comment."]
    content = "country,review\n" + "".join(f"NA,{text}\n" for text in [*blanks, "No.", "None of it works."])
    assert read("a.csv", content, group="country") == [Cluster(["No.", "None of it works."], "NA", "NA")]
    assert "skipped 10 records with no text" in caplog.text
