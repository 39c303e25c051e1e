import json
import logging
import random
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

import opinsum
from opinsum import Cluster, OpinsumError, Summarizer
from opinsum.text import TokenizedCorpus
from opinsum.text.subject_rules import SubjectRules
from opinsum.training.held_out import consensus_folds, split_off_dev
from opinsum.training.history import plot_curves
from opinsum.training.material import prepare
from opinsum.training.recipe import Recipe
from opinsum.training.stage import PRETRAINING, SUMMARIES
from opinsum.writing.abstractive.folder import film_rules

CPU = torch.device("cpu")


def weights(summarizer):
    return parameters_to_vector(summarizer.model.parameters()).cpu()


def read_log(folder):
    return [json.loads(line) for line in (folder / "training-log.jsonl").read_text().splitlines()]


def without_summaries(clusters):
    return [replace(cluster, references=[]) for cluster in clusters]


def test_the_default_preset_learns_to_say_what_unseen_reviews_say(films, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("opinsum.training.workspace.plot_curves", plot_curves)
    faster = {
        "epochs": 40,
        "pretrain_steps": 20,
        "learning_rate": 0.02,
        "held_out_mix": 0.1,
        "hidden_size": 32,
        "embed_size": 32,
    }
    trained = opinsum.train(films[:40], films[40:], output=tmp_path / "model", **tiny | faster)
    drafts = trained.draft(TokenizedCorpus.from_clusters(films[40:]))
    assert sum(draft.lower() == film.references[0].lower() for draft, film in zip(drafts, films[40:], strict=True)) >= 6

    assert torch.equal(weights(Summarizer.load(tmp_path / "model")), weights(trained))
    assert list(dict.fromkeys(row["stage"] for row in read_log(tmp_path / "model"))) == [PRETRAINING, SUMMARIES]
    assert (tmp_path / "model" / "training-curves.png").read_bytes().startswith(b"\x89PNG")
    assert not (tmp_path / "model" / ".unfinished").exists()


def test_the_paper_preset_stops_on_bleu_and_keeps_the_best_weights(films, tiny, monkeypatch, tmp_path):
    def train(scores, **changes):
        monkeypatch.setattr("opinsum.evaluation.bleu", lambda *_, scores=iter(scores): next(scores))  # noqa: B008
        return opinsum.train(films, preset="paper", device="cpu", **tiny | changes)

    stopped = train([1, 5, 2, 4, 9], epochs=5, patience=2, output=tmp_path / "model")
    assert [row["dev_bleu"] for row in read_log(tmp_path / "model")] == [1, 5, 2, 4]
    assert torch.equal(weights(stopped), weights(train([1, 5], epochs=2)))


def test_the_paper_preset_raises_bleu(films, tiny, tmp_path):
    opinsum.train(films, preset="paper", output=tmp_path / "model", **tiny | {"epochs": 8, "learning_rate": 0.2})
    scores = [row["dev_bleu"] for row in read_log(tmp_path / "model")]
    assert max(scores) > scores[0]


def test_a_seed_fixes_the_outcome_and_leaves_the_callers_generators_alone(films, tiny):
    def states():
        return torch.get_rng_state().tolist(), np.random.get_state()[1].tolist(), random.getstate()

    before = states()
    first = opinsum.train(films[:8], seed=3, device="cpu", **tiny)
    assert states() == before
    torch.rand(1)
    assert torch.equal(weights(first), weights(opinsum.train(films[:8], seed=3, device="cpu", **tiny)))
    assert not torch.equal(weights(first), weights(opinsum.train(films[:8], seed=4, device="cpu", **tiny)))


def test_reviews_alone_train_a_model_that_another_run_can_start_from(films, tiny, tmp_path):
    reviews = without_summaries(films)
    base = opinsum.train(reviews, output=tmp_path / "base", pretrain_learning_rate=0.02, **tiny)
    before = weights(base)
    kettles = [Cluster([unit.replace("start", "kettle") for unit in film.units]) for film in reviews]
    tuned = opinsum.train(kettles, start=base, output=tmp_path / "tuned", epochs=1, writer="abstractive")

    assert not tuned.settings.edited
    assert "kettle" in set(tuned.preprocessor.vocabulary.words) - set(base.preprocessor.vocabulary.words)
    assert read_log(tmp_path / "tuned")[0]["train_loss"] < read_log(tmp_path / "base")[0]["train_loss"]
    assert torch.equal(weights(base), before)
    with pytest.raises(OpinsumError, match="starting model fixes hidden_size"):
        opinsum.train(kettles, start=base, hidden_size=32)


def test_rules_come_from_a_model_and_the_cache_tells_them_apart(films, tiny, tmp_path):
    def train(**changes):
        return opinsum.train(films[:4], cache=tmp_path / "cache", **tiny | {"epochs": 1} | changes)

    general = train()
    train(rules="bundled").save(tmp_path / "films")
    assert general.preprocessor.vocabulary.rules == SubjectRules()
    assert train(rules=tmp_path / "films").preprocessor.vocabulary.rules == film_rules()
    with pytest.raises(OpinsumError, match="starting model fixes rules"):
        train(start=general, rules=film_rules())


def test_vectors_start_both_embeddings(films, tiny, tmp_path):
    (tmp_path / "glove.txt").write_text(f"plot{' 1' * 16}\ncast{' -1' * 16}\n")
    trained = opinsum.train(films, preset="paper", vectors=tmp_path / "glove.txt", learning_rate=1e-6, **tiny)
    plot = trained.preprocessor.vocabulary.words.index("plot")
    for embedding in (trained.model.source_embedding, trained.model.target_embedding):
        assert embedding.weight[plot].tolist() == pytest.approx([Recipe.embed_scale] * 16, rel=0.1)


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_cached_features_give_the_same_model_and_serve_only_their_own_data(preset, films, tiny, tmp_path, caplog):
    def train(clusters, **changes):
        return weights(opinsum.train(clusters, preset=preset, cache=tmp_path, device="cpu", **tiny | changes))

    caplog.set_level(logging.INFO, "opinsum")
    assert torch.equal(train(films[:8]), train(films[:8]))
    train(films[1:9])
    train(films[:8], vocab_size=99)
    assert caplog.text.count("Reading features") == 1


@pytest.mark.parametrize(
    ("preset", "cluster"),
    [
        ("default", {"units": ["ok"], "summary": "fine"}),
        ("paper", {"units": ["ok"], "summary": "fine"}),
        ("default", {"units": ["LOVED IT", "BEST FILM EVER"]}),
        ("default", {"units": ["Good sound. Poor battery."]}),
    ],
)
def test_one_small_cluster_trains(preset, cluster, tiny):
    trained = opinsum.train([cluster], preset=preset, **tiny)
    assert weights(trained).isfinite().all()
    assert trained.summarize(["ok"]).text


def test_empty_units_and_summaries_are_skipped_and_counted(films, tiny, caplog):
    flawed = [
        Cluster(["", "...", "A fine cast."], references=["Fine."]),
        Cluster(["A dull plot."], references=[" "]),
        Cluster([""], references=["Nothing to go on."]),
    ]
    with caplog.at_level(logging.INFO, "opinsum"):
        trained = opinsum.train(films[:4] + flawed, films[4:6], **tiny)
    assert "empty units skipped: 3; empty clusters skipped: 1; summaries skipped: 2" in caplog.text
    assert weights(trained).isfinite().all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"preset": "best"}, "no preset 'best'"),
        ({"hidden": 3}, "no setting 'hidden'"),
        ({"epochs": 0}, "epochs must be a whole number above 0"),
        ({"epochs": 1.5}, "epochs must be a whole number"),
        ({"hidden_size": 10**6}, "up to 4,096"),
        ({"learning_rate": "nan"}, "learning_rate must be a number"),
        ({"sampling": "best"}, "importance or uniform or top"),
        ({"copy": "maybe"}, "true or false"),
        ({"learning_rate": 1e9, "pretrain_steps": 0, "hidden_size": 8}, "diverged"),
        ({"seed": -1}, "seed"),
        ({"vectors": "nowhere.txt"}, "nowhere.txt"),
        ({"clusters": []}, "no reviews"),
        ({"clusters": [Cluster(["..."])]}, "no words"),
        ({"clusters": [Cluster(["One sentence."])]}, "nothing to learn from"),
        ({"writer": "points", "units": 3}, "point writer makes no use of units"),
        ({"clusters": [Cluster(["One.", "Two."])], "preset": "paper"}, "from summaries alone"),
        ({"dev": [Cluster(["One.", "Two."])]}, "development clusters need some"),
    ],
)
def test_what_cannot_be_trained_is_refused(arguments, message, films):
    with pytest.raises(OpinsumError, match=message):
        opinsum.train(**{"clusters": films} | arguments)


