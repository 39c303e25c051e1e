"""What an experiment found: tables, a plot, and a verdict on each claim."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from opinsum.atomic import atomic_path
from opinsum.experiments.measure import Measure

HELD, FAILED, NOISE, UNJUDGED = "held", "did not hold", "within noise", "not judged"
_MARKERS = "osD^vP"
HEADINGS = {
    "bleu-4": "BLEU-4",
    "bleu-1": "BLEU-1",
    "meteor-nltk": "METEOR",
    "rouge-su4-recall": "ROUGE-SU4 recall",
    "rouge-su4": "ROUGE-SU4 F",
    "content": "Content",
    "length": "Length",
    "well-formed": "Well formed",
    "mrr": "MRR",
    "ndcg@3": "NDCG@3",
    "ndcg@5": "NDCG@5",
}


@dataclass(frozen=True)
class Claim:
    """It says that each of `gains`, a difference between two systems, is above zero."""

    text: str
    gains: Mapping[str, Measure]

    @property
    def verdict(self) -> str:
        verdicts = set(map(_verdict, self.gains.values()))
        return next(verdict for verdict in (UNJUDGED, FAILED, NOISE, HELD) if verdict in verdicts)

    def row(self) -> list[str]:
        if self.verdict == UNJUDGED:
            return [self.text, UNJUDGED, "", "A generator that it rests on does not beat the control"]
        counts = Counter(map(_verdict, self.gains.values()))
        name, weakest = min(self.gains.items(), key=lambda pair: pair[1].strength)
        tally = " / ".join(str(counts[verdict]) for verdict in (HELD, NOISE, FAILED))
        return [self.text, f"**{self.verdict}**", tally, f"{name}: {weakest.value:+.2f} ± {weakest.margin:.2f}"]


def _verdict(gain: Measure) -> str:
    if gain.is_withheld:
        return UNJUDGED
    if abs(gain.strength) <= 1:
        return NOISE
    return HELD if gain.value > 0 else FAILED


@dataclass(frozen=True)
class Plot:
    """`panels[title][series][x]`. With an `x_label`, x is a quantity and a series is a line."""

    file: str
    panels: Mapping[str, Mapping[str, Mapping[str, Measure]]]
    x_label: str = ""

    @property
    def is_empty(self) -> bool:
        lines = (points for series in self.panels.values() for points in series.values())
        return all(point.is_withheld for points in lines for point in points.values())

    def as_table(self, heading: str) -> str:
        """A column for each x, whose `heading` has a {} for it."""
        header, rows = [], []
        for title, series in self.panels.items():
            for name, points in series.items():
                header = ["", "", *map(heading.format, points)]
                rows.append([title, name, *map(cell, points.values())])
        return table(header, rows, text_columns=2)

    def save(self, folder: Path) -> None:
        figure = Figure(figsize=(10, 3.6), layout="constrained")
        row = figure.subplots(1, len(self.panels), squeeze=False)[0]
        for axes, (title, series) in zip(row, self.panels.items(), strict=True):
            for number, (name, points) in enumerate(series.items()):
                values = [point.value for point in points.values()]
                margins = [point.margin for point in points.values()]
                places = np.arange(len(points))
                shift = (number - (len(series) - 1) / 2) * 0.09  # so that no error bar hides another
                style = _MARKERS[number] + ("-" if self.x_label else "")
                axes.errorbar(places + shift, values, margins, fmt=style, label=name, elinewidth=0.8, markersize=5)
                axes.set_xticks(places, list(points))
            axes.set(title=title, xlabel=self.x_label, ylim=np.clip(axes.get_ylim(), 0, 100))
            axes.grid(axis="y", alpha=0.3)
        figure.legend(*row[0].get_legend_handles_labels(), loc="outside lower center", ncols=6, frameon=False)
        with atomic_path(folder / self.file) as scratch:
            figure.savefig(scratch)


@dataclass(frozen=True)
class Findings:
    title: str
    blocks: list[str]  # paragraphs and tables, in Markdown
    claims: list[Claim] = field(default_factory=list)
    plot: Plot | None = None


def cell(measure: Measure) -> str:
    return "n/a" if measure.is_withheld else f"{measure.value:.1f} ±{measure.margin:.1f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """In Markdown. Columns after the first `text_columns` are aligned right."""
    rule = "|---" * text_columns + "|--:" * (len(header) - text_columns) + "|"
    head, *body = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([head, rule, *body])
