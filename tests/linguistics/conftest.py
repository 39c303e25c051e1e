import pytest

INQUIRER = """Entry,Source,Positiv,Negativ,Strong,Pleasur,Othtags,Defined
FUN#1,H4,Positiv,,Strong,Pleasur,Noun,"| 97% noun: enjoyment, enjoyable"
FUN#2,H4,,Negativ,,,SUPV,| 3% idiom
BORE,H4,,Negativ,Strong,,SUPV,|
SUPERB,H4,Positiv,,Strong,,Modif,|
PLOT,H4,,,,,Noun,|
"""
MPQA = """type=strongsubj len=1 word1=superb pos1=adj stemmed1=n priorpolarity=positive
type=strongsubj len=1 word1=awful pos1=adj stemmed1=n m priorpolarity=negative
type=weaksubj len=1 word1=impassive pos1=adj stemmed1=n polarity=negative priorpolarity=weakneg
type=weaksubj len=1 word1=brag pos1=verb stemmed1=y priorpolarity=both
"""
WORDNET = {
    "data.noun": "00000100 10 n 01 plot 0 000 | a story\n00000200 15 n 01 plot 0 000 | some ground\n",
    "index.noun": "plot n 2 1 @ 2 1 00000100 00000200  \nplot_line n 1 0 1 0 00000100  \n",
    "data.verb": "00000100 31 v 01 plot 0 000 | to plan\n",
    "index.verb": "plot v 1 0 1 1 00000100  \n",
    "data.adj": "00000100 00 s 01 superb 0 000 | very good\n",
    "index.adj": "superb a 1 0 1 1 00000100  \n",
    "data.adv": "",
    "index.adv": "",
}


@pytest.fixture
def lexicons(tmp_path):
    """The three lexicons in small, with the quirks of the real files."""
    paths = {"inquirer": tmp_path / "inquirer.csv", "mpqa": tmp_path / "mpqa.tff", "wordnet": tmp_path / "wordnet"}
    paths["inquirer"].write_text(INQUIRER, newline="\r")
    paths["mpqa"].write_text(MPQA)
    paths["wordnet"].mkdir()
    for name, text in WORDNET.items():
        (paths["wordnet"] / name).write_text("  1 The licence comes first.\n" + text)
    return paths


@pytest.fixture(autouse=True)
def quick_training(no_training_curves):
    pass


@pytest.fixture
def spacy_model():
    return pytest.importorskip("en_core_web_sm").__name__


@pytest.fixture(autouse=True)
def user_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user-cache"))
    return tmp_path / "user-cache" / "opinsum"