def test_development_clusters_are_apart_and_have_summaries(films):
    train, dev = split_off_dev(films[:20] + without_summaries(films[20:]), seed=0)
    assert len(dev) == 2 and all(cluster.references for cluster in dev)
    assert sorted(cluster.id for cluster in train + dev) == sorted(film.id for film in films)


def test_held_out_sentences_are_whole_central_and_of_the_majority(films):
    stray, dissent, scrap = (
        "The seats were soft and wonderful that day.",
        "The cast is dreadful and awful.",
        "Superb cast",
    )
    praise = [f"The cast is superb in {part} of the story." for part in ("all", "most", "much", "each part")]
    corpus = TokenizedCorpus.from_clusters([Cluster([*praise, stray, dissent, scrap])])
    folds = consensus_folds(corpus, share=0.66)
    assert sorted(text for fold in folds for text in corpus.units.text[fold]) == sorted(praise)


def test_a_held_out_sentence_leaves_no_trace_in_its_input(films):
    """The input is the same whether or not the held-out sentence shares a word with it."""

    def input_for(word):
        others = ["Superb cast, lovely music", "Superb cast, great script", "Superb cast, fine pace"]
        dev = [Cluster([f"The cast is superb and the {word} is wonderful.", *others])]
        (batch,) = prepare(without_summaries(films), dev, Recipe(), None, 0, CPU).dev_batches[PRETRAINING]
        return batch

    shared, apart = input_for("music"), input_for("plot")
    assert not torch.equal(shared.target, apart.target)
    assert torch.equal(shared.source, apart.source)
    controls = (shared.source_features == shared.source_features[:, :1]).all(1)[0]  # these describe the target
    assert torch.equal(shared.source_features[..., ~controls], apart.source_features[..., ~controls])


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")
    assert [field.name for field in fields(Recipe) if f"`{field.name}`" not in manual] == []
