"""One document to its summary, from files to the commands' output."""

import json
from itertools import product

import pytest

import opinsum
from opinsum.cli import main

EVENTS = list(
    product(
        ["farmers", "teachers", "miners", "doctors", "pilots"],
        ["reject", "approve", "demand", "question"],
        ["budget", "treaty", "merger", "reform"],
    )
)
SIZES = [
    "--set=embed_size=32",
    "--set=hidden_size=32",
    "--set=attention_size=16",
    "--set=batch_size=8",
    "--set=beam_size=1",
]


def run(*arguments):
    with pytest.raises(SystemExit) as end:
        main([str(argument) for argument in arguments])
    assert end.value.code == 0


def written(tmp_path, *arguments):
    run("summarize", *arguments, "--model", tmp_path / "model", "--output", tmp_path / "summaries.jsonl")
    results = map(json.loads, (tmp_path / "summaries.jsonl").read_text().splitlines())
    return [(result["method"], result["summary"]) for result in results]


@pytest.mark.parametrize("options", [[], ["--preset=paper", "--set=cell=gru", "--set=context_output=true"]])
def test_parallel_text(tmp_path, options):
    lines = [f"the {who} {does} the new {what} , officials said .\n" for who, does, what in EVENTS]
    (tmp_path / "articles.txt").write_text("".join(lines[1:]))
    (tmp_path / "titles.txt").write_text("".join(" ".join(event) + "\n" for event in EVENTS[1:]))
    (tmp_path / "new.txt").write_text(lines[0])
    training = [tmp_path / "articles.txt", "--references", tmp_path / "titles.txt", "--output", tmp_path / "model"]
    run("train", *training, *SIZES, *options, "--epochs=16", "--set=stop_on=loss", "--set=learning_rate=0.02")
    assert written(tmp_path, tmp_path / "new.txt") == [("abstractive", "Farmers reject budget.")]


def test_stories_with_several_highlights(tmp_path):
    (tmp_path / "stories").mkdir()
    for number, (who, does, what) in enumerate(EVENTS):
        article = f"The {who} {does} the new {what}.\n\nTalks will resume, officials said.\n\n"
        highlights = f"@highlight\n\nThe {who} {does} a {what}\n\n@highlight\n\nThe {what} talks will resume\n"
        (tmp_path / (f"stories/{number}.story" if number else "new.story")).write_text(article + highlights)
    training = [tmp_path / "stories", "--output", tmp_path / "model", "--preset=paper"]
    run("train", *training, *SIZES, "--epochs=20", "--set=stop_on=loss", "--set=context_output=true")
    summary = "The farmers reject a budget. The budget talks will resume."
    assert written(tmp_path, tmp_path / "new.story") == [("abstractive", summary)]


def test_a_model_of_many_reviews_keeps_the_usual_limits(films, tiny):
    settings = opinsum.train(films, preset="paper", **tiny).settings
    assert (settings.least_units, settings.least_familiarity, settings.one_sentence) == (5, 0.5, True)
