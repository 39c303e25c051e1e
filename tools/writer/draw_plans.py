"""Draw the plans for which a language model is to write sentences: python tools/writer/draw_plans.py FOLDER

The plans come from the points in names.jsonl.xz. Some points are dropped at random, so that a subject gives several.
"""

import json
import lzma
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from opinsum.points import Finding
from opinsum.points.grouping import Group
from opinsum.points.naming import Name
from opinsum.summary import Point
from opinsum.writing.plan import parts_of

DRAWS, BATCH = 7, 200


def finding(name: str, form: str, side: int, reviews: int) -> Finding:
    units = list(range(reviews))
    point = Point(name, "neutral", units, [], [], topic=name)
    return Finding(point, Name(name, form), Group(side, units, np.zeros(0), np.zeros(0)))


def plans(subject: dict[str, Any], chance: random.Random) -> Iterator[dict[str, Any]]:
    named = {(group["name"], group["side"]): group for group in reversed(subject["groups"]) if group["name"]}
    findings = [finding(name, group["form"], side, group["reviews"]) for (name, side), group in named.items()]
    findings.sort(key=lambda own: -own.point.reviews)
    for draw in range(DRAWS):
        kept = [own for own in findings if not draw or chance.random() < 0.7]
        voices, majority = subject["voices"] * chance.choice([1, 1, 1, 2, 5]), subject["majority"] * chance.randrange(2)
        if parts := parts_of(kept, voices, majority):
            sides = [
                [
                    part.side,
                    [
                        [own.name.form, own.point.text, amount]
                        for own, amount in zip(part.findings, part.amounts, strict=False)
                    ],
                ]
                for part in parts
            ]
            yield {"noun": subject["noun"] * (chance.random() < 0.85), "sides": sides}


def shown(plan: dict[str, Any]) -> str:
    sides = (
        ("+ " if side > 0 else "- ") + "; ".join(f"{form[0].upper()} {name} {amount}" for form, name, amount in points)
        for side, points in plan["sides"]
    )
    return (f"({plan['noun']}) " if plan["noun"] else "") + " | ".join(sides)


def main(folder: Path) -> None:
    chance = random.Random(0)
    with lzma.open(Path(__file__).with_name("names.jsonl.xz"), "rt", encoding="utf-8") as lines:
        distinct = {shown(plan): plan for subject in map(json.loads, lines) for plan in plans(subject, chance)}
    drawn = chance.sample(sorted(distinct), len(distinct))
    (folder / "in").mkdir(parents=True, exist_ok=True)
    for start in range(0, len(drawn), BATCH):
        text = "".join(f"{number} {line}\n" for number, line in enumerate(drawn[start : start + BATCH]))
        (folder / "in" / f"{start // BATCH:02}.txt").write_text(text, encoding="utf-8")
    index = [distinct[line] | {"batch": place // BATCH, "number": place % BATCH} for place, line in enumerate(drawn)]
    (folder / "index.json").write_text(json.dumps(index), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
