import pytest

from opinsum.errors import OpinsumError
from opinsum.linguistics.lexicons import read_inquirer, read_mpqa, read_wordnet


def test_the_inquirer_takes_first_senses(lexicons):
    categories, polarities = read_inquirer(lexicons["inquirer"])
    assert categories.lists == {
        "Positiv": ["fun", "superb"],
        "Negativ": ["bore"],
        "Strong": ["fun", "bore", "superb"],
        "Pleasur": ["fun"],
    }
    assert polarities.lists == {"positive": ["fun", "superb"], "negative": ["bore"], "neutral": ["plot"]}


def test_the_inquirer_with_tabs(lexicons, tmp_path):
    (tmp_path / "inqtabs.txt").write_text(lexicons["inquirer"].read_text().replace(",", "\t"))
    assert read_inquirer(tmp_path / "inqtabs.txt") == read_inquirer(lexicons["inquirer"])


def test_words_are_found_by_their_stems(lexicons):
    categories, _ = read_inquirer(lexicons["inquirer"])
    assert categories.membership(["boring", "zebra"]).toarray().tolist() == [[0, 1, 1, 0], [0, 0, 0, 0]]
    assert categories.narrowest(["zebra", "fun", "boring", "superb", "plot"]).tolist() == [0, 4, 2, 1, 0]
    assert categories.narrowest(["zebra"]).tolist() == [0]


def test_mpqa(lexicons):
    lists = read_mpqa(lexicons["mpqa"]).lists
    assert lists == {"positive": ["superb"], "negative": ["awful", "impassive"], "neutral": ["brag"]}


def test_wordnet(lexicons):
    assert read_wordnet(lexicons["wordnet"]).lists == {"10": ["plot"], "31": ["plot"], "00": ["superb"]}


@pytest.mark.parametrize("read", [read_inquirer, read_mpqa, read_wordnet])
def test_a_missing_or_wrong_file_says_where_to_get_it(read, tmp_path):
    (tmp_path / "other").write_text("review,stars\nfine,4,5\n")
    for name in ("absent", "other"):
        with pytest.raises(OpinsumError, match=rf"{name}.*give .*https://"):
            read(tmp_path / name)


def test_a_damaged_wordnet(lexicons):
    (lexicons["wordnet"] / "data.verb").write_text("")
    with pytest.raises(OpinsumError, match="damaged"):
        read_wordnet(lexicons["wordnet"])


def test_the_real_files(data_dir):
    categories, polarities = read_inquirer(data_dir / "lexicons/HIV-4.csv.xz")
    assert len(categories) == 182
    for lists in (polarities, read_mpqa(data_dir / "lexicons/subjclueslen1-HLTEMNLP05.tff.xz")):
        assert lists.narrowest(["wonderful", "false", "disasters", "zorblax"]).tolist() == [1, 2, 2, 0]
