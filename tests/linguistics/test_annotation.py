import json
import pickle

import numpy as np
import pytest

from opinsum import Cluster
from opinsum.errors import OpinsumError
from opinsum.linguistics import DEPENDENCIES, ENTITIES, TAGS, Annotator, annotation
from opinsum.text import TokenizedCorpus


def units(*texts, title=""):
    return TokenizedCorpus.from_clusters([Cluster(list(texts), title=title)]).units


def test_labels_follow_our_tokens(spacy_model):
    sentence = units("Tom Hanks doesn't like the well-made Big Fish.", title="Big Fish")
    labels = Annotator(spacy_model).annotate(sentence)
    assert [TAGS[tag] for tag in labels.tags] == ["NNP", "NNP", "VBZ", "VB", "DT", "VBN", "NNP", "."]
    assert [DEPENDENCIES[n] for n in labels.dependencies[:4]] == ["compound", "nsubj", "aux", "ROOT"]
    assert [ENTITIES[n] for n in labels.entities[:3]] == ["PERSON", "PERSON", ""]
    assert labels.entity_starts[:3].tolist() == [1, 0, 0]


def test_our_labels_are_the_models(spacy_model):
    labels = pytest.importorskip(spacy_model).get_model_meta(annotation._installed(spacy_model))["labels"]
    assert set(labels["tagger"]) - {"_SP"} == set(TAGS[1:])
    assert (set(labels["parser"]), set(labels["ner"])) == (set(DEPENDENCIES[1:]), set(ENTITIES[1:]))


def test_odd_text(spacy_model):
    annotator, sentences = Annotator(spacy_model), units("word " * 500, "x" * 5000, "Très 😀 bien \ud83d", "你好。")
    labels = annotator.annotate(sentences)
    assert len(labels.tags) == len(sentences.forms)
    assert np.count_nonzero(labels.tags[sentences.among({"word"})]) == annotation.LONGEST_SENTENCE
    assert annotator.annotate(units("...")).tags.shape == (0,)


def test_the_cache_is_keyed_by_text_and_model(spacy_model, tmp_path):
    first = Annotator(spacy_model, tmp_path)
    want = first.annotate(units("A fine film.", "It drags."))
    # A folder with nothing but the model's name and version can answer from the cache alone.
    meta = {"lang": "en", "name": "core_web_sm", "version": first.version}
    (tmp_path / "meta.json").write_text(json.dumps(meta))
    assert np.array_equal(Annotator(tmp_path, tmp_path).annotate(units("It drags.")), np.array(want)[:, 4:])
    with pytest.raises(OpinsumError, match="cannot load"):
        Annotator(tmp_path, tmp_path).annotate(units("It is new."))
    (tmp_path / "meta.json").write_text(json.dumps(meta | {"version": "0.1"}))
    with pytest.raises(OpinsumError, match="cannot load"):
        Annotator(tmp_path, tmp_path).annotate(units("It drags."))
    assert b"drags" not in (tmp_path / annotation.CACHE_FILE).read_bytes()


def test_work_shared_between_processes_gives_the_same_labels(spacy_model, monkeypatch):
    def parallel(processes, return_as):
        """Sends each task as joblib would, without the seconds that a process takes to load spaCy."""
        asked.append(processes)
        return lambda tasks: (work(*arguments) for work, arguments, _ in pickle.loads(pickle.dumps(list(tasks))))

    asked = []
    sentences = units(*(f"Ada saw {count} fine films in Paris." for count in range(2, 10)), "It drags.")
    alone = Annotator(spacy_model).annotate(sentences)
    monkeypatch.setattr(annotation, "_CHUNK", 1)
    monkeypatch.setattr("joblib.cpu_count", lambda: 2)
    monkeypatch.setattr("joblib.Parallel", parallel)
    assert np.array_equal(Annotator(spacy_model).annotate(sentences), alone)
    assert asked == [2]


def test_a_damaged_cache(spacy_model, tmp_path):
    (tmp_path / annotation.CACHE_FILE).write_text("not a database")
    with pytest.raises(OpinsumError, match="delete it"):
        Annotator(spacy_model, tmp_path).annotate(units("A fine film."))


@pytest.mark.parametrize(
    ("name", "message"),
    [("en_core_web_xl", "spacy download en_core_web_xl"), ("no/folder", "spacy download"), ("json", "not a spaCy")],
)
def test_a_missing_model_says_how_to_get_it(name, message):
    with pytest.raises(OpinsumError, match=message):
        Annotator(name)
