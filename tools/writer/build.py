"""Rebuild the bundled writer, for the bundled reader: python tools/writer/build.py DATA OUTPUT

DATA holds reviews/, movies/, points/, idebate/, amazon/, summaries/ and exports/. The model-written names, ratings,
claims and sentences are beside this file, and instructions.md is what their writer was told.
"""

import argparse
import time
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

import fit_claims
import fit_rater
import torch

import examples
from opinsum.reading import bundled_reader
from opinsum.reading.network import Tag
from opinsum.text.words import STOP_WORDS, root
from opinsum.training.points import Example, loss, train
from opinsum.writing.from_points.network import RESERVED, PointNetwork

BATCHES = {"names": 48, "claims": 10, "sentences": 12}
LEARNING_RATE, DROPOUT = 4e-3, 0.12
LEAST_SUBJECTS, MOST_WORDS, LEAST_SPARE_USES, LEAST_TOPICS = 3, 2200, 4, 18
HELD_OUT, REPORT_EVERY = 192, 600  # examples of each job; steps


def vocabulary(taught: Sequence[Example], english: Collection[str]) -> list[str]:
    """Words that several subjects use. Only common words and marks qualify, so no name or number is kept."""
    used = {(word, example.subject) for example in taught for word in example.target}
    used |= {
        (word.text, e.subject)
        for e in taught
        for word in e.source.words
        if word.text[0] == "<" or word.text in STOP_WORDS
    }
    seen = Counter((word.text, word.tag == Tag.NAME) for example in taught for word in example.source.words)
    spread = Counter(word for word, _ in sorted(used))
    frame = {word for example in taught if example.source.settings == ("sentence",) for word in example.target}
    kept = [
        word
        for word, subjects in spread.most_common()
        if word not in RESERVED
        and (word[0] == "<" or subjects >= LEAST_SUBJECTS)
        and (word in english or word in STOP_WORDS or word in frame or word[0] in "<,.")
        and seen[word, True] <= seen[word, False]
    ]
    return RESERVED + kept[:MOST_WORDS]


def spare_words(taught: Sequence[Example], words: Collection[str]) -> dict[str, list[str]]:
    """For each setting, the words that targets often add. A source's first setting takes those of many others."""
    uses: Counter[tuple[str, ...]] = Counter()
    for source, target, _ in taught:
        present = {root(word.text) for word in source.words}
        added = {word for word in target if root(word) not in present and word in words}
        uses.update((word, source.settings[0], source.settings[-1]) for word in added)
    spread = Counter((word, general) for word, general, _ in uses)
    spare: dict[str, set[str]] = {}
    for (word, general, particular), count in uses.items():
        if word[0] == "<" or spread[word, general] >= LEAST_TOPICS:
            spare.setdefault(general, set()).add(word)
        elif count >= LEAST_SPARE_USES:
            spare.setdefault(particular, set()).add(word)
    return {setting: sorted(own) for setting, own in sorted(spare.items())}


def teach(network: PointNetwork, jobs: dict[str, list[Example]], steps: int) -> None:
    began = time.monotonic()

    @torch.no_grad()
    def report(step: int) -> None:
        if step % REPORT_EVERY == 0 or step == steps:
            figures = ", ".join(f"{job} {loss(network, own[:HELD_OUT]):.3f}" for job, own in jobs.items())
            print(f"step {step}, {time.monotonic() - began:.0f} s, held-out loss: {figures}", flush=True)

    torch.nn.init.normal_(network.model.source_embedding.weight, std=0.3)
    train(network, {job: own[HELD_OUT:] for job, own in jobs.items()}, BATCHES, steps, LEARNING_RATE, report)


def build(data: Path, output: Path, steps: int) -> None:
    torch.manual_seed(0)
    reader = bundled_reader()
    jobs = {
        "names": list(examples.names(data, reader)),
        "claims": list(examples.claims(data, reader)),
        "sentences": list(examples.sentences()),
    }
    print(", ".join(f"{len(own):,} {job}" for job, own in jobs.items()), flush=True)
    taught = [example for own in jobs.values() for example in own]
    words = vocabulary(taught, reader.english)
    known = set(words)
    pairs = {
        " ".join(pair) for example in jobs["names"] for pair in pairwise(example.target[1:]) if known.issuperset(pair)
    }
    network = PointNetwork(words, spare_words(taught, known), pairs, reader, DROPOUT)
    teach(network, jobs, steps)
    network.save(output)
    for scorer in (fit_rater, fit_claims):
        scorer.fit(data, PointNetwork.load(output, reader), output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=4800)
    build(**vars(parser.parse_args()))
