"""An evaluation as a plain-text table."""

from opinsum.evaluation.controls import CONTROL
from opinsum.evaluation.statistics import CONFIDENCE, Figure
from opinsum.evaluation.systems import Evaluation

SIGNIFICANT = 0.05


def format_table(evaluation: Evaluation) -> str:
    """A column for each system and a row for each metric, with a key below."""
    figures = evaluation.figures
    metrics = list(figures[CONTROL])
    columns = [["", *metrics]]
    columns += [[system, *(_cell(found[metric]) for metric in metrics)] for system, found in figures.items()]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    table = "\n".join("  ".join(row).rstrip() for row in zip(*padded, strict=True))
    key = [
        f"Clusters: {evaluation.clusters}. ± is half the width of the {CONFIDENCE:.0%} bootstrap interval.",
        f"* differs from {next(iter(figures))} by Wilcoxon's test, p < {SIGNIFICANT}.",
        *(f"{name}: {description}." for name, description in evaluation.controls.items()),
    ]
    return "\n".join([table, "", *key])


def _cell(figure: Figure) -> str:
    star = " *" if figure.p_value is not None and figure.p_value < SIGNIFICANT else ""
    return f"{figure.value:5.1f} ±{(figure.high - figure.low) / 2:4.1f}{star}"
