"""Blind rating sheets for Wang and Ling's human study (section 5.3)."""

import csv
import json
import random
import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.importance import gold_labels
from opinsum.report.escapes import not_a_formula
from opinsum.text import TokenizedCorpus

HUMAN = "human"
ASPECTS = ("informativeness", "grammaticality", "compactness")
RANK, CODE = "rank", "code"
SHOWN_REVIEWS = 20
INSTRUCTIONS = """\
For each subject, read the reviews, then rate each of its summaries from 1 (worst) to 5 (best):

  informativeness  How much of what matters in the reviews does it hold?
  grammaticality   Is it grammatical?
  compactness      Is it free of needless information?

Under rank, order that subject's summaries by overall quality, with 1 for the best. Equals may share a rank.
Leave the other columns as they are, and save the sheet as CSV or XLSX.
"""


def write_sheets(
    clusters: Sequence[Cluster],
    systems: Mapping[str, Sequence[str]],
    folder: Path,
    key: Path,
    *,
    subjects: int,
    raters: int,
    raters_each: int,
) -> None:
    """A sheet for each rater in `folder`, and in `key` who wrote what. A system has a summary for each cluster.

    The subjects are the same on every call; the order of the summaries and their codes are secret.
    """
    _check(systems, folder, key, raters, raters_each)
    summarised = [index for index, cluster in enumerate(clusters) if cluster.references]
    if len(summarised) < subjects:
        raise OpinsumError(f"only {len(summarised)} subjects have a human summary, not {subjects}; lower --subjects")
    sheets: list[list[dict[str, str]]] = [[] for _ in range(raters)]
    codes = {}
    for subject, index in enumerate(random.Random(0).sample(summarised, subjects)):
        cluster = clusters[index]
        texts = {name: summaries[index] for name, summaries in systems.items()} | {HUMAN: cluster.references[0]}
        reviews = [{"subject": cluster.title or cluster.id, "review": review} for review in _best_reviews(cluster)]
        for turn in range(raters_each):
            rater = (subject * raters_each + turn) % raters
            sheets[rater] += reviews
            for system in secrets.SystemRandom().sample(list(texts), len(texts)):
                code = f"x{secrets.token_hex(6)}"  # a spreadsheet would turn bare digits into a number
                codes[code] = {"rater": rater + 1, "subject": subject, "id": cluster.id, "system": system}
                sheets[rater].append({CODE: code, "summary": texts[system]})

    key.write_text(json.dumps(codes, indent=1) + "\n", encoding="utf-8")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "README.txt").write_text(INSTRUCTIONS, encoding="utf-8")
    for rater, rows in enumerate(filter(None, sheets), 1):
        _write_sheet(folder / f"rater-{rater:02}.csv", rows)


def _check(systems: Mapping[str, Sequence[str]], folder: Path, key: Path, raters: int, raters_each: int) -> None:
    if HUMAN in systems:
        raise OpinsumError(f"the name {HUMAN!r} is kept for the reference summaries")
    if raters_each > raters:
        raise OpinsumError(f"{raters} raters cannot give each subject {raters_each} ratings")
    if key.resolve().is_relative_to(folder.resolve()):
        raise OpinsumError(f"the key must lie outside {folder}, which the raters will see")
    if key.exists():
        raise OpinsumError(f"{key} is there already, and its sheets would be worthless without it; choose another name")
    if folder.exists() and any(folder.iterdir()):
        raise OpinsumError(f"{folder} holds other files; choose an empty or new folder")


def _best_reviews(cluster: Cluster) -> list[str]:
    """Those with the highest gold importance."""
    corpus = TokenizedCorpus.from_clusters([cluster])
    origins = corpus.units.origin[np.argsort(-gold_labels(corpus), kind="stable")]
    return list(dict.fromkeys(cluster.units[origin] for origin in origins))[:SHOWN_REVIEWS]


def _write_sheet(path: Path, rows: Sequence[Mapping[str, str]]) -> None:
    with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel reads UTF-8 only after a byte-order mark
        writer = csv.DictWriter(file, [CODE, "subject", "review", "summary", *ASPECTS, RANK], quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows({column: not_a_formula(text) for column, text in row.items()} for row in rows)
