import pytest

from opinsum import OpinsumError

STRAY = 'p,review\nA,"Best ever\nB,Bad lid.\nC,Too slow.\nD,Love the 15"\nE,Fine.\n'
CRAMPED = "A lovely stay.\nThis was our second time here,and they cooked\nWe enjoyed every moment,thank you"


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    ("written", "review"),
    [
        ('"Great" is too weak a word.', '"Great" is too weak a word.'),
        ('"Great, really." ', "Great, really."),
        ('"Two\nlines; ""quoted""."  ', 'Two\nlines; "quoted".'),
        ('A 15" screen', 'A 15" screen'),
        ('"Nice.\nHowever, it leaks.\nSadly, it broke."', "Nice.\nHowever, it leaks.\nSadly, it broke."),
        (f'"{CRAMPED}"', CRAMPED),
        ('"Try\nmango,\nlime,\nfig,plum"', "Try\nmango,\nlime,\nfig,plum"),
        ('"Nice\nbut slow,really"', "Nice\nbut slow,really"),
    ],
)
def test_quotes_as_people_type_them(read, separator, written, review):
    [cluster] = read("a.csv", f"p{separator}review\nA{separator}{written}\nB{separator}Bad.\n")
    assert (cluster.units, cluster.rows) == ([review, "Bad."], [2, 3])


def test_lines_with_cramped_commas_are_not_rows_under_a_number(read):
    review = "V1\nWell,it looks nice\nWell,I will wait"
    assert read("a.csv", f'id,review\n1,"{review}"\n2,Bad.\n')[0].units == [review, "Bad."]


def test_two_stray_quotes_fold_no_rows_of_a_tab_separated_file(read):
    assert read("a.tsv", STRAY.replace(",", "\t"))[0].units == [
        '"Best ever',
        "Bad lid.",
        "Too slow.",
        'Love the 15"',
        "Fine.",
    ]


@pytest.mark.parametrize(
    "content",
    [
        STRAY,
        STRAY.replace(",", ";"),
        STRAY.replace('15"', '15" '),
        STRAY.replace("Bad lid.", 'A 9" lid.'),
        'p,review\nA,"Best ever\nD,Love the 15"\n',
        'p,review,note\nA,"He said "no", twice",\n',
    ],
)
def test_quotes_that_would_move_text_name_their_line(read, content):
    with pytest.raises(OpinsumError, match=r"a\.csv, line 2: a quote is not closed"):
        read("a.csv", content)
