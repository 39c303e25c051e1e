"""Files to clusters."""

from opinsum.corpus.cluster import Cluster
from opinsum.corpus.reader import read_clusters, read_records

__all__ = ["Cluster", "read_clusters", "read_records"]
