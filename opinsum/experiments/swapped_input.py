"""The control for a generator: the same model, given another cluster's input.

Stock sentences score well on BLEU and ROUGE, so those figures say nothing of a model that does not beat this.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from opinsum.corpus import Cluster
from opinsum.experiments.findings import HEADINGS, Findings, cell, table
from opinsum.experiments.generators import Generator
from opinsum.experiments.measure import Measure
from opinsum.text import TokenizedCorpus

READING_METRIC = "content"  # it leaves out the title and the function words, which need no reading


@dataclass(frozen=True)
class Reading:
    """A generator's score from each cluster's own input, and from another's."""

    own: Measure
    swapped: Measure

    @property
    def passed(self) -> bool:
        return (self.own - self.swapped).strength > 1


def draft_from_others(
    draft: Callable[[TokenizedCorpus], list[str]], clusters: Sequence[Cluster], corpus: TokenizedCorpus
) -> list[str]:
    """A summary of each cluster, under its own title, from the units of the cluster half of the corpus away.

    A neighbour would not do: the claims of one debate lie together, and share their words.
    """
    donors = [(index + len(clusters) // 2) % len(clusters) for index in range(len(clusters))]
    titles = list(corpus.titles)
    for index, donor in enumerate(donors):
        if clusters[index].title:  # an inferred title comes from the units, so it goes with them
            titles[donor] = corpus.titles[index]
    texts = draft(replace(corpus, titles=titles))
    return [texts[donor] for donor in donors]


def findings(readings: Mapping[str, Mapping[Generator, Reading]]) -> Findings:
    """`readings` are by corpus."""
    rows = [
        [
            corpus,
            ", ".join(generator.changes) or "words",
            "yes" if reading.passed else "**no**",
            *map(cell, (reading.own, reading.swapped, reading.own - reading.swapped)),
        ]
        for corpus, found in readings.items()
        for generator, reading in found.items()
    ]
    header = ["Corpus", "Generator", "Beats the control", "Own input", "Another's input", "Lead"]
    note = (
        f"The figures are {HEADINGS[READING_METRIC]}. A generator beats the control if the interval of its lead lies "
        "above zero. One that does not supports no claim, and its other figures are left out."
    )
    return Findings("Do the generators read their input?", [table(header, rows, text_columns=3), note] if rows else [])
