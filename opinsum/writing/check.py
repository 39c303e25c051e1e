"""The check on whatever a network writes: the reader reads it, and the reviews must bear it out."""

from collections.abc import Iterator, Sequence

from opinsum.points import Consensus
from opinsum.reading import Reader, read_texts


def first_true(reader: Reader, subjects: Sequence[Consensus], hypotheses: Sequence[Iterator[str]]) -> list[str | None]:
    """For each subject, the first of its hypotheses that passes. They are read a round at a time."""
    chosen: list[str | None] = [None] * len(subjects)
    while offered := {
        place: text for place, texts in enumerate(hypotheses) if not chosen[place] and (text := next(texts, ""))
    }:
        read = read_texts(reader, list(offered.values()))
        for (place, text), stance in zip(offered.items(), read.stances, strict=True):
            if subjects[place].majority in (0, stance):
                chosen[place] = text
    return chosen
