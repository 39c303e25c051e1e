"""A linear sentiment scorer. `tools/fit_sentiment.py` makes its weights from model-labelled reviews."""

import json
from functools import cache
from pathlib import Path

import numpy as np

from opinsum.text.sentences import Sentences
from opinsum.text.words import NEGATIONS

WEIGHTS = Path(__file__).with_name("sentiment.json")
CONTEXTS = 4  # plain, negated, conceded, and both


def polarity(sentences: Sentences) -> np.ndarray:
    """Each sentence's sentiment, from -1 to 1."""
    bias, weights = _load()
    unknown = [0.0] * CONTEXTS
    table = np.array([weights.get(stem, unknown) for stem in sentences.lexicon.stems])
    total = sentences.count(table[sentences.stems, contexts(sentences)])
    return np.tanh((bias + total * length_scale(sentences)) / 2)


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
def _load() -> tuple[float, dict[str, list[float]]]:
    stored = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    return stored["bias"], stored["weights"]
