"""Draw names for a language model to rate: python tools/writer/rated_groups.py DATA FOLDER

Writes FOLDER/in/*.txt for the model to read, and FOLDER/index.json, from which `collect.py` makes the training file.
Two fifths of the subjects are of kinds that the network was not taught, since its names go wrong there in other ways.
"""

import csv
import json
import random
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import torch
from draw_groups import SUBJECTS, part_of, training_file

from examples import records
from opinsum import Cluster, read_clusters
from opinsum.batching import batches
from opinsum.reading import ReadReviews
from opinsum.summarizer import read_and_count
from opinsum.writing.from_points import names
from opinsum.writing.from_points.network import PointNetwork, bundled_network
from opinsum.writing.from_points.rating import Measured, Naming

GROUPS, SENTENCES, LONGEST_SENTENCE, BATCH = 7, 5, 22, 300  # a subject; a group; words; groups
SEEDS = (2, 3)
PASSED_OVER = re.compile("^dev-|clothing|coursera")  # arguments, and the kinds of subject that are kept for testing


def checksum(name: str) -> int:
    return zlib.crc32(name.lower().encode()) % 1_000_000


def subjects(data: Path) -> list[Cluster]:
    """A rating names its subject by its place here, so more can only be added at the end."""
    return [subject for seed in SEEDS for subject in _drawn(data, random.Random(seed), with_small=seed == SEEDS[0])]


def _drawn(data: Path, chance: random.Random, with_small: bool) -> list[Cluster]:
    drawn = []
    for domain, wanted in SUBJECTS.items():
        chosen = chance.choices(read_clusters(training_file(data, domain)), k=wanted // 5)
        drawn += [part_of(subject, chance, most=100)[1] for subject in chosen]
    if with_small:
        with (data / "amazon" / "test.csv").open(encoding="utf-8") as file:
            drawn += [Cluster([row[f"rev{n}"] for n in range(1, 9)]) for row in csv.DictReader(file, delimiter="\t")]
        drawn += read_clusters(data / "summaries" / "yelp.train.jsonl.xz")
    untaught = [
        (read_clusters(data / "exports" / "amazon_alexa.tsv.xz", text="verified_reviews", group="variation"), 70),
        (read_clusters(data / "exports" / "amazon_phones.xlsx", text="review_text", group="product_title"), 60),
        ([c for c in read_clusters(data / "points" / "dev.jsonl.xz") if not PASSED_OVER.search(c.id)], 110),
    ]
    drawn += [
        part_of(subject, chance, most=100)[1] for own, count in untaught for subject in chance.choices(own, k=count)
    ]
    return drawn


def offers(data: Path, network: PointNetwork) -> Iterator[tuple[int, Naming, list[Measured]]]:
    """Each subject's largest groups, with the number of their subject and every name that is offered for them."""
    done = 0
    for batch in batches(subjects(data)):
        groups = [
            (number, subject.sample, group)
            for number, subject in enumerate(read_and_count(network.reader, batch), done)
            for group in subject.groups[:GROUPS]
            if group.side
        ]
        namings, offered = names.offered(network, [(read, group) for _, read, group in groups])
        offered = [own + names.offered_by_rule(naming, own) for naming, own in zip(namings, offered, strict=True)]
        numbers = [number for number, _, _ in groups]
        yield from zip(numbers, namings, names.measured(network, namings, offered), strict=True)
        done += len(batch)


def around(read: ReadReviews, clause: int) -> str:
    """The clause in brackets, in as much of its sentence as fits."""
    first, last = read.clauses.sentence_starts[read.clauses.sentence[clause] :][:2]
    start, end = read.clauses.starts[clause : clause + 2]
    room = max(0, LONGEST_SENTENCE - (end - start)) // 2
    before, own, after = (
        read.clauses.spell(*span)
        for span in ((max(first, start - room), start), (start, end), (end, min(last, end + room)))
    )
    return " ".join([*before, "[", *own, "]", *after])


def main(data: Path, folder: Path) -> None:
    chance, index, texts = random.Random(0), [], []
    rated = {record["subject"] for record in records("ratings")}
    drawn = [own for own in offers(data, bundled_network(torch.device("cpu"))) if own[2] and own[0] not in rated]
    for number, naming, measured in chance.sample(drawn, len(drawn)):
        read, group = naming.subject.read, naming.group
        by_review = dict(zip(read.review_of_clause[group.clauses].tolist(), group.clauses.tolist(), strict=True))
        shown = chance.sample([*by_review.values()], min(SENTENCES, len(by_review)))
        offered = chance.sample([own.name for own in measured], len(measured))
        lines = [f"{len(index) % BATCH} {'+' if group.side > 0 else '-'} {len(group.units)} ({read.subject_noun})"]
        lines += [f" {around(read, clause)}" for clause in shown]
        lines += [" | ".join(f"{c}: {name.form[0].upper()} {name.text}" for c, name in zip("abcdef", offered))]  # noqa: B905
        texts.append("\n".join(lines) + "\n")
        marks = [checksum(f"{name.form} {name.text}") for name in offered]
        index.append({"subject": number, "side": group.side, "units": group.units, "names": marks})
    (folder / "in").mkdir(parents=True, exist_ok=True)
    for start in range(0, len(texts), BATCH):
        (folder / "in" / f"{start // BATCH:02}.txt").write_text("".join(texts[start : start + BATCH]), encoding="utf-8")
    index = [record | {"batch": place // BATCH, "number": place % BATCH} for place, record in enumerate(index)]
    (folder / "index.json").write_text(json.dumps(index), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
