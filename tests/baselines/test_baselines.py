import random
import sys

import numpy as np
import pytest

from opinsum import Cluster, OpinsumError, Summary, read_clusters
from opinsum.baselines import NAMES, load_baseline
from opinsum.baselines.lexrank import DAMPING, LexRank
from opinsum.baselines.submodular import Submodular
from opinsum.evaluation import evaluate
from opinsum.text import TokenizedCorpus, content_stems

KETTLE = [
    "The handle is sturdy. Delivery took ages, and the courier left the parcel with a neighbour who was away.",
    "The kettle boils fast, has a sturdy handle and pours cleanly.",
    "It boils fast.",
    "Pours cleanly every time.",
    "The handle is sturdy, I think.",
]
HOTEL = ["The room was clean.", "Our room was very clean.", "Staff were rude.", "It is."]


@pytest.fixture(scope="module", params=NAMES)
def baseline(request):
    if request.param == "opinosis":
        pytest.importorskip("en_core_web_sm")
    return load_baseline(request.param)


def test_evidence_is_verbatim(baseline):
    summary = baseline.summarize(KETTLE)
    assert summary.evidence
    assert all(any(piece in unit for unit in KETTLE) for piece in summary.evidence)
    assert content_stems(summary.text) <= content_stems(" ".join(summary.evidence))


def test_neither_order_nor_company_changes_a_summary(baseline, monkeypatch):
    monkeypatch.setattr("opinsum.baselines.base.BATCH_SIZE", 4)
    alone = [baseline.summarize(KETTLE), baseline.summarize(HOTEL)]
    clusters = [Cluster(KETTLE[::-1]), Cluster(["..."]), Cluster(HOTEL[::-1])] * 3
    together = list(baseline.summarize_all(clusters))
    assert together == [alone[0], Summary("...", "extractive", ["..."]), alone[1]] * 3


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(
    "units",
    [
        ["LOVED IT", "BEST FILM EVER"],
        ["Only one review."],
        ["The film is good."] * 5,
        ["...", "it is"],
        ["", "..."],
        ["отличный фильм", "хороший фильм"],
        ["funny, funny, funny and smart"] * 10,
    ],
)
def test_thin_input_still_gets_a_summary(baseline, units):
    summary = baseline.summarize(units)
    assert summary.text
    assert summary.evidence[0] in units


@pytest.mark.parametrize("units", [[], ["", " "]])
def test_no_reviews_is_an_error(baseline, units):
    with pytest.raises(OpinsumError):
        baseline.summarize(units)


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(OpinsumError, match="longest, lexrank, submodular, opinosis"):
        load_baseline("textrank")


def test_longest_counts_the_words_of_sentences():
    units = ["One two three. Four five six.", "One, two, three, four!", "No; no; no -- (!)"]
    assert load_baseline("longest").summarize(units) == Summary(units[1], "extractive", [units[1]])


def test_lexrank_picks_the_sentence_that_links_the_others():
    assert LexRank().summarize(KETTLE).text == KETTLE[1]


def test_lexrank_is_the_stationary_distribution_of_the_dense_walk():
    corpus = TokenizedCorpus.from_clusters([Cluster(KETTLE)])
    bags = corpus.units.bags.toarray().astype(float)
    vectors = bags * np.log1p(len(bags) / np.maximum(bags.sum(axis=0), 1))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    cosines = vectors @ vectors.T
    walk = DAMPING * cosines / cosines.sum(axis=1, keepdims=True) + (1 - DAMPING) / len(bags)
    stationary = np.linalg.matrix_power(walk, 500)[0]
    assert LexRank().score(corpus) / len(bags) == pytest.approx(stationary, rel=1e-5)


def synthetic_cluster(rng, wanted):
    """Four sentences share their words, and one has words of its own. The reference is one or the other."""
    words = [f"w{number}x" for number in rng.sample(range(1000), 14)]
    texts = {"shared": " ".join(words[:4]), "odd": " ".join(words[4:10])}
    units = [texts["shared"], texts["odd"], *(f"{words[n]} {words[10 + n]}" for n in range(4))]
    return Cluster(units, references=[texts[wanted]])


@pytest.mark.parametrize("wanted", ["shared", "odd"])
def test_submodular_learns_what_the_references_prefer(wanted, tmp_path):
    rng = random.Random(0)
    training, unseen = ([synthetic_cluster(rng, wanted) for _ in range(20)] for _ in range(2))
    Submodular.fit([Cluster(["no reference"]), Cluster(["..."], references=["x"]), *training]).save(tmp_path / "w.json")
    summaries = Submodular.load(tmp_path / "w.json").summarize_all(unseen)
    assert [[summary.text] for summary in summaries] == [cluster.references for cluster in unseen]


def test_submodular_counts_a_word_once():
    corpus = TokenizedCorpus.from_clusters([Cluster(["great plot", "great great plots plot", "dull"])])
    _, repeated, once = Submodular.load().score(corpus)
    assert repeated == once


def test_submodular_cannot_be_fitted_without_references():
    with pytest.raises(OpinsumError, match="reference"):
        Submodular.fit([Cluster(KETTLE)])


def test_bundled_submodular_weights_beat_lexrank_on_their_own_measure(data_dir):
    clusters = read_clusters(data_dir / "movies/dev.jsonl.xz")[:50]
    systems = {name: load_baseline(name) for name in ("submodular", "lexrank")}
    figures = evaluate(clusters, systems, ["rouge-1"]).figures
    assert figures["submodular"]["rouge-1"].low > figures["lexrank"]["rouge-1"].high


def test_opinosis_fuses_sentences_and_keeps_the_title():
    pytest.importorskip("en_core_web_sm")
    units = [
        "Zorblax is very funny.",
        "I think Zorblax is funny, as a rule.",
        "Zorblax is clever.",
        "Zorblax is clever.",
    ]
    summary = load_baseline("opinosis").summarize(units, title="Zorblax")
    assert summary.text in ("Zorblax is clever and funny.", "Zorblax is funny and clever.")
    assert summary.method == "abstractive"


def test_opinosis_says_how_to_get_spacy(monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy", None)
    with pytest.raises(OpinsumError, match=r"pip install .*spacy download en_core_web_sm"):
        load_baseline("opinosis")


def test_opinosis_says_how_to_get_its_model():
    pytest.importorskip("spacy")
    from opinsum.baselines.opinosis import Opinosis

    with pytest.raises(OpinsumError, match="spacy download en_absent_model"):
        Opinosis("en_absent_model")
