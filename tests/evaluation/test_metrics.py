import json
import lzma
import shutil
import sys
from pathlib import Path

import nltk
import pytest
import sacrebleu

from opinsum import Cluster, OpinsumError
from opinsum.evaluation import bleu, evaluate, ngrams, verdict

FILM = Cluster(
    ["The acting in Paper Moons is superb.", "A clever script with real warmth."],
    title="Paper Moons",
    references=["Paper Moons has superb acting and a clever plot."],
)


def figure(metric, summary, cluster=FILM):
    return evaluate([cluster], {"it": [summary]}, [metric]).figures["it"][metric].value


def test_content_counts_stems_and_leaves_out_the_title_and_stop_words():
    assert figure("content", "Paper Moon is so superbly dull, but acted with plots") == pytest.approx(100 * 2 * 2 / 8)
    assert figure("content", "Paper Moons has it all") == 0


def test_content_is_averaged_over_references():
    assert figure("content", "loud music", Cluster(["x"], references=["loud music", "quiet rooms"])) == 50


def test_content_reads_other_scripts():
    assert figure("content", "отличный фильм", Cluster(["x"], references=["отличный сюжет"])) == 50


def test_supported_is_the_share_of_content_words_in_the_units():
    assert figure("supported", "Paper Moons is a superb, clever zombie script") == 75


@pytest.mark.parametrize(
    ("summary", "copied"),
    [
        ("one two three four five six seven x y z", 100),
        ("X y z: ONE, two three four five six seven", 100),
        ("one two three four five six x y z w", 0),
        ("four five six seven eight nine ten x y z", 0),  # the run spans two units
        ("ne two three four five six seven x y z", 0),  # part of a word
    ],
)
def test_copied_needs_seven_tenths_as_one_run_in_one_unit(summary, copied):
    cluster = Cluster(["one two three four five six seven", "eight nine ten"], references=["x"])
    assert figure("copied", summary, cluster) == copied


def test_length_counts_words():
    assert figure("length", "A well-made film .") == 4


def test_bleu_is_sacrebleus_with_uneven_numbers_of_references():
    summaries = ["The cat sat on a mat today.", "dogs bark at night", ""]
    first = ["the cat sat on the mat.", "Loud dogs bark all through the night.", "nothing"]
    second = ["a cat lay on a mat", None, None]
    references = [[text for text in pair if text] for pair in zip(first, second, strict=True)]
    clusters = [Cluster(["x"], references=wanted) for wanted in references]
    figures = evaluate(clusters, {"it": summaries}, ["bleu-4", "bleu-1"]).figures["it"]
    for order in (4, 1):
        expected = sacrebleu.BLEU(lowercase=True, max_ngram_order=order).corpus_score(summaries, [first, second])
        assert figures[f"bleu-{order}"].value == pytest.approx(expected.score)
    assert bleu(summaries, references) == figures["bleu-4"].value


@pytest.fixture
def wordnet_folder(tmp_path, monkeypatch):
    """The only place where NLTK will look for WordNet."""
    monkeypatch.setattr(nltk.data, "path", [str(tmp_path)])
    loader = nltk.corpus.util.LazyCorpusLoader("wordnet", nltk.corpus.reader.WordNetCorpusReader, None)
    monkeypatch.setattr(ngrams, "wordnet", loader)
    return tmp_path / "corpora" / "wordnet"


@pytest.mark.filterwarnings("ignore:The multilingual functions")
def test_meteor_matches_synonyms_against_the_best_reference(wordnet_folder):
    debian = Path("/usr/share/wordnet")
    if not (debian / "index.sense").exists():
        pytest.skip("needs Debian's wordnet-base and wordnet-sense-index")
    shutil.copytree(debian, wordnet_folder)
    (wordnet_folder / "lexnames").write_text("".join(f"{number} class{number} 0\n" for number in range(45)))
    cluster = Cluster(["x"], references=["Something else", "A great film."])
    assert figure("meteor-nltk", "a great flick .", cluster) == pytest.approx(100 * (1 - 0.5 / 4**3))


def test_missing_wordnet_and_transformers_cost_only_their_metrics(wordnet_folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    evaluation = evaluate([FILM], {"it": ["superb acting"]})
    assert "content" in evaluation.figures["it"]
    assert not {"verdict", "meteor-nltk"} & set(evaluation.figures["it"])
    assert ['pip install ".[evaluation]"' in note for note in evaluation.notes] == [True, False]
    assert "nltk.downloader wordnet" in evaluation.notes[1]
    with pytest.raises(OpinsumError, match="cannot compute verdict: it needs transformers"):
        figure("verdict", "superb acting")


def test_a_classifier_that_cannot_be_loaded_says_how_to_get_it(tmp_path, monkeypatch):
    pytest.importorskip("transformers")
    monkeypatch.setattr(verdict, "CLASSIFIER", str(tmp_path / "absent"))
    with pytest.raises(OpinsumError, match="hf download"):
        figure("verdict", "superb acting")


def test_verdict_is_the_share_of_references_that_agree():
    pytest.importorskip("transformers")
    references = ["A wonderful film.", "Moving, funny and beautifully made. " * 200, "Superb.", "An awful bore."]
    systems = {"rave": ["A joy to watch."], "pan": ["A dull, witless mess."]}
    figures = evaluate([Cluster(["x"], references=references)], systems, ["verdict"]).figures
    assert (figures["rave"]["verdict"].value, figures["pan"]["verdict"].value) == (75, 25)


def test_published_outputs_and_the_control_score_as_an_independent_script_found(data_dir):
    with lzma.open(data_dir / "movies/test.jsonl.xz", "rt", encoding="utf-8") as lines:
        clusters = [Cluster(r["units"], r["id"], r["title"], [r["summary"]]) for r in map(json.loads, lines)]
    lines = (data_dir / "movies/published-outputs.jsonl").read_text(encoding="utf-8").splitlines()
    outputs = {record["id"]: record["plansum"] for record in map(json.loads, lines)}
    metrics = ["content", "supported", "copied", "rouge-1", "rouge-2", "rouge-l", "rouge-su4"]
    figures = evaluate(clusters, {"plansum": [outputs[cluster.id] for cluster in clusters]}, metrics).figures
    found = {
        system: [round(figures[system][metric].value, 1) for metric in metrics] for system in ("plansum", "control")
    }
    assert found == {"plansum": [3.2, 75.0, 0, 21.8, 6.3, 17.1, 7.3], "control": [4.0, 85.1, 0, 27.3, 7.4, 19.8, 9.0]}
    assert round(figures["common-words"]["content"].value, 1) == 19.3
