"""Point F1: how well a system's points match gold ones, where a point is the set of reviews that make it."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from opinsum.corpus import Cluster, LabelledPoint
from opinsum.errors import OpinsumError
from opinsum.evaluation.controls import CONTROL, POINT_CONTROLS, every_review_in_every_point
from opinsum.evaluation.statistics import Figure, Scores, draw_resamples, estimate
from opinsum.evaluation.systems import Evaluation, System, check_names, results_of
from opinsum.summary import Point

POINT_F1 = "point-f1"
MOST_GOLD, MOST_FOUND = 8, 12

Points = Sequence[Point | LabelledPoint]


def point_f1(gold: Points, found: Points) -> float:
    """From 0 to 100. The first gold points are paired one to one with the first found, for the best weighted F1."""
    gold, found = gold[:MOST_GOLD], found[:MOST_FOUND]
    sizes = np.array([len(set(point.units)) for point in gold])
    f1 = np.array([[_f1(wanted, point) for point in found] for wanted in gold])
    weighted = sizes[:, None] * f1
    return float(100 * weighted[linear_sum_assignment(weighted, maximize=True)].sum() / max(1, sizes.sum()))


def evaluate_points(clusters: Iterable[Cluster], systems: Mapping[str, System | Sequence[Points]]) -> Evaluation:
    """Point F1 for each system and the control, on the clusters that have gold points.

    A system is a Summarizer, or a list of points for each cluster, largest first. Clusters are averaged within each
    domain, and then the domains. Where there are several domains, each has a figure of its own too.
    """
    clusters = list(clusters)
    _check(clusters, systems)
    has_gold = [bool(cluster.points) for cluster in clusters]
    scored = [cluster for cluster in clusters if cluster.points]
    unscored = len(clusters) - len(scored)
    notes = [f"left out {unscored} of {len(clusters)} clusters: they have no gold points"] if unscored else []

    found: dict[str, Sequence[Points]] = {
        name: results_of(system, clusters, has_gold, lambda summary: summary.points) for name, system in systems.items()
    }
    found[CONTROL] = [every_review_in_every_point(cluster, MOST_FOUND) for cluster in scored]
    scores = {
        name: np.array([point_f1(cluster.points, points) for cluster, points in zip(scored, each, strict=True)])
        for name, each in found.items()
    }

    domains = np.array([cluster.domain for cluster in scored])
    rows = {POINT_F1: np.ones(len(scored), bool)}
    if len(set(domains)) > 1:
        rows |= {f"{POINT_F1}/{domain}": domains == domain for domain in dict.fromkeys(domains)}
    figures: dict[str, dict[str, Figure]] = {name: {} for name in scores}
    for row, members in rows.items():
        means = [_mean_of_domains(values[members], domains[members]) for values in scores.values()]
        resamples = draw_resamples(members.sum(), strata=domains[members])
        for place, name in enumerate(scores):
            figures[name][row] = estimate(means[place], resamples, means[0] if place else None)
    return Evaluation(len(scored), figures, notes, dict(POINT_CONTROLS))


def _f1(wanted: Point | LabelledPoint, found: Point | LabelledPoint) -> float:
    if wanted.stance not in (None, found.stance):
        return 0.0
    gold, said = set(wanted.units), set(found.units)
    return 2 * len(gold & said) / max(1, len(gold) + len(said))


def _mean_of_domains(values: np.ndarray, domains: np.ndarray) -> Scores:
    _, domain_of, sizes = np.unique(domains, return_inverse=True, return_counts=True)
    shares = values / sizes[domain_of] / len(sizes)
    return Scores(values, lambda weights: weights @ shares)


def _check(clusters: list[Cluster], systems: Mapping[str, System | Sequence[Points]]) -> None:
    if not any(cluster.points for cluster in clusters):
        raise OpinsumError('no cluster has gold points to score against; a record needs "units" and "points"')
    check_names(systems, POINT_CONTROLS)
    for name, system in systems.items():
        if isinstance(system, System):
            continue
        if not all(isinstance(points, list | tuple) and all(map(_is_point, points)) for points in system):
            raise OpinsumError(f"system {name!r} must be a Summarizer, or a list of points for each cluster")
        if len(system) != len(clusters):
            raise OpinsumError(f"system {name!r} has {len(system)} lists of points for {len(clusters)} clusters")


def _is_point(value: object) -> bool:
    return isinstance(value, Point | LabelledPoint)
