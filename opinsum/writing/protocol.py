"""What every writer does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from opinsum.points import Consensus
from opinsum.summary import Method

MOST_WORDS = 40


@dataclass(frozen=True)
class Written:
    text: str
    method: Method
    evidence: list[str]


class Writer(Protocol):
    def write(self, subjects: Sequence[Consensus]) -> list[Written | None]:
        """A sentence for each subject, or None where this writer has nothing true to say."""
        ...


def write_with(writers: Sequence[Writer], subjects: Sequence[Consensus]) -> list[Written]:
    """Each subject goes to one writer after another, until one writes. The last always does."""
    found: dict[int, Written] = {}
    for writer in writers:
        if pending := [place for place in range(len(subjects)) if place not in found]:
            sentences = writer.write([subjects[place] for place in pending])
            found |= {place: written for place, written in zip(pending, sentences, strict=True) if written}
    return [found[place] for place in range(len(subjects))]
