"""Draw summaries and points for a blind reading: python tools/judging/draw.py DATA FOLDER SEED

Writes FOLDER/in/*.txt for the judge, who follows instructions.md, and FOLDER/index.json, which the judge must not see.
"""

import json
import lzma
import random
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch

from opinsum import Cluster, Summarizer, read_clusters
from opinsum.points import Consensus
from opinsum.reading import bundled_reader
from opinsum.summarizer import read_and_count
from opinsum.text.cleaning import one_line
from opinsum.writing.composed import ComposedWriter
from opinsum.writing.from_points.network import bundled_network
from opinsum.writing.from_points.writer import PointWriter

LEFT_OUT = ("fastfood", "clothing", "courses")
FIRST_TEST_DEBATE, HOTEL_POINTS = 517, 10
MOST_CHARACTERS, FILE_CHARACTERS = 12_000, 80_000  # a subject is cut to what a judge can read whole
Item = tuple[dict[str, Any], str]


def review_subjects(data: Path, chance: random.Random) -> list[Cluster]:
    """A hundred from the left-out domains and a hundred from the others. Every fourth is cut to eight reviews."""
    domains = {path.name.partition(".")[0]: read_clusters(path) for path in sorted(data.glob("reviews/*.jsonl.xz"))}
    for subjects in domains.values():
        chance.shuffle(subjects)
    drawn = []
    for names in (LEFT_OUT, [name for name in domains if name not in LEFT_OUT]):
        drawn += [domains[name][rank] for rank in range(100) for name in names if rank < len(domains[name])][:100]
    chance.shuffle(drawn)
    return [_cut(subject, 8 if place % 4 == 0 else len(subject.units)) for place, subject in enumerate(drawn)]


def _cut(subject: Cluster, count: int) -> Cluster:
    while count > 8 and sum(map(len, subject.units[:count])) > MOST_CHARACTERS:
        count -= 1
    return replace(subject, units=subject.units[:count], ratings=subject.ratings and subject.ratings[:count])


def summaries(clusters: list[Cluster], chance: random.Random, named: list[Consensus] | None = None) -> Iterator[Item]:
    rivals = ComposedWriter().write(named) if named else [None] * len(clusters)
    for cluster, summary, rival in zip(
        clusters, Summarizer.load(device="cpu").summarize_all(clusters), rivals, strict=True
    ):
        texts = {"bundled": summary.text} | ({"composed": rival.text} if rival and rival.text != summary.text else {})
        order = chance.sample(sorted(texts), len(texts))
        lines = [cluster.title, *(f"- {one_line(unit)}" for unit in cluster.units)]
        lines += [f"{letter}: {texts[system]}" for letter, system in zip("AB", order, strict=False)]
        yield {"id": cluster.id, "method": summary.method, "order": order, "texts": texts}, "\n".join(lines)


def points(subjects: list[Consensus], chance: random.Random) -> Iterator[Item]:
    shown = [(subject, finding) for subject in subjects for finding in subject.findings[:8] if finding.group.side]
    for subject, finding in chance.sample(shown, 200):
        read, clauses = subject.sample, finding.group.clauses[::-1]
        by_review = dict(zip(read.review_of_clause[clauses].tolist(), read.clauses.sentence[clauses], strict=True))
        sentences = [read.sentences[number] for number in chance.sample([*by_review.values()], min(6, len(by_review)))]
        lines = [
            f"{'+' if finding.group.side > 0 else '-'} {finding.point.text}",
            *(f"  > {text}" for text in sentences),
        ]
        yield {"id": subject.cluster.id, "name": finding.point.text, "shown": len(sentences)}, "\n".join(lines)


def hotels(data: Path, chance: random.Random) -> Iterator[Item]:
    """SPACE's test hotels: our sentence and largest points, beside HIRO's published summary."""
    with lzma.open(data / "summaries" / "space.outputs.jsonl.xz", "rt", encoding="utf-8") as lines:
        rivals = {own["id"]: own["summary"] for own in map(json.loads, lines) if own["system"].startswith("hiro")}
    clusters = read_clusters(data / "summaries" / "space.test.jsonl.xz")
    for cluster, summary in zip(clusters, Summarizer.load(device="cpu").summarize_all(clusters), strict=True):
        listed = [f"{point.text} ({point.stance}, {point.reviews})" for point in summary.points[:HOTEL_POINTS]]
        texts = {"bundled": f"{summary.text} Points: {'; '.join(listed)}.", "HIRO": rivals[cluster.id]}
        order = chance.sample(sorted(texts), len(texts))
        lines = [
            "",
            *(f"- {one_line(unit)}" for unit in cluster.units),
            *(f"Reference: {r}" for r in cluster.references),
        ]
        lines += [f"{letter}: {texts[system]}" for letter, system in zip("AB", order, strict=True)]
        yield {"id": cluster.id, "order": order, "texts": {"bundled": texts["bundled"]}}, "\n".join(lines)


def main(data: Path, folder: Path, seed: int) -> None:
    chance = random.Random(seed)
    reviews = review_subjects(data, chance)
    writer = PointWriter(bundled_network(torch.device("cpu")))
    named = writer.name_points(list(read_and_count(bundled_reader(), reviews)))
    claims = read_clusters(data / "idebate" / "idebate.json.xz")
    debates = sorted({claim.id.partition("_")[0] for claim in claims})[FIRST_TEST_DEBATE:]
    sets = {
        "reviews": summaries(reviews, chance, named),
        "films": summaries(chance.sample(read_clusters(data / "movies" / "test.jsonl.xz"), 100), chance),
        "arguments": summaries(chance.sample([c for c in claims if c.id.partition("_")[0] in debates], 100), chance),
        "points": points(named, chance),
        "hotels": hotels(data, chance),
    }
    (folder / "in").mkdir(parents=True)
    index = []
    for name, items in sets.items():
        written = 0
        for record, text in items:
            part = len(index) if name == "hotels" else written // FILE_CHARACTERS
            with (folder / "in" / f"{name}-{part:02}.txt").open("a", encoding="utf-8") as file:
                written += file.write(f"=== {len(index)} {text}\n")
            index.append({"set": name, **record})
    (folder / "index.json").write_text(json.dumps(index), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
