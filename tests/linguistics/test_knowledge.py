"""Features made from the resources, and models that are trained with them."""

import json
import shutil

import numpy as np
import pytest
import torch

import opinsum
from opinsum import Cluster, Summarizer
from opinsum.errors import OpinsumError
from opinsum.importance import unit_features
from opinsum.importance.ranker import ranker_size
from opinsum.linguistics import TAGS, Knowledge
from opinsum.linguistics.inputs import lookup_sizes, token_features, unit_counts, word_tags
from opinsum.text import Background, TokenizedCorpus, Vocabulary

EVERYWHERE = {"in_ranker": True, "in_input": True, "in_output": True}
TINY = {"embed_size": 8, "hidden_size": 8, "attention_size": 4, "epochs": 1, "beam_size": 2, "device": "cpu"}
FILMS = [
    Cluster(
        [
            f"{opening} {thing} is {verdict}."
            for opening in ("The", "Its", "Above all, the", "Tom Hanks says the", "Her")
        ],
        references=[f"This film has a {verdict} {thing}."],
    )
    for thing in ("plot", "cast", "music")
    for verdict in ("superb", "awful", "boring")
]


@pytest.fixture
def corpus():
    return TokenizedCorpus.from_clusters([Cluster(["A superb, superb plot.", "Tom Hanks is awful."])])


def test_table_1(corpus, lexicons, spacy_model):
    knowledge, background = Knowledge.read(spacy=spacy_model, **lexicons, **EVERYWHERE), Background.of(corpus)
    categories, inquirer, mpqa, tags, entities = (
        (5 * x.toarray()).round() for x in unit_counts(knowledge, corpus.units)
    )
    assert categories.tolist() == [[2, 0, 2, 0], [0, 0, 0, 0]]
    assert (inquirer.tolist(), mpqa.tolist()) == ([[2, 0, 1], [0, 0, 0]], [[2, 0, 0], [0, 1, 0]])
    assert tags[1, TAGS.index("NNP")] == 2 and entities.tolist() == [[0], [1]]
    assert unit_features(corpus, background, knowledge).shape == (2, ranker_size(background, knowledge))


def test_table_2(corpus, lexicons):
    knowledge = Knowledge.read(**lexicons, **EVERYWHERE)
    features = token_features(knowledge, corpus, Background.of(corpus))
    assert lookup_sizes(knowledge) == [3, 5, 4, 4]
    assert features[:3].tolist() == [[2, 0, 0, 0, 0], [1, 1, 1, 1, 1], [1, 0, 0, 0, 0]]  # A superb ,


def test_word_tags(corpus, lexicons, spacy_model):
    vocabulary = Vocabulary.build(corpus, 100, placeholders=False)
    tags = word_tags(Knowledge.read(spacy=spacy_model, **lexicons, in_output=True), vocabulary.encode(corpus))
    of = {word: tags[number].astype(float) for word, number in vocabulary.ids.items()}
    assert np.array_equal(of["tom"], of["hanks"]) and of["tom"] @ of["plot"] == 0
    assert of["superb"].sum() == 6  # a whole share in each of four lexicons, in tags and in entities
    assert of["<start>"].sum() == of["<end>"].sum() == 1 and not of["<pad>"].any()


def test_the_paper_preset_says_what_it_goes_without(caplog, user_cache):
    summarizer = opinsum.train(FILMS, preset="paper", **TINY)
    assert all(option in caplog.text for option in ("Going without", "--spacy", "--inquirer", "--mpqa", "--vectors"))
    assert summarizer.model.feature_size == 2 and not user_cache.exists()


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "paper", "cell": "elman", "context_output": True, "output_layer": "log-linear"},
        {"cell": "gru", "output_layer": "factor-graph", "linguistic_ranker": True, "linguistic_input": True},
    ],
)
def test_a_saved_model_needs_no_lexicon_files(lexicons, tmp_path, settings):
    trained = opinsum.train(FILMS, output=tmp_path / "model", **lexicons, **settings, **TINY)
    assert trained.model.tag_factors.weight.any()
    shutil.rmtree(lexicons.pop("wordnet"))
    for path in lexicons.values():
        path.unlink()
    loaded, corpus = Summarizer.load(tmp_path / "model", "cpu"), TokenizedCorpus.from_clusters(FILMS)
    got, want = (each.preprocessor.examples(corpus) for each in (loaded, trained))
    assert np.array_equal(got.features, want.features) and np.array_equal(got.importance, want.importance)
    assert torch.equal(loaded.model.tag_factors.tags, trained.model.tag_factors.tags)
    assert loaded.draft(corpus) == trained.draft(corpus)

    novel = [Cluster([f"A zesty film, number {n}.", "So zesty."], references=["A zesty film."]) for n in range(40)]
    further = opinsum.train(novel, start=loaded, epochs=1, pretrain_steps=0, device="cpu")
    assert "zesty" in further.preprocessor.vocabulary.ids and further.model.feature_size == loaded.model.feature_size
    with pytest.raises(OpinsumError, match="fixes mpqa"):
        opinsum.train(FILMS, start=loaded, mpqa="other.tff")


def test_a_saved_model_names_the_spacy_model_that_it_needs(spacy_model, tmp_path, user_cache):
    trained = opinsum.train(FILMS, preset="paper", spacy=spacy_model, output=tmp_path / "model", **TINY)
    assert any(user_cache.iterdir())
    corpus = TokenizedCorpus.from_clusters(FILMS)
    assert Summarizer.load(tmp_path / "model", "cpu").draft(corpus) == trained.draft(corpus)
    description = json.loads((tmp_path / "model/model.json").read_text())
    description["knowledge"]["spacy"]["name"] = "en_core_web_xl"
    (tmp_path / "model/model.json").write_text(json.dumps(description))
    with pytest.raises(OpinsumError, match="spacy download en_core_web_xl"):
        Summarizer.load(tmp_path / "model")


def test_word_tags_alone_need_no_spacy_afterwards(spacy_model):
    assert "spacy" not in Knowledge.read(spacy=spacy_model, in_output=True).to_json()


def test_cached_features_follow_the_lexicons(lexicons, tmp_path):
    def tags():
        settings = {"output_layer": "log-linear", "mpqa": lexicons["mpqa"], "cache": tmp_path / "cache"}
        return opinsum.train(FILMS, preset="paper", **settings, **TINY).preprocessor.tags

    first = tags()
    assert np.array_equal(tags(), first) and len(list((tmp_path / "cache").iterdir())) == 1
    lexicons["mpqa"].write_text("word1=plot priorpolarity=negative\n")
    assert not np.array_equal(tags(), first)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"output_layer": "log-linear"}, "needs at least one of"),
        ({"mpqa": "mpqa.tff"}, "no use of --mpqa"),
        ({"preset": "paper", "wordnet": "dict"}, "no use of --wordnet; set output_layer"),
        ({"preset": "paper", "inquirer": "absent.csv"}, "no such file"),
    ],
)
def test_settings_and_resources_must_match(settings, message):
    with pytest.raises(OpinsumError, match=message):
        opinsum.train(FILMS, **settings)
