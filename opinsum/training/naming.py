"""Teach the point writer an export's own names, and keep it only if it then names unseen subjects' points better."""

import logging
import math
import random
import time
from collections.abc import Sequence

import torch

from opinsum.corpus import Cluster
from opinsum.points.naming import Name
from opinsum.summarizer import ready_on
from opinsum.text.words import root
from opinsum.training.history import Check, best_of
from opinsum.training.loop import Progress, seed_device
from opinsum.training.naming_lessons import FEWEST_REVIEWS, SmallPoint, examples, large_subjects, names_of, small_points
from opinsum.training.points import Example, loss, train
from opinsum.writing.from_points.meanings import claims_of
from opinsum.writing.from_points.network import PointNetwork, bundled_network

log = logging.getLogger(__name__)

STAGE = "names"
_CPU = torch.device("cpu")
_DEV_SHARE = 0.25
_MOST_DEALS, _ENOUGH_REVIEWS = 4, 8000  # a small export's reviews are dealt into parts several times
_FEWEST_POINTS = 30  # with a name to learn, among the training points and among the development ones
_BATCH, _LEARNING_RATE, _DROPOUT = 32, 1e-3, 0.1
_SCORED = 200  # examples, for each loss in the log
_CLEAR_GAIN = 2.0  # standard errors of a sign test


def learn_names(
    clusters: Sequence[Cluster],
    dev: Sequence[Cluster] | None,
    start: PointNetwork | None,
    epochs: int,
    deadline: float,
    seed: int,
    progress: Progress,
) -> tuple[PointNetwork | None, list[Check]]:
    """The point writer to use, where None is the bundled one, and the run's checks. It all runs on the CPU."""
    chance, began = random.Random(seed), time.monotonic()
    before = ready_on(_CPU, start) if start else bundled_network(_CPU)
    unchanged = f"The model names points as the {'starting model' if start else 'bundled one'} does"

    def after_share(share: float) -> float:
        return began + share * (deadline - began)

    subjects = large_subjects(clusters, chance)
    if dev is None:
        cut = int((1 - _DEV_SHARE) * len(subjects))
        subjects, dev_subjects = subjects[:cut], subjects[cut:]
    else:
        dev_subjects = large_subjects(dev, chance)
    # The development reviews are dealt once, since the sign test takes each point for a separate trial.
    judged = [point for point in small_points(before, dev_subjects, 1, chance, after_share(0.15)) if point.name]
    deals = min(_MOST_DEALS, math.ceil(_ENOUGH_REVIEWS / max(1, sum(map(len, subjects)))))
    taught = list(small_points(before, subjects, deals, chance, after_share(0.4)))
    if min(len(judged), sum(point.name is not None for point in taught)) < _FEWEST_POINTS:
        needed = f"many hundreds of different reviews, of subjects that have {FEWEST_REVIEWS} or more each"
        is_late = time.monotonic() >= after_share(0.15)
        log.warning("Too little to learn from: it takes %s%s. %s", needed, ", and more time" * is_late, unchanged)
        return start, []

    lessons, dev_lessons = (list(examples(before, points, chance)) for points in (taught, judged))
    with torch.random.fork_rng([]), torch.enable_grad():
        seed_device(_CPU, seed)
        after = PointNetwork(before.words, before.spare, before.pairs, before.reader, _DROPOUT)
        after.model.load_state_dict(before.model.state_dict())
        checks = _teach(after, lessons, dev_lessons, epochs, after_share(0.9), chance, progress)

    old, new = _agreement(before, judged), _agreement(ready_on(_CPU, after), judged)
    changed = sum(first != second for first, second in zip(old, new, strict=True))
    figures = (
        f"Of {len(judged):,} points in small samples of the development subjects, {sum(new):,} were named "
        f"as wanted, against {sum(old):,} before training"
    )
    if sum(new) - sum(old) <= _CLEAR_GAIN * math.sqrt(changed):
        log.warning("Training gave no clear gain. %s. %s", figures, unchanged)
        return start, checks
    log.info("%s", figures)
    return after, checks


def _teach(
    network: PointNetwork,
    lessons: list[Example],
    dev_lessons: list[Example],
    epochs: int,
    deadline: float,
    chance: random.Random,
    progress: Progress,
) -> list[Check]:
    """Leaves the network with the weights of its best check, rounded as they are saved."""
    epoch_steps, began = math.ceil(len(lessons) / _BATCH), time.monotonic()
    scored = [chance.sample(own, min(len(own), _SCORED)) for own in (lessons, dev_lessons)]
    checks: list[Check] = []
    best = {}

    @torch.no_grad()
    def check(step: int) -> None:
        train_loss, dev_loss = (float(loss(network, own)) for own in scored)
        seconds = time.monotonic() - began
        checks.append(Check(STAGE, step, step / epoch_steps, seconds, _LEARNING_RATE, train_loss, dev_loss, None))
        log.info("%s", checks[-1])
        if best_of(checks) is checks[-1]:
            best.update({name: weight.half() for name, weight in network.model.state_dict().items()})

    def after_step(step: int) -> None:
        progress(description=f"Learning {STAGE}", completed=step, total=steps)
        if step % epoch_steps == 0:
            check(step)

    steps, seed = epochs * epoch_steps, chance.randrange(2**32)
    taken = train(network, {STAGE: lessons}, {STAGE: _BATCH}, steps, _LEARNING_RATE, after_step, seed, deadline)
    if taken % epoch_steps:
        check(taken)
    network.model.load_state_dict(best)
    return checks


def _agreement(network: PointNetwork, points: Sequence[SmallPoint]) -> list[bool]:
    """Whether the network's name for each point claims what it should. "Good sound" agrees with "great sound"."""

    def claims(name: Name | None) -> object:
        said = claims_of(name.text.lower().split(), name.form, 0) if name else []
        return [(root(claim.target), sorted(map(root, claim.words)), claim.is_negated) for claim in said]

    return [claims(name) == claims(point.name) for name, point in zip(names_of(network, points), points, strict=True)]
