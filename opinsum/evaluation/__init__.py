"""Score summaries against references, and points against gold points, beside controls."""

from opinsum.evaluation.compare import evaluate
from opinsum.evaluation.controls import CONTROL
from opinsum.evaluation.metrics import METRICS
from opinsum.evaluation.ngrams import bleu
from opinsum.evaluation.outputs import read_outputs, read_points
from opinsum.evaluation.points import POINT_F1, evaluate_points, point_f1
from opinsum.evaluation.statistics import Figure
from opinsum.evaluation.systems import Evaluation, System
from opinsum.evaluation.table import format_table

__all__ = [
    "CONTROL",
    "METRICS",
    "POINT_F1",
    "Evaluation",
    "Figure",
    "System",
    "bleu",
    "evaluate",
    "evaluate_points",
    "format_table",
    "point_f1",
    "read_outputs",
    "read_points",
]
