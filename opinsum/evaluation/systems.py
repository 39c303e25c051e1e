"""What is scored, and what comes of it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Protocol, TypeVar, runtime_checkable

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.evaluation.statistics import Figure
from opinsum.summary import Summary

Result = TypeVar("Result")


@runtime_checkable
class System(Protocol):
    """A Summarizer or a baseline."""

    def summarize_all(self, clusters: Iterable[Cluster]) -> Iterator[Summary]: ...


@dataclass(frozen=True)
class Evaluation:
    """`figures[system][metric]` over `clusters` scored clusters.

    `notes` say what was left out, and why. `controls` describes the systems that were added for comparison.
    """

    clusters: int
    figures: dict[str, dict[str, Figure]]
    notes: list[str]
    controls: dict[str, str] = field(default_factory=dict)


def check_names(systems: Iterable[str], controls: Iterable[str]) -> None:
    if taken := set(systems) & set(controls):
        raise OpinsumError(f"the name {min(taken)!r} is kept for a control")


def results_of(
    system: System | Sequence[Result], clusters: list[Cluster], wanted: list[bool], part: Callable[[Summary], Result]
) -> list[Result]:
    """A result for each wanted cluster: a `part` of what the system makes of it, or its entry in a ready list."""
    if isinstance(system, System):
        return [part(summary) for summary in system.summarize_all(compress(clusters, wanted))]
    return list(compress(system, wanted))
