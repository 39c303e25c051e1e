"""How fit each unit is to be summarised from: Wang and Ling's pairwise ridge ranker."""

from opinsum.importance.measures import gold_labels, unit_features
from opinsum.importance.ranker import fit_ranker, ranking_metrics
from opinsum.importance.ridge import fit_ridge, fit_ridge_grid

__all__ = ["fit_ranker", "fit_ridge", "fit_ridge_grid", "gold_labels", "ranking_metrics", "unit_features"]
