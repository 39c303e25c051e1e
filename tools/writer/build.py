"""Rebuild the bundled writer, for the bundled reader: python tools/writer/build.py DATA OUTPUT

DATA holds reviews/, movies/, points/ and idebate/. The model-written names, claims and sentences are beside this file,
and instructions.md is what their writer was told.
"""

import argparse
import random
import time
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path

import torch
from torch.nn.utils.rnn import pad_sequence

import examples
from examples import Example
from opinsum.reading import bundled_reader
from opinsum.reading.network import Tag
from opinsum.special_ids import UNKNOWN
from opinsum.text.words import STOP_WORDS, root
from opinsum.writing.from_points.faithful import FRAME_ROOTS
from opinsum.writing.from_points.network import RESERVED, PointNetwork

BATCHES = {"names": 32, "claims": 14, "sentences": 20}
LEARNING_RATE, DROPOUT, FORGETTING = 4e-3, 0.12, 0.15
LEAST_SUBJECTS, MOST_WORDS, LEAST_SPARE_USES = 3, 2200, 3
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
    kept = [
        word
        for word, subjects in spread.most_common()
        if word not in RESERVED
        and (word[0] == "<" or subjects >= LEAST_SUBJECTS)
        and (word in english or word in STOP_WORDS or root(word) in FRAME_ROOTS or word[0] in "<,.")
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
        if word[0] == "<" or spread[word, general] >= (60 if general == "sentence" else 14):
            spare.setdefault(general, set()).add(word)
        elif count >= LEAST_SPARE_USES:
            spare.setdefault(particular, set()).add(word)
    return {setting: sorted(own) for setting, own in sorted(spare.items())}


def loss(network: PointNetwork, batch: Sequence[Example], forgotten: frozenset[str] = frozenset()) -> torch.Tensor:
    ids, lengths, features, slots = network.encode([example.source for example in batch], forgotten)
    targets = [
        torch.tensor([own.get(word) or network.ids.get(word, UNKNOWN) for word in example.target])
        for example, own in zip(batch, slots, strict=True)
    ]
    return network.model(ids, lengths, pad_sequence(targets, True), torch.tensor([*map(len, targets)]), features)


def train(network: PointNetwork, jobs: dict[str, list[Example]], steps: int) -> None:
    model, chance, began = network.model, random.Random(0), time.monotonic()
    torch.nn.init.normal_(model.source_embedding.weight, std=0.3)
    optimizer = torch.optim.AdamW(model.parameters(), LEARNING_RATE, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda step: min(step / 100, 1, 1.5 * (1 - step / steps)))
    forgettable = [word for word in network.words if word.isalpha() and word not in STOP_WORDS]
    by_length = {
        job: sorted(own[HELD_OUT:], key=lambda e: len(e.source.words) + 3 * chance.random())
        for job, own in jobs.items()
    }
    for step in range(1, steps + 1):
        losses = []
        for job, own in by_length.items():
            middle = chance.randrange(len(own))
            batch = chance.sample(own[max(0, middle - 600) : middle + 600], BATCHES[job])
            losses.append(
                loss(network, batch, frozenset(chance.sample(forgettable, int(FORGETTING * len(forgettable)))))
            )
        torch.stack(losses).sum().backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.5)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        if step % REPORT_EVERY == 0 or step == steps:
            model.eval()
            with torch.no_grad():
                figures = ", ".join(f"{job} {loss(network, own[:HELD_OUT]):.3f}" for job, own in jobs.items())
            print(f"step {step}, {time.monotonic() - began:.0f} s, held-out loss: {figures}", flush=True)
            model.train()


def build(data: Path, output: Path, steps: int) -> None:
    torch.manual_seed(0)
    reader = bundled_reader()
    jobs = {
        "names": list(examples.names(data, reader)),
        "claims": list(examples.claims(data, reader)),
        "sentences": list(examples.sentences(copies=4)),
    }
    print(", ".join(f"{len(own):,} {job}" for job, own in jobs.items()), flush=True)
    taught = [example for own in jobs.values() for example in own]
    words = vocabulary(taught, reader.english)
    known = set(words)
    pairs = {
        " ".join(pair) for example in jobs["names"] for pair in pairwise(example.target[1:]) if known.issuperset(pair)
    }
    network = PointNetwork(words, spare_words(taught, known), pairs, reader, DROPOUT)
    train(network, jobs, steps)
    network.save(output)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=7200)
    build(**vars(parser.parse_args()))
