"""Add a language model's answers to a training file: python tools/writer/collect.py names|ratings|sentences FOLDER

FOLDER is what `draw_groups.py`, `rated_groups.py` or `draw_plans.py` wrote, with the answers in FOLDER/out.
"""

import json
import lzma
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

FORMS = {"N": "noun", "A": "adjective", "V": "verb"}


def answers(folder: Path) -> dict[tuple[int, int], str]:
    """By batch and number."""
    lines = ((path, line.partition(" ")) for path in folder.glob("out/*.txt") for line in path.read_text().splitlines())
    return {(int(path.stem), int(number)): text.strip() for path, (number, _, text) in lines if number.isdigit()}


def names(index: list[dict[str, Any]], written: dict[tuple[int, int], str]) -> Iterator[dict[str, Any]]:
    for subject in index:
        batch, first, groups = subject.pop("batch"), subject.pop("first"), []
        for number, group in enumerate(subject["groups"], first):
            letter, _, name = written.get((batch, number), "").partition(" ")
            if letter == "-" or (letter in FORMS and name):
                groups.append(group | {"form": FORMS.get(letter, ""), "name": name})
        if groups:
            yield subject | {"groups": groups}


def ratings(index: list[dict[str, Any]], written: dict[tuple[int, int], str]) -> Iterator[dict[str, Any]]:
    """Each name's checksum with 0 if it is wrong, 1 if it is right, and 2 if it is the best."""
    for group in index:
        if letters := written.get((group.pop("batch"), group.pop("number")), "").replace(" ", ""):
            labels = [(letter in letters) + (letter == letters[0]) for letter in "abcdef"]
            yield group | {"names": list(zip(group["names"], labels, strict=False))}


def sentences(index: list[dict[str, Any]], written: dict[tuple[int, int], str]) -> Iterator[dict[str, Any]]:
    for plan in index:
        if text := written.get((plan.pop("batch"), plan.pop("number"))):
            yield plan | {"sentence": text}


def save(kind: str, records: Iterator[dict[str, Any]]) -> None:
    with lzma.open(Path(__file__).with_name(f"{kind}.jsonl.xz"), "at", encoding="utf-8") as file:
        file.writelines(json.dumps(record, separators=(",", ":")) + "\n" for record in records)


if __name__ == "__main__":
    kind, folder = sys.argv[1], Path(sys.argv[2])
    index = json.loads((folder / "index.json").read_bytes())
    save(kind, {"names": names, "ratings": ratings, "sentences": sentences}[kind](index, answers(folder)))
