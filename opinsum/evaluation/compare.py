"""Several systems' summaries of the same clusters, side by side."""

from collections.abc import Iterable, Mapping, Sequence

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.evaluation.controls import SUMMARY_CONTROLS
from opinsum.evaluation.errors import MissingResourceError
from opinsum.evaluation.metrics import METRICS, Scorer
from opinsum.evaluation.statistics import Figure, draw_resamples, estimate
from opinsum.evaluation.systems import Evaluation, System, check_names, results_of


def evaluate(
    clusters: Iterable[Cluster],
    systems: Mapping[str, System | Sequence[str]],
    metrics: Iterable[str] | None = None,
) -> Evaluation:
    """Score each system, and the two controls, on the clusters that have references.

    A system is a Summarizer, a baseline, or one text for each cluster. Every system is tested against the first. By
    default all of `METRICS` are computed, and one whose optional package or data is missing is left out with a note; a
    metric that `metrics` names raises instead.
    """
    clusters = list(clusters)
    names = list(METRICS if metrics is None else metrics)
    _check(clusters, systems, names)
    has_reference = [bool(cluster.references) for cluster in clusters]
    scored = [cluster for cluster in clusters if cluster.references]
    unscored = len(clusters) - len(scored)
    notes = [f"left out {unscored} of {len(clusters)} clusters: they have no reference summary"] if unscored else []

    texts = {
        name: results_of(system, clusters, has_reference, lambda summary: summary.text)
        for name, system in systems.items()
    }
    texts |= {name: list(map(control.write, scored)) for name, control in SUMMARY_CONTROLS.items()}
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
    controls = {name: control.description for name, control in SUMMARY_CONTROLS.items()}
    return Evaluation(len(scored), figures, notes, controls)


def _check(clusters: list[Cluster], systems: Mapping[str, System | Sequence[str]], metrics: list[str]) -> None:
    if unknown := [name for name in metrics if name not in METRICS]:
        raise OpinsumError(f"unknown metric {unknown[0]!r}; choose from {', '.join(METRICS)}")
    if not any(cluster.references for cluster in clusters):
        has_points = any(cluster.points for cluster in clusters)
        hint = "only their points can be scored" if has_points else "name their column with --summary"
        raise OpinsumError(f"no cluster has a reference summary to score against; {hint}")
    check_names(systems, SUMMARY_CONTROLS)
    for name, system in systems.items():
        if isinstance(system, System):
            continue
        if isinstance(system, str | Mapping) or not all(isinstance(text, str) for text in system):
            raise OpinsumError(f"system {name!r} must be a Summarizer, a baseline or a list of texts")
        if len(system) != len(clusters):
            raise OpinsumError(f"system {name!r} has {len(system)} summaries for {len(clusters)} clusters")
