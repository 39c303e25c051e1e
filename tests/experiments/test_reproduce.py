import json
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from opinsum import Cluster, Summarizer
from opinsum.baselines.longest import Longest
from opinsum.evaluation import ngrams
from opinsum.experiments import lab, prior_knowledge
from opinsum.experiments.datasets import read_datasets
from opinsum.experiments.findings import Plot
from opinsum.experiments.sizes import SIZES, Size
from opinsum.experiments.swapped_input import draft_from_others
from opinsum.text import TokenizedCorpus
from opinsum.training.history import Check, write_log
from opinsum.training.workspace import LOG
from opinsum.writing.abstractive import Settings

TINY = {"embed_size": 8, "hidden_size": 8, "attention_size": 4, "beam_size": 2, "epochs": 1}


@pytest.fixture
def reproduce(run, archive, monkeypatch, no_training_curves):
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


def reading_draft(self, corpus):
    """Stands in for a generator that reads: it returns the shortest unit, which bears on the summary."""
    return [min(corpus.units.text[corpus.span(i)], key=len) for i in range(len(corpus))]


def test_every_table_and_plot_is_written(reproduce, monkeypatch):
    pytest.importorskip("en_core_web_sm")
    monkeypatch.setattr(Summarizer, "draft", reading_draft)
    monkeypatch.setattr(prior_knowledge, "PERCENTS", (30, 100))
    status, report, _ = reproduce()
    assert (status, report) == (0, Path("out/report.md").read_text(encoding="utf-8"))
    assert sorted(path.stem for path in Path("out").glob("*.png")) == ["prior-knowledge", "ranking", "sampling"]
    assert (report.count("\n| Opinosis |"), report.count("\n| Submodular |"), report.count("\n| Elman |")) == (1, 2, 1)
    assert report.count("\n| words + features |") == report.count("\n| common-words control |") == 2
    assert "| Pairwise ridge | λ 0, β 100 | 100.0 ±0.0 |" in report
    assert "\n| Length |  | 33.3 ±0.0 |" in report  # the two asides are the longest units
    assert not {"nan", "n/a", "judged"} & set(report.partition("## Importance")[0].split())


def test_a_generator_that_does_not_read_supports_no_claim_and_has_no_figures(sample, monkeypatch):
    def draft(self, corpus):
        return ["It has a superb plot."] * len(corpus) if self.deaf else reading_draft(self, corpus)

    def train(*_, output, vectors, **settings):
        assert (settings["whole_units"], settings["added_measures"], settings["dropout"]) == (True, False, 0.5)
        output.mkdir(parents=True)
        write_log([Check("summaries", 1, 1, 0, 0, 0, 0, None)], output / LOG)
        summarizer = Summarizer(None, None, Settings({}))
        summarizer.deaf = settings["sampling"] == "top" or (settings["linguistic_input"] and not vectors)
        return summarizer

    def longest(name, training, spacy):
        def summarize_all(clusters):
            given[name] = {len(cluster.units) for cluster in clusters}
            return Longest().summarize_all(clusters)

        return SimpleNamespace(summarize_all=summarize_all)

    given = {}
    monkeypatch.setitem(SIZES, "small", replace(SIZES["small"], cluster_units=4))
    monkeypatch.setattr(Summarizer, "draft", draft)
    monkeypatch.setattr(lab, "train", train)
    monkeypatch.setattr(lab, "load_baseline", longest)
    monkeypatch.setattr(Plot, "save", lambda self, folder: None)
    _, report, _ = sample("--only", "summaries", "--set", "dropout=0.5")
    assert (given["lexrank"], given["opinosis"]) == ({4}, {5})
    assert "| movies | features=True | **no** |" in report and "| movies | words | yes |" in report
    assert "\n| words |" in report and "\n| words + features |" not in report
    assert "| BLEU-4 | Top K | n/a |" in report
    claims = dict(line.split(" | ")[:2] for line in report.splitlines() if line.count(" | ") == 3)
    assert claims["| Re-ranking helps (movies)"] == "**within noise**"
    for claim in (
        "Pre-trained vectors help (movies)",
        "The full system has the best BLEU of the four variants (Idebate)",
        "Importance sampling has the best METEOR",
    ):
        assert claims[f"| {claim}"] == "not judged"
    assert "convergence" not in report  # one seed gives an epoch no interval


def test_the_control_has_its_own_title_and_a_distant_clusters_units():
    clusters = [Cluster([f"Review {n}."], title=f"Film{n}") for n in range(5)]

    def draft(corpus):
        return [f"{title} {text}" for title, text in zip(corpus.titles, corpus.units.text, strict=True)]

    texts = draft_from_others(draft, clusters, TokenizedCorpus.from_clusters(clusters))
    assert texts == [f"Film{n} Review {(n + 2) % 5}." for n in range(5)]


def test_an_interrupted_run_trains_only_what_is_left_and_ends_the_same(sample, monkeypatch):
    real, calls = lab.train, []

    def train(*arguments, **settings):
        calls.append((settings["sampling"], settings["seed"]))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return real(*arguments, **settings)

    monkeypatch.setattr(lab, "train", train)
    assert sample()[0] == 130
    assert not Path("out/report.md").exists()
    status, resumed, _ = sample()
    assert (status, calls[2:]) == (0, [("uniform", 0), ("top", 0)])
    assert (sample()[1], len(calls)) == (resumed, 4)
    assert (sample("--output", "afresh")[1], len(calls)) == (resumed, 7)
    # These toys do not read, so the report has nothing but the control.
    assert (
        "## Do the generators read" in resumed and "## Sampling" not in resumed and not any(Path("out").glob("*.png"))
    )

    assert "the 2 seeds" in sample("--seeds", "2")[1]
    assert calls[7:] == [("importance", 1), ("uniform", 1), ("top", 1)]
    monkeypatch.setitem(SIZES, "small", replace(SIZES["small"], cluster_units=2))
    assert "holds a run that differs in size, data" in sample()[2]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--size", "huge"], "unknown size 'huge'; choose from small, full"),
        (["--only", "figure-9"], "unknown experiment 'figure-9'"),
        (["--set", "units=3"], "the experiments themselves set units"),
        (["--set", "depth=3"], "there is no setting 'depth'"),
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


def test_films_keep_a_given_split_and_the_real_debates_get_the_papers_sizes(data_dir, tmp_path):
    shutil.copy(data_dir / "idebate/idebate.json.xz", tmp_path)
    (tmp_path / "movies").mkdir()
    for part, count in {"train": 1, "dev": 2, "test": 3}.items():
        (tmp_path / f"movies/{part}.jsonl").write_text('{"units": ["Fun."], "summary": "Fun."}\n' * count)
    movies, debates = read_datasets(tmp_path, SIZES["full"])
    assert [len(part) for part in (movies.train, movies.dev, movies.test)] == [1, 2, 3]
    parts = debates.train, debates.dev, debates.test
    assert [len({cluster.id.partition("_")[0] for cluster in part}) for part in parts] == [450, 67, 150]
