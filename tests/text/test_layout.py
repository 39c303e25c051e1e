"""What a model is fed, in training and once saved, when units stay whole or keep their order."""

import pytest

import opinsum
from opinsum import Cluster, Summarizer
from opinsum.fused import Seq2Seq
from opinsum.training.batches import Pool

TINY = {"embed_size": 8, "hidden_size": 8, "attention_size": 4, "epochs": 1, "beam_size": 1, "device": "cpu"}
# Neither alphabetical nor best first: only the last sentence bears on the summary.
SENTENCES = ["Zebras ran off.", "Apes slept on.", "Miners reject the budget."]
SUMMARY = "Miners reject budget."


@pytest.fixture
def fed(monkeypatch, tmp_path):
    """Trains and summarises -> the distinct inputs of the model, as text."""
    sources, gather, generate = [], Pool._gather, Seq2Seq.generate

    def spy_on_training(*arguments):
        batch = gather(*arguments)
        sources.extend(batch.source.tolist())
        return batch

    def spy_on_search(model, source, *arguments, **options):
        sources.extend(source.tolist())
        return generate(model, source, *arguments, **options)

    monkeypatch.setattr(Pool, "_gather", spy_on_training)
    monkeypatch.setattr(Seq2Seq, "generate", spy_on_search)

    def fed(clusters, units, **settings):
        opinsum.train(clusters, preset="paper", output=tmp_path / "model", keep_private_words=True, **TINY, **settings)
        loaded, seen_in_training = Summarizer.load(tmp_path / "model", "cpu"), len(sources)
        loaded.summarize(units)
        assert len(sources) > seen_in_training
        words = loaded.preprocessor.vocabulary.words
        return {" ".join(words[id] for id in source if id) for source in sources}

    return fed


@pytest.mark.parametrize("source", ["story", "line"])
def test_a_document_is_read_in_its_own_order(fed, tmp_path, source):
    (tmp_path / "a.story").write_text("\n\n".join([*SENTENCES, "@highlight", SUMMARY]))
    [document] = opinsum.read_clusters(tmp_path / "a.story")
    if source == "line":
        document = Cluster([" ".join(SENTENCES)], references=[SUMMARY])
    assert fed([document] * 4, document.units) == {
        "zebras ran off . <seg> apes slept on . <seg> miners reject the budget ."
    }


def test_whole_reviews_are_not_split_or_kept_in_order(fed):
    reviews = [" ".join(SENTENCES[:2]), SENTENCES[2]]
    clusters = [Cluster(reviews, references=[SUMMARY])] * 4
    assert fed(clusters, reviews, whole_units=True, sampling="top") == {
        "miners reject the budget . <seg> zebras ran off . apes slept on ."
    }
