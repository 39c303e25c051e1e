import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from opinsum.evaluation import ngrams
from opinsum.experiments import lab
from opinsum.experiments.datasets import read_datasets
from opinsum.experiments.sizes import SIZES, Size

TINY = {"embed_size": 8, "hidden_size": 8, "attention_size": 4, "beam_size": 2, "epochs": 1}


@pytest.fixture
def reproduce(run, archive, monkeypatch):
    """The command at a tiny size, with a WordNet that knows no synonyms."""
    monkeypatch.setitem(SIZES, "small", Size(1, (5,), SIZES["small"].settings | TINY))
    monkeypatch.setattr(ngrams, "wordnet", SimpleNamespace(ensure_loaded=lambda: None, synsets=lambda word: []))
    np.savez("vectors.npz", words=["plot", "cast"], vectors=np.eye(2, 8))
    return lambda *more: run(
        "reproduce", archive, "--output", "out", "--vectors", "vectors.npz", "--device", "cpu", *more
    )


@pytest.fixture
def sample(reproduce):
    """Figure 4 alone, which parses nothing."""
    Path("parser").mkdir()
    Path("parser/meta.json").write_text(json.dumps({"lang": "en", "name": "none", "version": "1"}))
    return lambda *more: reproduce("--only", "sampling", "--spacy", "parser", *more)


def test_every_table_and_plot_is_written(reproduce):
    pytest.importorskip("en_core_web_sm")
    status, report, _ = reproduce()
    assert (status, report) == (0, Path("out/report.md").read_text(encoding="utf-8"))
    assert sorted(path.name for path in Path("out").glob("*.png")) == [
        "prior-knowledge.png",
        "ranking.png",
        "sampling.png",
    ]
    assert (report.count("\n| Opinosis |"), report.count("\n| Submodular |"), report.count("\n| Elman |")) == (1, 2, 1)
    assert "| Pairwise ridge | λ 0, β 100 | 100.0 ±0.0 |" in report
    assert "\n| Length |  | 33.3 ±0.0 |" in report  # the two asides are the longest units
    assert "nan" not in report.split()


def test_an_interrupted_run_trains_only_what_is_left_and_ends_the_same(sample, monkeypatch):
    monkeypatch.setitem(SIZES, "small", replace(SIZES["small"], seeds=2))
    real, calls = lab.train, []

    def train(*arguments, **settings):
        calls.append((settings["sampling"], settings["seed"]))
        if len(calls) == 4:
            raise KeyboardInterrupt
        return real(*arguments, **settings)

    monkeypatch.setattr(lab, "train", train)
    assert sample()[0] == 130
    assert not Path("out/report.md").exists()
    status, resumed, _ = sample()
    assert (status, calls[4:]) == (0, [("uniform", 1), ("top", 0), ("top", 1)])
    assert (sample()[1], len(calls)) == (resumed, 7)
    assert (sample("--output", "afresh")[1], len(calls)) == (resumed, 13)

    monkeypatch.setitem(SIZES, "small", replace(SIZES["small"], cluster_units=2))
    assert "holds a run that differs in size, data" in sample()[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--size", "huge"], "unknown size 'huge'; choose from small, full"),
        (["--only", "figure-9"], "unknown experiment 'figure-9'"),
        (["--vectors", "absent.bin"], "absent.bin: no such file"),
        (["--spacy", "xx_absent"], "spacy download xx_absent"),
        (["--output", "."], "holds other files"),
    ],
)
def test_faults_are_found_before_anything_is_written(sample, arguments, message):
    status, _, errors = sample(*arguments)
    assert (status, sorted(path.name for path in Path().iterdir())) == (1, ["parser", "vectors.npz"])
    assert message in errors


def test_a_debates_claims_stay_together_and_only_training_clusters_are_dropped(archive):
    movies, debates = read_datasets(archive, replace(SIZES["small"], training_clusters=12, cluster_units=3))
    assert [len(part) for part in (movies.train, movies.dev, movies.test)] == [12, 4, 6]
    assert {len(cluster.units) for cluster in movies.train + movies.test} == {3}
    train, dev, test = ({c.id.partition("_")[0] for c in part} for part in (debates.train, debates.dev, debates.test))
    assert (dev, test, train & (dev | test)) == ({"5", "6"}, {"7", "8", "9"}, set())


def test_the_real_corpora_are_split_as_described(data_dir):
    movies, debates = read_datasets(data_dir, SIZES["full"])
    assert [len(part) for part in (movies.train, movies.dev, movies.test)] == [4688, 289, 389]
    parts = debates.train, debates.dev, debates.test
    assert [len({cluster.id.partition("_")[0] for cluster in part}) for part in parts] == [450, 67, 150]
