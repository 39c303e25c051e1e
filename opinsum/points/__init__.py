"""What was read, counted: a subject's points and its split of opinion."""

from opinsum.points.consensus import Consensus, Finding, count

__all__ = ["Consensus", "Finding", "count"]
