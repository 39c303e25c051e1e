"""Files to clusters."""

from opinsum.corpus.cluster import Cluster
from opinsum.corpus.labelled_points import LabelledPoint
from opinsum.corpus.reader import read_clusters, read_records

__all__ = ["Cluster", "LabelledPoint", "read_clusters", "read_records"]
