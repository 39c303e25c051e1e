"""The classic rivals. Each stands wherever a Summarizer does, and is imported only when it is asked for."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from opinsum.errors import OpinsumError

if TYPE_CHECKING:
    from opinsum.baselines.base import Baseline
    from opinsum.corpus import Cluster

__all__ = ["NAMES", "load_baseline"]

NAMES = ("longest", "lexrank", "submodular", "opinosis")


def load_baseline(name: str, training: "Iterable[Cluster] | None" = None, spacy: str | None = None) -> "Baseline":
    """The baseline of this name. Submodular learns from `training`, or else comes fitted on film reviews.

    `spacy` is the name or folder of the model with which Opinosis tags words.
    """
    match name:
        case "longest":
            from opinsum.baselines.longest import Longest

            return Longest()
        case "lexrank":
            from opinsum.baselines.lexrank import LexRank

            return LexRank()
        case "submodular":
            from opinsum.baselines.submodular import Submodular

            return Submodular.load() if training is None else Submodular.fit(training)
        case "opinosis":
            from opinsum.baselines.opinosis import Opinosis

            return Opinosis(spacy) if spacy else Opinosis()
    raise OpinsumError(f"unknown baseline {name!r}; choose from {', '.join(NAMES)}")
