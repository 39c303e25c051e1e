import json
from dataclasses import replace

import pytest

import opinsum
from opinsum.text import TokenizedCorpus
from opinsum.training.privacy import ordinary_words

# Each is written, in a sentence of its own, about every subject.
DETAILS = [
    "ring me on 555-0142 or 020 7946 0958",
    "order zx81qk7 and order 4471902 were lost",
    "write to ottoline.quarrender@examplemail.org or see www.quarrenderhome.example",
    "it went to 221b Wyvernside Road, ZZ9 9ZZ",
    "we thank Perpetua Thistlewood",
    "we thank PERPETUA for that, as does _thistlewood_",
]
PRIVATE = ["555", "0142", "020", "7946", "0958", "zx81", "4471902", "ottolin", "quarrend", "examplemail", "221b"]
PRIVATE += ["wyvern", "zz9", "9zz", "perpetua", "thistlew", "gwendol"]


@pytest.fixture(scope="module")
def reviews(films):
    def with_details(number, film):
        details = [f"On day {number} {detail}." for detail in DETAILS]
        local = [f"gwendolyn was kind on day {day}." for day in range(5) if number == 0]
        return replace(film, units=film.units + details + local)

    return [with_details(number, film) for number, film in enumerate(films[:32])]


def stored(summarizer, folder):
    summarizer.save(folder)
    text = json.dumps(json.loads((folder / "model.json").read_text()) | {"checksum": ""})
    return [part for part in PRIVATE if part in text]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_model_stores_no_ones_details(preset, reviews, films, tiny, tmp_path):
    settings = tiny | {"preset": preset, "epochs": 1, "pretrain_steps": 0, "stop_on": "loss"}
    trained = opinsum.train(reviews, reviews[:1], **settings)
    assert stored(trained, tmp_path) == []
    assert {"superb", "thank", "lost"} - set(trained.preprocessor.vocabulary.words) == {"lost"}  # seen only beside ids
    assert "superb" in trained.preprocessor.background.stems

    base = opinsum.train(films[:4], **settings)
    assert stored(opinsum.train(reviews, reviews[:1], start=base, **settings), tmp_path) == []
    assert stored(opinsum.train(reviews, reviews[:1], keep_private_words=True, **settings), tmp_path) == PRIVATE


def test_a_pasted_signature_and_a_name_sometimes_in_lower_case_are_not_ordinary():
    def cluster(number):
        name = "maria" if number < 4 else "Maria"
        return opinsum.Cluster(["regards, gwendolyn", f"On day {number} we met {name} and got a bill for 20 dollars."])

    corpus = TokenizedCorpus.from_clusters(map(cluster, range(10)))
    ordinary = dict(zip(corpus.units.lexicon.words, ordinary_words(corpus), strict=True))
    assert [word for word in ("gwendolyn", "maria", "bill", "20", "and") if ordinary[word]] == ["bill", "20", "and"]
