"""The result of summarising one cluster."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Opinions:
    """How many of a cluster's reviews lean each way."""

    positive: int
    negative: int
    mixed: int


@dataclass(frozen=True)
class Summary:
    """One sentence, how it was made, and the input text that supports it, verbatim."""

    text: str
    method: Literal["abstractive", "extractive"]
    evidence: list[str]
    opinions: Opinions | None = None
