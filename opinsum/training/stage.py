"""The plan of one stage of training: which targets each step takes, at what rate, and when to stop."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from opinsum.training.history import Check, best_of
from opinsum.training.recipe import Recipe

PRETRAINING, SUMMARIES = "held-out sentences", "summaries"
ROUND_EXAMPLES, ROUND_UNITS = 8192, 200_000  # a round's batches are all in memory at once
WARM_UP_SHARE = 0.04


@dataclass(frozen=True)
class Round:
    """The steps between two checks: an epoch, or part of a long one. `targets` is [steps, processes, batch]."""

    first_step: int
    targets: np.ndarray
    seed: int


class Stage:
    """An epoch takes each of `targets[name]` once. One on summaries also mixes in some held-out sentences."""

    def __init__(self, name: str, targets: Mapping[str, np.ndarray], recipe: Recipe, seed: int, processes: int) -> None:
        self.name, self.targets, self.recipe = name, targets[name], recipe
        pretraining = name == PRETRAINING
        nothing = self.targets[:0]
        self.extra = nothing if pretraining else targets.get(PRETRAINING, nothing)
        self.seed = (seed, int(pretraining))
        self.peak_rate = recipe.pretrain_learning_rate if pretraining else recipe.learning_rate
        self.units = min(recipe.pretrain_units, recipe.units) if pretraining else recipe.units
        self.dropout = recipe.pretrain_dropout if pretraining else recipe.dropout

        self.mixed_in = min(len(self.extra), round(recipe.held_out_mix * len(self.targets)))
        examples_a_process = math.ceil((len(self.targets) + self.mixed_in) / processes)
        batch_size = min(recipe.batch_size, examples_a_process)
        self.step_shape = (processes, batch_size)
        self.epoch_steps = math.ceil(examples_a_process / batch_size)
        rounds = math.ceil(examples_a_process / min(ROUND_EXAMPLES, ROUND_UNITS // recipe.units))
        self.round_steps = math.ceil(self.epoch_steps / rounds)
        self.steps = recipe.epochs * self.epoch_steps
        if pretraining:
            self.steps = min(self.steps, recipe.pretrain_steps)
        self.most_steps = self.steps

    @property
    def cost(self) -> int:
        """Roughly in proportion to the time that the whole stage would take."""
        return self.most_steps * self.units

    def fit_to_time(self, done: int, spent: float, allowed: float) -> None:
        """Plan as many steps as the pace so far fits into the seconds allowed. The learning rate follows the plan."""
        self.steps = min(max(done, int(done * allowed / spent)), self.most_steps)

    def next_round(self, checks: Sequence[Check]) -> Round | None:
        """What follows this stage's `checks`. It depends on nothing else, so a resumed run takes the same path."""
        step = checks[-1].step if checks else 0
        steps_since_best = step - best_of(checks).step if checks else 0
        if step == self.steps or steps_since_best >= self.recipe.patience * self.epoch_steps:
            return None
        epoch, first = divmod(step, self.epoch_steps)
        random = np.random.default_rng([*self.seed, epoch])
        mixed_in = random.choice(self.extra, self.mixed_in, replace=False)
        order = random.permutation(np.concatenate([self.targets, mixed_in]))
        filled = np.resize(order, (self.epoch_steps, *self.step_shape))  # the last step wraps round
        seed = int(random.integers(2**62)) + first
        return Round(step, filled[first : first + min(self.round_steps, self.steps - step)], seed)

    def learning_rate(self, step: int) -> float:
        if self.recipe.schedule == "constant":
            return self.peak_rate
        warm_up = math.ceil(WARM_UP_SHARE * self.steps)
        return self.peak_rate * min((step + 1) / warm_up, (self.steps - step) / (self.steps - warm_up + 1))
