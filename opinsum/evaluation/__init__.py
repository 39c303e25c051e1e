"""Score summaries against references, beside a fixed-sentence control."""

from opinsum.evaluation.compare import CONTROL, Evaluation, System, evaluate
from opinsum.evaluation.metrics import METRICS
from opinsum.evaluation.ngrams import bleu
from opinsum.evaluation.outputs import read_outputs
from opinsum.evaluation.statistics import Figure
from opinsum.evaluation.table import format_table

__all__ = ["CONTROL", "METRICS", "Evaluation", "Figure", "System", "bleu", "evaluate", "format_table", "read_outputs"]
