"""What an experiment found: tables, a plot, and a verdict on each claim."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from opinsum.atomic import atomic_path
from opinsum.experiments.measure import Measure

HELD, FAILED, NOISE = "held", "did not hold", "within noise"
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
        return next(verdict for verdict in (FAILED, NOISE, HELD) if verdict in verdicts)

    def row(self) -> list[str]:
        counts = Counter(map(_verdict, self.gains.values()))
        name, weakest = min(self.gains.items(), key=lambda pair: _strength(pair[1]))
        tally = " / ".join(str(counts[verdict]) for verdict in (HELD, NOISE, FAILED))
        return [self.text, f"**{self.verdict}**", tally, f"{name}: {weakest.value:+.2f} ± {weakest.margin:.2f}"]


def _strength(gain: Measure) -> float:
    return gain.value / max(gain.margin, 1e-9)  # so that rounding error decides nothing


def _verdict(gain: Measure) -> str:
    strength = _strength(gain)
    return HELD if strength > 1 else FAILED if strength < -1 else NOISE


@dataclass(frozen=True)
class Plot:
    """`panels[title][series][x]`. With an `x_label`, x is a quantity and a series is a line."""

    file: str
    panels: Mapping[str, Mapping[str, Mapping[str, Measure]]]
    x_label: str = ""

    def as_table(self, heading: str) -> str:
        """A column for each x, whose `heading` has a {} for it."""
        lines = [(title, name, points) for title, series in self.panels.items() for name, points in series.items()]
        rows = ([title, name, *map(cell, points.values())] for title, name, points in lines)
        return table(["", "", *map(heading.format, lines[0][2])], rows, text_columns=2)

    def save(self, folder: Path) -> None:
        figure = Figure(figsize=(10, 3.6), layout="constrained")
        row = figure.subplots(1, len(self.panels), squeeze=False)[0]
        for axes, (title, series) in zip(row, self.panels.items(), strict=True):
            shifts = (np.arange(len(series)) - (len(series) - 1) / 2) * 0.09
            for shift, marker, (name, points) in zip(shifts, "osD^vP", series.items(), strict=False):
                values, margins = zip(*((point.value, point.margin) for point in points.values()), strict=True)
                places, style = np.arange(len(points)), marker + ("-" if self.x_label else "")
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
    claims: list[Claim]
    plot: Plot | None = None


def cell(measure: Measure) -> str:
    return f"{measure.value:.1f} ±{measure.margin:.1f}"


def table(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """In Markdown. Columns after the first `text_columns` are aligned right."""
    rule = "|---" * text_columns + "|--:" * (len(header) - text_columns) + "|"
    head, *body = (f"| {' | '.join(row)} |" for row in (header, *rows))
    return "\n".join([head, rule, *body])
