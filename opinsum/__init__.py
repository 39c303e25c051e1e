"""The consensus of many reviews in one sentence, on fused GPU and CPU kernels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opinsum import eager, fused, importance, ops
    from opinsum.corpus import Cluster
    from opinsum.errors import OpinsumError
    from opinsum.inputs import read_clusters
    from opinsum.summarizer import Summarizer
    from opinsum.summary import Summary
    from opinsum.training import train

__all__ = [
    "Cluster",
    "OpinsumError",
    "Summarizer",
    "Summary",
    "eager",
    "fused",
    "importance",
    "ops",
    "read_clusters",
    "train",
]
__version__ = "0.1.0"

_HOMES = {
    "Cluster": "corpus",
    "OpinsumError": "errors",
    "Summarizer": "summarizer",
    "Summary": "summary",
    "read_clusters": "inputs",
    "train": "training",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `opinsum --help` does not wait for torch."""
    if name in _HOMES:
        return getattr(import_module(f"opinsum.{_HOMES[name]}"), name)
    if name in __all__:
        return import_module(f"opinsum.{name}")
    raise AttributeError(f"module 'opinsum' has no attribute {name!r}")
