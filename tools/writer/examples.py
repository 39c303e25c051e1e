"""The writer's training files as sources and targets. The reviews are read again, since only places are stored."""

import json
import lzma
import random
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from draw_groups import checksum, training_file
from draw_plans import finding

from opinsum import Cluster, read_clusters
from opinsum.points.consensus import with_topic
from opinsum.points.grouping import Group
from opinsum.reading import Reader, ReadReviews, read_subjects
from opinsum.text.reviews import Review, sentences_of
from opinsum.text.words import tokenize
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.claims import COMPARED, words_of
from opinsum.writing.from_points.excerpts import remarks_of, root_shares
from opinsum.writing.from_points.faithful import follows_plan
from opinsum.writing.plan import Part

ARGUMENTS = {"idebate": "idebate/idebate.json.xz", "points": "points/train.jsonl.xz"}
SUBJECTS_A_READING = 200


class Example(NamedTuple):
    source: sources.Source
    target: list[str]
    subject: str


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
        first = dict(zip(texts, read.clauses.first_clauses.tolist(), strict=False))
        for stored in subject["groups"]:
            clauses = np.array(
                [first[unit, mark] + at for unit, mark, at in stored["remarks"] if (unit, mark) in first]
            )
            if not len(clauses):  # the text is no longer cut as it was
                continue
            group = with_topic(reader, read, Group(stored["side"], [], clauses, np.zeros(len(clauses))))
            remarks = remarks_of(read, group)
            target = [f"<{stored['form']}>", *stored["name"].lower().split()] if stored["name"] else [sources.NO_POINT]
            yield Example(sources.naming(group, remarks, root_shares(remarks)), target, subject["subject"])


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


def sentences(copies: int) -> Iterator[Example]:
    """Those that pass the check. In each further copy, names that stand whole in the sentence give way to others."""
    plans, chance = records("sentences"), random.Random(0)
    others: dict[tuple[int, str], list[str]] = {}
    for side, points in (side for plan in plans for side in plan["sides"]):
        for form, name, _ in points:
            others.setdefault((side, form), []).append(name)
    for number, plan in enumerate(plans):
        for copy in range(copies):
            text, parts = f" {' '.join(tokenize(plan['sentence'].lower()))} ", []
            for side, points in plan["sides"]:
                findings = []
                for form, name, _ in points:
                    other = chance.choice(others[side, form])
                    if copy and text.count(f" {name} ") == 1 and _fits_alike(name, other):
                        text, name = text.replace(f" {name} ", f" {other} "), other
                    findings.append(finding(name, form, side))
                parts.append(Part(side, findings, [amount for *_, amount in points] or ["most"]))
            target = text.split()
            if follows_plan(target, parts, plan["noun"]):
                yield Example(sources.sentence(parts, plan["noun"]), target, str(number))


def _fits_alike(name: str, other: str) -> bool:
    """Whether the articles and verbs around one name suit the other."""

    def kind(text: str) -> tuple[bool, bool, str]:
        first = text.split()[0]
        opening = first if first in ("no", "not", "too", "lack", "few", "good", "great", "poor") else ""
        return text.endswith("s") and not text.endswith("ss"), " " in text, opening

    return kind(name) == kind(other)
