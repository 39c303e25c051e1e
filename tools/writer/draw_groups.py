"""Draw the groups that a language model is to name: python tools/writer/draw_groups.py DATA FOLDER SEED

Writes FOLDER/in/*.txt for the model to read, and FOLDER/index.json, from which `collect.py` makes the training file.
"""

import json
import random
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opinsum import Cluster, read_clusters
from opinsum.points import Consensus, count
from opinsum.points.grouping import Group
from opinsum.reading import bundled_reader, read_subjects
from opinsum.text.reviews import distinct_reviews
from opinsum.writing.backing import Backing
from opinsum.writing.from_points.excerpts import excerpts

SUBJECTS = {
    **{"apps": 260, "companies": 220, "tablets": 260, "hotels": 160, "cars": 160, "employers": 160, "games": 160},
    **{"restaurants": 180, "icecream": 160, "airlines": 120, "rentals": 100, "books": 100, "lounges": 60},
    **{"attractions": 60, "films": 120},
}
SIZES = [8] * 6 + [14] * 3 + [25] * 4 + [50] * 3 + [100] * 2 + [1000]
GROUPS, BATCH = 8, 230


def training_file(data: Path, domain: str) -> Path:
    return data / "movies" / "train.jsonl.xz" if domain == "films" else data / "reviews" / f"{domain}.jsonl.xz"


def checksum(sentence: str) -> int:
    return zlib.crc32(sentence.encode()) % 10_000


def part_of(subject: Cluster, chance: random.Random, most: int = 1000) -> tuple[list[int], Cluster]:
    """Of any size. Most subjects are liked, so half of the parts favour low ratings."""
    stars, bias = subject.ratings or [None] * len(subject.units), chance.choice([0, 0, 0.15, 0.5])
    order = sorted(range(len(stars)), key=lambda unit: chance.random() + bias * (stars[unit] or 3))
    units = order[: min(chance.choice(SIZES), most)]
    return units, Cluster([subject.units[unit] for unit in units], subject.id, ratings=[stars[unit] for unit in units])


def draw(data: Path, chance: random.Random) -> Iterator[tuple[str, list[int], Consensus]]:
    reader = bundled_reader()
    for domain, wanted in SUBJECTS.items():
        subjects = read_clusters(training_file(data, domain))
        for subject in chance.choices(subjects, [len(subject.units) ** 0.5 for subject in subjects], k=wanted):
            units, part = part_of(subject, chance)
            yield domain, units, count(reader, part, next(read_subjects(reader, [distinct_reviews(part.units)])))


def shown(subject: Consensus, group: Group) -> str:
    [[common, *best]] = excerpts(Backing(subject.sample), [group])
    counted = [f"{word.text} {100 * share:.0f}" for word, share in zip(*common, strict=True)]
    clauses = " / ".join(" ".join(word.text for word in excerpt.words) for excerpt in best)
    words = ", ".join(counted[:5]) if len(group.clauses) > len(best) else ""
    return f"{'+' if group.side > 0 else '-'} {group.topic} {len(group.units)} [{words}] {clauses}"


def stored(subject: Consensus, units: list[int], group: Group) -> dict[str, Any]:
    """Each remark as its review, its sentence's checksum and its place in that sentence."""
    sample, remarks = subject.sample, []
    for clause in group.fair_sample.tolist():
        sentence, review = sample.clauses.sentence[clause], sample.reviews[sample.review_of_clause[clause]]
        mark = checksum(sample.sentences[sentence])
        remarks.append([units[review.units[0]], mark, clause - int(sample.clauses.first_clauses[sentence])])
    return {"side": group.side, "reviews": len(group.units), "remarks": remarks}


def main(data: Path, folder: Path, seed: int) -> None:
    chance, subjects = random.Random(seed), []
    for domain, units, subject in draw(data, chance):
        groups = [group for group in subject.groups if group.side]
        groups = groups[: GROUPS - 2] + chance.sample(groups[GROUPS - 2 :], min(2, len(groups[GROUPS - 2 :])))
        record = {"domain": domain, "subject": subject.cluster.id, "noun": subject.sample.subject_noun}
        record |= {"voices": subject.voices, "majority": subject.majority}
        subjects.append((record, [(stored(subject, units, group), shown(subject, group)) for group in groups]))
    chance.shuffle(subjects)

    (folder / "in").mkdir(parents=True, exist_ok=True)
    index, lines, batch, number = [], [], 0, 0
    for place, (record, groups) in enumerate(subjects):
        lines += [f"# {record['domain']}", *(f"{number + own} {line}" for own, (_, line) in enumerate(groups))]
        index.append(record | {"batch": batch, "first": number, "groups": [group for group, _ in groups]})
        number += len(groups)
        if number >= BATCH or place == len(subjects) - 1:
            (folder / "in" / f"{batch:02}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")
            lines, batch, number = [], batch + 1, 0
    (folder / "index.json").write_text(json.dumps(index), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))
