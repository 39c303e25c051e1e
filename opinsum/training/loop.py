"""The training loop of one stage."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence

import torch
import torch.distributed as dist
from torch import Tensor

from opinsum.distributed import rank, world_size
from opinsum.errors import OpinsumError
from opinsum.model.seq2seq import Seq2Seq
from opinsum.training.batches import Batch, Pool
from opinsum.training.history import Check, best_of, seconds_before
from opinsum.training.stage import Round, Stage
from opinsum.training.step import TrainStep
from opinsum.training.workspace import Checkpoint, Workspace

log = logging.getLogger(__name__)

AVERAGE_EVERY = 8
DIVERGED_LOSS = 50  # blind guesses among a million words lose 14

Progress = Callable[..., None]


class Trainer:
    """Trains `model`. `average` trails its weights and is the one that is judged; both start with the same weights.

    `seconds`, if given, is the most time that the stage may take.
    """

    def __init__(
        self,
        stage: Stage,
        model: Seq2Seq,
        average: Seq2Seq,
        pool: Pool,
        dev: Sequence[Batch],
        dev_bleu: Callable[[], float] | None,
        seconds: float | None = None,
    ) -> None:
        self.seconds = seconds
        self.stage, self.pool, self.dev, self.dev_bleu = stage, pool, dev, dev_bleu
        self.model, self.average = model.train(), average.eval()
        self.best = [weight.detach().clone() for weight in average.parameters()]
        recipe = stage.recipe
        self.step = TrainStep(
            model,
            optimizer=recipe.optimizer,
            learning_rate=stage.peak_rate,
            weight_decay=recipe.weight_decay if recipe.optimizer == "adamw" else 0.0,
            clip_norm=recipe.clip_norm or None,
        )

    def run(self, state: Checkpoint, workspace: Workspace | None, progress: Progress) -> None:
        """Carry on from `state`, adding to its checks, and leave the best weights in `average`."""
        own = [check for check in state.checks if check.stage == self.stage.name]
        began = time.monotonic() - (state.checks[-1].seconds if state.checks else 0)
        stage_began = began + seconds_before(self.stage.name, state.checks)
        if own:
            self._restore(state.tensors)
            self._keep_time(own[-1].step, stage_began)
        while (plan := self.stage.next_round(own)) is not None:
            check = self._check(*self._train(plan, stage_began, progress), began)
            own.append(check)
            state.checks.append(check)
            if best_of(own) is check:
                _copy(self.best, list(self.average.parameters()))
            log.info("%s", check)
            if workspace:
                workspace.record(state.checks, self.tensors)
        _copy(list(self.average.parameters()), self.best)

    def _train(self, plan: Round, began: float, progress: Progress) -> tuple[Tensor, int]:
        """The mean loss, and the step reached: the round's last, unless the time runs out."""
        stage, device = self.stage, self.pool.device
        batches = self.pool.draw(plan.targets, stage.recipe.sampling, plan.seed, rank(), stage.units)
        seed_device(device, hash((plan.seed, rank())))
        total, done = torch.zeros((), device=device), plan.first_step
        # A time limit may lower `stage.steps` after any run of steps.
        while run := batches[done - plan.first_step : stage.steps - plan.first_step][:AVERAGE_EVERY]:
            for step, batch in enumerate(run, done):
                self.step.set_learning_rate(stage.learning_rate(step))
                with torch.autocast(device.type, torch.bfloat16, stage.recipe.bfloat16, cache_enabled=False):
                    total += self.step(*batch)
            done += len(run)
            # The average spans a fixed share of the steps so far, so one setting suits short runs and long.
            self._blend(len(run) / max(len(run), stage.recipe.averaging * done))
            self._keep_time(done, began)
            progress(description=f"Learning {stage.name}", completed=done, total=stage.steps)
        return total / (done - plan.first_step), done

    def _keep_time(self, done: int, began: float) -> None:
        if self.seconds is None:
            return
        if self.pool.device.type == "cuda":
            torch.cuda.synchronize(self.pool.device)  # steps that are only queued would flatter the pace
        times = torch.tensor([time.monotonic() - began, self.seconds], device=self.pool.device)
        if world_size() > 1:
            dist.broadcast(times, 0)  # so that all processes stop together
        self.stage.fit_to_time(done, *times.tolist())

    @torch.no_grad()
    def _blend(self, weight: float) -> None:
        for trailing, current in zip(self.average.parameters(), self.model.parameters(), strict=True):
            trailing.lerp_(current, weight)

    @torch.no_grad()
    def _check(self, train_loss: Tensor, step: int, began: float) -> Check:
        stage = self.stage
        log_likelihood = torch.cat([self.average.score(*batch) for batch in self.dev]).sum()
        dev_loss = -log_likelihood / torch.cat([batch.target_lengths + 1 for batch in self.dev]).sum()
        if not dev_loss < DIVERGED_LOSS:
            raise OpinsumError(f"training on {stage.name} diverged by step {step}; lower the learning rate")
        bleu = train_loss.new_tensor(self.dev_bleu() if self.dev_bleu else 0.0)
        figures = torch.stack([train_loss, dev_loss, bleu])
        if world_size() > 1:
            dist.all_reduce(figures)  # so that all processes stop together
        train, dev, mean_bleu = (figures / world_size()).tolist()
        return Check(
            stage=stage.name,
            step=step,
            epoch=step / stage.epoch_steps,
            seconds=time.monotonic() - began,
            learning_rate=stage.learning_rate(step - 1),
            train_loss=train,
            dev_loss=dev,
            dev_bleu=mean_bleu if self.dev_bleu else None,
        )

    def _weights(self) -> dict[str, Tensor]:
        names = [name for name, _ in self.model.named_parameters()]
        groups: dict[str, Sequence[Tensor]] = {
            "model": [*self.model.parameters()],
            "average": [*self.average.parameters()],
            "best": self.best,
        }
        return {
            f"{group}/{name}": weight
            for group, weights in groups.items()
            for name, weight in zip(names, weights, strict=True)
        }

    def tensors(self) -> dict[str, Tensor]:
        return self._weights() | {f"optimizer/{name}": tensor for name, tensor in self.step.state_dict().items()}

    def _restore(self, tensors: Mapping[str, Tensor]) -> None:
        weights = self._weights()
        _copy(list(weights.values()), [tensors[name] for name in weights])
        self.step.load_state_dict({name: tensors[f"optimizer/{name}"] for name in self.step.state_dict()})


def seed_device(device: torch.device, seed: int) -> None:
    """Seed one device's global generator. `torch.manual_seed` would also reseed every other GPU's."""
    if device.type == "cuda":
        with torch.cuda.device(device):
            torch.cuda.manual_seed(seed)
    else:
        torch.default_generator.manual_seed(seed)


@torch.no_grad()
def _copy(into: Sequence[Tensor], values: Sequence[Tensor]) -> None:
    for tensor, value in zip(into, values, strict=True):
        tensor.copy_(value)
