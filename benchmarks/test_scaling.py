"""Time and peak memory of whole commands as the job grows tenfold, each in one way."""

import csv
import json
from itertools import cycle, islice

import pytest
from commands import RELEASE, has_summaries, measure_once
from teachers import MiniLM

from opinsum import read_clusters

OPINSUM = "-m", "opinsum"


def whole_reviews(data_dir, count):
    """Of every domain, in their subjects' order. Past the last they come again, each with a number to make it new."""
    units = [
        unit for path in sorted(data_dir.glob("reviews/*.xz")) for item in read_clusters(path) for unit in item.units
    ]
    kept = [units[place * len(units) // count] for place in range(count)]
    return kept if count <= len(units) else [f"{unit} #{place}" for place, unit in enumerate(kept)]


@pytest.mark.parametrize(("groups", "reviews"), [(1000, 100), (1, 20_000), (1, 200_000)])
def test_whole_reviews(benchmark, data_dir, tmp_path, groups, reviews):
    units, path = iter(whole_reviews(data_dir, groups * reviews)), tmp_path / "reviews.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("subject", "review"), *((row // reviews, unit) for row, unit in enumerate(units))])
    work = f"`opinsum summarize`, {groups:,} × {reviews:,} whole reviews"
    arguments = *OPINSUM, "summarize", path, "--group", "subject", "--format", "jsonl"
    measure_once(benchmark, work, "fused", arguments, has_summaries(groups))


def test_minilm_on_a_hundredth_of_them(measure, data_dir):
    model, units = MiniLM(), whole_reviews(data_dir, 1000)

    def check(vectors):
        assert vectors.shape == (1000, 384)

    measure("MiniLM in int8 embeds 1,000 whole reviews", "cpu", "fused", lambda: model.embed(units), check)


@pytest.mark.parametrize("contender", ["fused", RELEASE])
@pytest.mark.parametrize(("groups", "reviews"), [(1000, 100), (10_000, 100)])
def test_film_snippets(benchmark, data_dir, tmp_path, groups, reviews, contender):
    films = read_clusters(data_dir / "movies" / "train.jsonl.xz")
    units = cycle(unit for film in films for unit in film.units)
    path = tmp_path / "reviews.jsonl"
    path.write_text("".join(json.dumps({"units": list(islice(units, reviews))}) + "\n" for _ in range(groups)))
    work = f"`opinsum summarize`, {groups:,} × {reviews:,} film snippets"
    measure_once(benchmark, work, contender, [*OPINSUM, "summarize", path, "--format", "jsonl"], has_summaries(groups))


@pytest.mark.parametrize("words", [2000, 20_000])
def test_train(benchmark, data_dir, tmp_path, words):
    def check(_):
        assert len(json.loads((tmp_path / "model" / "model.json").read_text())["vocabulary"]) == words

    settings = "--set", f"vocab_size={words}", "--set", "keep_private_words=true"  # names fill the vocabulary
    options = "--preset", "paper", "--epochs", "1", *settings, "--overwrite"
    arguments = *OPINSUM, "train", data_dir / "movies" / "dev.jsonl.xz", "--output", tmp_path / "model", *options
    measure_once(benchmark, f"`opinsum train`, an epoch of 289 films, {words:,} words", "fused", arguments, check)
