"""The text that the reader learns from. Nothing here opens a development or test split, or a left-out domain."""

import json
import lzma
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from opinsum import Cluster
from opinsum.text import TokenizedCorpus
from opinsum.text.reviews import sentences_of

LEFT_OUT = ("fastfood", "clothing", "courses")
TRAINING_DEBATES = 450
LABELS = Path(__file__).with_name("labels.jsonl.xz")
_SIDES = {"positive": 1, "negative": -1}
_WHOLE_SUBJECTS = "book hotel laptop restaurant course food shoes clothing top bottom socks overall"
_VERDICTS = {f"{subject} general" for subject in _WHOLE_SUBJECTS.split()} | {"overall overall", "overall"}
_NEGATION = re.compile(r"\b(?:not|no|never|but)\b|n ?['’] ?t", re.IGNORECASE)
_NEGATORS = ["not", "not", "never", "not very", "not at all", "hardly", "far from", "not really"]
_CLEAR_FILMS = 0.18  # the share of films, at each end, whose critics nearly all agree


@dataclass(frozen=True)
class Opinion:
    target: str | None  # "" if there is none, and None if it was not marked
    words: str | None
    topic: str
    side: int

    @property
    def is_verdict(self) -> bool:
        return self.topic.lower().replace("#", " ") in _VERDICTS


@dataclass(frozen=True)
class Labelled:
    text: str
    scheme: str  # whose topics the opinions have; "" is ours
    opinions: list[Opinion]


@cache
def records(path: Path) -> list[Any]:
    with lzma.open(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def subjects(data: Path) -> dict[str, list[Any]]:
    """The training subjects of each domain."""
    paths = {path.name.partition(".")[0]: path for path in sorted(data.glob("reviews/*.jsonl.xz"))}
    paths["films"] = data / "movies" / "train.jsonl.xz"
    return {domain: records(path) for domain, path in paths.items() if domain not in LEFT_OUT}


def labelled(data: Path) -> list[Labelled]:
    """Our model-labelled sentences, which are stored as places in the reviews, and the public sets' sentences."""
    units = {(domain, item["id"]): item["units"] for domain, items in subjects(data).items() for item in items}
    found = []
    for row in records(LABELS):
        text = row.get("text") or units[row["domain"], row["subject"]][row["unit"]][slice(*row["place"])]
        opinions = [
            Opinion(text[target_start:target_end], text[words_start:words_end], topic, side)
            for target_start, target_end, words_start, words_end, topic, side in row["opinions"]
        ]
        found.append(Labelled(text, "", opinions))
    for row in records(data / "aspects" / "train.jsonl.xz"):
        opinions = [
            Opinion(said["target"] or "", said["words"], str(said["category"]), _SIDES.get(said["stance"], 0))
            for said in row["opinions"]
        ]
        found.append(Labelled(row["text"], row["set"], opinions))
    return found + list(_negated(found))


def _negated(items: list[Labelled]) -> Iterator[Labelled]:
    """Copies with the opinion denied: "The room was clean" also teaches "The room was never clean"."""
    chance = random.Random(0)
    for item in items:
        if len(item.opinions) != 1 or not item.opinions[0].words or _NEGATION.search(item.text):
            continue
        [opinion] = item.opinions
        said = re.search(
            rf"\b(?:is|was|are|were) ((?:very |really |so |a bit )?{re.escape(opinion.words)})\b", item.text
        )
        if said and " " not in opinion.words and len(item.text) < 90:
            words = f"{chance.choice(_NEGATORS)} {opinion.words}"
            text = item.text[: said.start(1)] + words + item.text[said.end(1) :]
            yield Labelled(text, item.scheme, [replace(opinion, words=words, side=-opinion.side)])


def rated(data: Path) -> list[tuple[str, str, int]]:
    """Each review's domain, text and side: 1, 0 or -1. A film's critics have no stars, so they take its mood."""
    domains, found = subjects(data), []
    films = [film for film in domains.pop("films") if len(film["units"]) >= 40]
    for domain, items in domains.items():
        for item in items:
            pairs = zip(item["units"], item["ratings"] or [], strict=False)
            found += [(domain, text, (stars >= 3.5) - (stars <= 2.5)) for text, stars in pairs if stars is not None]
    order = np.argsort(TokenizedCorpus.from_clusters(Cluster(film["units"][:60]) for film in films).mood)
    count = int(_CLEAR_FILMS * len(films))
    for side, chosen in ((-1, order[:count]), (1, order[-count:])):
        found += [("films", text, side) for film in chosen for text in films[film]["units"][:60]]
    return found


def arguments(data: Path) -> list[list[list[str]]]:
    """For each debate, the arguments behind each of its points."""
    debates = [
        [[item["units"][unit] for unit in point["units"]] for point in item["points"]]
        for item in records(data / "points" / "train.jsonl.xz")
    ]
    with lzma.open(data / "idebate" / "idebate.json.xz") as file:
        claims: dict[str, list[list[str]]] = {}
        for claim in json.load(file):
            said = [claim["_claim"], *claim["_argument_sentences"].values()]
            claims.setdefault(claim["_debate_id"], []).append(said)
    return debates + [claims[debate] for debate in sorted(claims)[:TRAINING_DEBATES]]


def plain(data: Path, each: int) -> tuple[list[str], list[str]]:
    """Some sentences of every domain, and the arguments, for the teachers to label."""
    chance, found = random.Random(0), []
    for items in subjects(data).values():
        reviews = [unit for item in items for unit in item["units"]]
        sentences = {
            text for review in chance.sample(reviews, min(each, len(reviews))) for text in sentences_of(review)
        }
        found += chance.sample(sorted(sentences), min(each, len(sentences)))
    return found, sorted({text for debate in arguments(data) for point in debate for text in point if len(text) < 320})
