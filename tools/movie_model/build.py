"""Rebuild the bundled model: python tools/movie_model/build.py MOVIES VECTORS OUTPUT

MOVIES is the folder of train.jsonl.xz and dev.jsonl.xz. Each step leaves a model in OUTPUT, and is skipped if that is
there. docs/model-card.md explains the steps and the two model-labelled files beside this one.
"""

import json
import logging
import lzma
import random
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from preference import editor_likeness, prefer

from opinsum import Cluster, Summarizer, read_clusters, train
from opinsum.writing.abstractive.folder import DESCRIPTION, film_rules

LABELLER_UNITS = 13  # the labeller saw this many of the most important sentences
TUNED = {"units": 26, "length": 22, "coverage": 0.7, "word_bonus": 0.5, "name_penalty": 0.0, "phrase_penalty": 0.08}


def labelled(name: str, films: list[Cluster]) -> Iterator[tuple[Cluster, dict[str, Any]]]:
    """Each record that is about one of these films, with the reviews that its texts were written for."""
    by_id = {film.id: film for film in films}
    with lzma.open(Path(__file__).with_name(f"{name}.jsonl.xz"), "rt", encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            if film := by_id.get(record["id"]):
                count = record["reviews"]
                units = random.Random(f"{film.id} {count}").sample(film.units, count) if count else film.units
                yield replace(film, units=units, references=record["texts"]), record


def build(movies: Path, vectors: Path, output: Path) -> None:
    films, dev = (read_clusters(movies / f"{part}.jsonl.xz") for part in ("train", "dev"))
    plain, plain_dev = ([cluster for cluster, _ in labelled("plain_summaries", part)] for part in (films, dev))
    first, second = output / "editors", output / "plain"
    if not (first / DESCRIPTION).exists():
        train(films, dev, output=first, rules=film_rules(), vectors=vectors, bfloat16=True)
    if not (second / DESCRIPTION).exists():
        reading = {"sampling": "top", "units": LABELLER_UNITS, "vocab_size": 1}
        learning = {"pretrain_steps": 0, "epochs": 2, "learning_rate": 0.002, "dropout": 0.15}
        train(plain, plain_dev, output=second, start=Summarizer.load(first), **reading, **learning)

    summarizer = Summarizer.load(second)
    summarizer.settings = replace(summarizer.settings, **TUNED)
    graded = [
        (cluster, record["grades"]) for cluster, record in labelled("graded_drafts", films) if any(record["grades"])
    ]
    random.Random(0).shuffle(graded)
    likeness = editor_likeness(summarizer.preprocessor.vocabulary, films, plain + [cluster for cluster, _ in graded])
    prefer(summarizer, graded, likeness, LABELLER_UNITS)
    summarizer.save(output / "movies", half=True)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    build(*map(Path, sys.argv[1:]))
