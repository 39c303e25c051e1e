"""What was read, counted: a subject's points and its split of opinion."""

from opinsum.points.consensus import Consensus, Finding, count, named_by_rule

__all__ = ["Consensus", "Finding", "count", "named_by_rule"]
