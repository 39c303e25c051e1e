"""How a Summarizer reads, searches and chooses."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from opinsum.errors import OpinsumError
from opinsum.model.beam_search import MAX_BEAM_SIZE, MAX_LENGTH

_RANGES = {
    "units": (1, 100_000),
    "beam_size": (1, MAX_BEAM_SIZE),
    "min_length": (1, MAX_LENGTH),
    "max_length": (1, MAX_LENGTH),
    "length": (0, MAX_LENGTH),
    "no_repeat_ngram": (0, MAX_LENGTH),
}


@dataclass(frozen=True)
class Settings:
    """Saved with the model. The defaults were tuned on the development movies; docs/python.md explains each."""

    architecture: dict[str, Any]  # Seq2Seq's arguments, but for those that the preprocessor fixes
    units: int = 48
    edited: bool = True  # whether the model learned from real summaries

    beam_size: int = 24
    min_length: int = 6
    max_length: int = 40
    no_repeat_ngram: int = 3
    one_sentence: bool = True

    # What a model with features is asked for.
    length: int = 20
    coverage: float = 0.75
    sentiment: float = 1.0

    rerank: Literal["consensus", "cosine", "none"] = "consensus"
    word_bonus: float = 0.3
    title_bonus: float = 3.0
    name_penalty: float = 1.0
    stock_penalty: float = 4.0
    content_weight: float = 30.0
    leap_penalty: float = 0.06
    phrase_penalty: float = 0.03
    cut_penalty: float = 0.08
    verdict_weight: float = 0.6

    # Beyond any of these the summary is extractive.
    least_units: int = 5
    least_familiarity: float = 0.5
    least_log_probability: float = -3.5
    most_new_phrases: int = 100

    # How the model was trained to take its input.
    whole_units: bool = False
    keep_order: bool = False

    def __post_init__(self) -> None:
        for name, kind in self.__annotations__.items():
            value = getattr(self, name)
            if kind in (int, float, bool) and not isinstance(value, (int, kind)):
                raise OpinsumError(f"{name} must be of type {kind.__name__}, not {value!r}")
            # An infinite threshold turns its check off, but an infinite weight makes every score NaN.
            if kind is float and (math.isnan(value) or (math.isinf(value) and not name.startswith("least_"))):
                raise OpinsumError(f"{name} must be a finite number, not {value}")
        for name, (least, most) in _RANGES.items():
            if not least <= getattr(self, name) <= most:
                raise OpinsumError(f"{name} must be at least {least} and at most {most:,}, not {getattr(self, name)}")
        if self.rerank not in ("consensus", "cosine", "none"):
            raise OpinsumError(f"rerank must be consensus, cosine or none, not {self.rerank!r}")
        if self.max_length < self.min_length:
            raise OpinsumError("max_length must be at least min_length")
