"""Several systems on the same clusters, side by side."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.evaluation.errors import MissingResourceError
from opinsum.evaluation.metrics import METRICS, Scorer
from opinsum.evaluation.statistics import Figure, draw_resamples, estimate
from opinsum.summary import Summary

CONTROL = "control"
# Stock phrases that say nothing about the subject, and yet score a high ROUGE on films.
CONTROL_SENTENCE = "is a well-acted and entertaining film, but it's not enough to make up for the lack of a story"


@runtime_checkable
class System(Protocol):
    """A Summarizer or a baseline."""

    def summarize_all(self, clusters: Iterable[Cluster]) -> Iterator[Summary]: ...


@dataclass(frozen=True)
class Evaluation:
    """`figures[system][metric]` over `clusters` scored clusters; `notes` say what was left out, and why."""

    clusters: int
    figures: dict[str, dict[str, Figure]]
    notes: list[str]


def evaluate(
    clusters: Iterable[Cluster],
    systems: Mapping[str, System | Sequence[str]],
    metrics: Iterable[str] | None = None,
) -> Evaluation:
    """Score each system, and the fixed-sentence control, on the clusters that have references.

    A system is a Summarizer, a baseline, or one text for each cluster. Every system is tested against the first. By
    default all of `METRICS` are computed, and one whose optional package or data is missing is left out with a note; a
    metric that `metrics` names raises instead.
    """
    clusters = list(clusters)
    names = list(METRICS if metrics is None else metrics)
    _check(clusters, systems, names)
    scored = [cluster for cluster in clusters if cluster.references]
    unscored = len(clusters) - len(scored)
    notes = [f"left out {unscored} of {len(clusters)} clusters: they have no reference summary"] if unscored else []

    texts = {name: _texts(system, clusters) for name, system in systems.items()}
    texts[CONTROL] = control_summaries(scored)
    scorer, resamples = Scorer(scored), draw_resamples(len(scored))
    figures: dict[str, dict[str, Figure]] = {system: {} for system in texts}
    for name in names:
        try:
            scores = [METRICS[name](scorer, summaries) for summaries in texts.values()]
        except MissingResourceError as error:
            if metrics is not None:
                raise OpinsumError(f"cannot compute {name}: {error}") from error
            notes.append(f"left out {name}: {error}")
            continue
        for place, system in enumerate(texts):
            figures[system][name] = estimate(scores[place], resamples, scores[0] if place else None)
    return Evaluation(len(scored), figures, notes)


def control_summaries(clusters: Iterable[Cluster]) -> list[str]:
    return [f"{cluster.title} {CONTROL_SENTENCE}".lstrip() for cluster in clusters]


def _check(clusters: list[Cluster], systems: Mapping[str, System | Sequence[str]], metrics: list[str]) -> None:
    if unknown := [name for name in metrics if name not in METRICS]:
        raise OpinsumError(f"unknown metric {unknown[0]!r}; choose from {', '.join(METRICS)}")
    if not any(cluster.references for cluster in clusters):
        raise OpinsumError("no cluster has a reference summary to score against; name their column with --summary")
    if CONTROL in systems:
        raise OpinsumError(f"the name {CONTROL!r} is kept for the fixed-sentence control")
    for name, system in systems.items():
        if isinstance(system, System):
            continue
        if isinstance(system, str | Mapping) or not all(isinstance(text, str) for text in system):
            raise OpinsumError(f"system {name!r} must be a Summarizer, a baseline or a list of texts")
        if len(system) != len(clusters):
            raise OpinsumError(f"system {name!r} has {len(system)} summaries for {len(clusters)} clusters")


def _texts(system: System | Sequence[str], clusters: list[Cluster]) -> list[str]:
    """The system's summary of each cluster that has references."""
    if isinstance(system, System):
        return [summary.text for summary in system.summarize_all(c for c in clusters if c.references)]
    return [text for text, cluster in zip(system, clusters, strict=True) if cluster.references]
