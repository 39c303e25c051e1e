"""The writer's training files as sources and targets. The reviews are read again, since only places are stored."""

import json
import lzma
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from draw_groups import checksum, training_file

from opinsum import Cluster, read_clusters
from opinsum.points.consensus import with_topic
from opinsum.points.grouping import Group
from opinsum.reading import Reader, ReadReviews, read_subjects
from opinsum.text.reviews import Review, sentences_of
from opinsum.text.words import tokenize
from opinsum.training.points import Example
from opinsum.writing.backing import Backing
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.claims import COMPARED, words_of
from opinsum.writing.from_points.excerpts import excerpts, root_shares
from opinsum.writing.from_points.grammar import PEOPLE, SUBJECT, Outline, Slot, follows, name_mark
from opinsum.writing.wording import noun_kind, without_side

PEOPLE_WORDS = "reviewers|customers|users|guests|visitors|passengers|players|readers|owners|employees|diners"
ARGUMENTS = {"idebate": "idebate/idebate.json.xz", "points": "points/train.jsonl.xz"}
SUBJECTS_A_READING = 200


def records(kind: str) -> list[dict[str, Any]]:
    with lzma.open(Path(__file__).with_name(f"{kind}.jsonl.xz"), "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


@cache
def clusters(path: Path) -> dict[str, Cluster]:
    return {cluster.id: cluster for cluster in read_clusters(path)}


def _read(reader: Reader, subjects: list[list[str]]) -> Iterator[ReadReviews]:
    """Each sentence as a review of its own."""
    for start in range(0, len(subjects), SUBJECTS_A_READING):
        batch = subjects[start : start + SUBJECTS_A_READING]
        yield from read_subjects(reader, [[Review([text], [0], False) for text in texts] for texts in batch])


def names(data: Path, reader: Reader) -> Iterator[Example]:
    subjects, found = records("names"), []
    for subject in subjects:
        units = clusters(training_file(data, subject["domain"]))[subject["subject"]].units
        wanted = {(unit, mark) for group in subject["groups"] for unit, mark, _ in group["remarks"]}
        every = {
            (unit, checksum(text)): text
            for unit in sorted({unit for unit, _ in wanted})
            for text in sentences_of(units[unit])
        }
        found.append({key: text for key, text in every.items() if key in wanted})
    for subject, texts, read in zip(subjects, found, _read(reader, [[*own.values()] for own in found]), strict=True):
        bounds = pairwise(read.clauses.first_clauses.tolist())
        places = {
            (*key, clause - start): clause
            for key, (start, end) in zip(texts, bounds, strict=True)
            for clause in range(start, end)
        }
        groups, targets = [], []
        for stored in subject["groups"]:
            # None is left if the text is no longer cut as it was.
            if clauses := [places[remark] for remark in map(tuple, stored["remarks"]) if remark in places]:
                groups.append(with_topic(reader, read, Group(stored["side"], [], np.array(clauses), np.zeros(0))))
                name = stored["name"].lower().split()
                targets.append([f"<{stored['form']}>", *name] if name else [sources.NO_POINT])
        for group, shown, target in zip(groups, excerpts(Backing(read), groups), targets, strict=True):
            yield Example(sources.naming(group, shown), target, subject["subject"])


def claims(data: Path, reader: Reader) -> Iterator[Example]:
    """Each claim is stored as the places of its words in its argument."""
    subjects, texts = records("claims"), []
    for subject in subjects:
        units = clusters(data / ARGUMENTS[subject["corpus"]])[subject["subject"]].units
        texts.append([text for unit in units for text in sentences_of(unit)])
    for subject, sentences, read in zip(subjects, texts, _read(reader, texts), strict=True):
        words = [words_of(read, sentence) for sentence in range(len(sentences))]
        shares, numbers = root_shares(words[:COMPARED]), {checksum(text): n for n, text in enumerate(sentences)}
        for mark, places in subject["claims"]:
            argument = words[numbers[mark]] if mark in numbers else []
            if max(places, default=0) < len(argument):
                target = [argument[place].text for place in places] or [sources.NO_POINT]
                yield Example(sources.claim(argument, shares), target, subject["subject"].partition("_")[0])


def sentences() -> Iterator[Example]:
    """Each with marks for its names, its subject and its people, if it is then one that the network may write."""
    for number, plan in enumerate(records("sentences")):
        text = f" {' '.join(tokenize(plan['sentence'].lower()))} "
        points = [(side, *point) for side, own in plan["sides"] for point in own]
        slots = [
            Slot(side, "bare" if form == "noun" and noun_kind(name) == "bare" else form, amount)
            for side, form, name, amount in points
        ]
        for shorten in (str, without_side):
            for place, (_, _, name, _) in sorted(enumerate(points), key=lambda point: -len(point[1][2])):
                if name_mark(place) not in text:
                    name = re.escape(" ".join(tokenize(shorten(name.lower()))))
                    text = re.sub(f" (?:an? )?{name} ", f" {name_mark(place)} ", text, count=1)
        text = re.sub(f" (?:{PEOPLE_WORDS}) ", f" {PEOPLE} ", text)
        target = [SUBJECT if word == plan["noun"] else word for word in text.split()]
        sides = tuple(side for side, _ in plan["sides"])
        for is_led in (True, False):
            outline = Outline(sides, tuple(slots), is_led, bool(plan["noun"]))
            if follows(target, outline):
                yield Example(sources.sentence(outline), target, str(number))
