"""Files to clusters."""

from opinsum.corpus.cluster import Cluster

__all__ = ["Cluster"]
