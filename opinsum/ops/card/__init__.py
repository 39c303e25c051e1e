"""Finds out which kernels a GPU may run. Nothing here imports Triton, which may be missing."""

from opinsum.ops.card.check import assume, is_checked, recheck, verdict_on
from opinsum.ops.card.verdict import Result, Verdict

__all__ = ["Result", "Verdict", "assume", "is_checked", "recheck", "verdict_on"]
