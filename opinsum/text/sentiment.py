"""A linear sentiment scorer. `tools/movie_model/fit_sentiment.py` makes its weights from model-labelled reviews."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from opinsum.text.sentences import Sentences
from opinsum.text.words import NEGATIONS, stem

WEIGHTS = Path(__file__).with_name("sentiment.json")
CONTEXTS = 4  # plain, negated, conceded, and both


def polarity(sentences: Sentences) -> np.ndarray:
    """Each sentence's sentiment, from -1 to 1."""
    bias, rows, table = _load()
    stems, used = sentences.lexicon.stems, np.flatnonzero(np.bincount(sentences.stems))
    row_of_stem = np.zeros(len(stems), dtype=np.int32)
    row_of_stem[used] = [rows.get(stems[number], -1) for number in used]
    total = sentences.count(table[row_of_stem[sentences.stems], contexts(sentences)])
    return np.tanh((bias + total * length_scale(sentences)) / 2)


def leaning(word: str) -> float:
    """The weight of a small word that is neither negated nor conceded: about 5 for "good", and -5 for "smug"."""
    _, rows, table = _load()
    return float(table[rows.get(stem(word), -1), 0])


def length_scale(sentences: Sentences) -> np.ndarray:
    return (sentences.lengths + 4.0) ** -0.5


def contexts(sentences: Sentences) -> np.ndarray:
    """For each token: 1 if it is negated, plus 2 if it is conceded, as in "although X, ..." and "X, but ..."."""
    positions = np.arange(1, len(sentences.forms) + 1, dtype=np.int32)
    first, last = sentences.starts[:-1], sentences.starts[1:] - 1

    def latest(flags: np.ndarray) -> np.ndarray:
        return np.maximum.accumulate(positions * flags)

    contrast = sentences.among({"but", "yet", "however"})
    pause = contrast | sentences.among({",", ";", ":", "--", "..."})
    pause[first] = True
    clause = latest(pause)
    negation = latest(sentences.among(NEGATIONS))
    negated = (negation >= clause) & (negation < positions)
    concession = latest(sentences.among({"although", "though", "while", "despite", "if", "spite"}))
    conceded = (concession >= clause) | (latest(contrast)[last][sentences.sentence] > positions)
    return negated + 2 * conceded


@cache
def _load() -> tuple[float, dict[str, int], np.ndarray]:
    """The bias, each stem's row, and the weights, whose last row is for unknown stems."""
    stored = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    rows = {stem: row for row, stem in enumerate(stored["weights"])}
    return stored["bias"], rows, np.array([*stored["weights"].values(), [0.0] * CONTEXTS])
