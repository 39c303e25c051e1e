"""The record of a run, as a log and a plot."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from opinsum.atomic import atomic_path


@dataclass(frozen=True)
class Check:
    """One look at the development data. Steps and epochs count from the start of the stage."""

    stage: str
    step: int
    epoch: float
    seconds: float
    learning_rate: float
    train_loss: float
    dev_loss: float
    dev_bleu: float | None

    def __str__(self) -> str:
        bleu = "" if self.dev_bleu is None else f", BLEU {self.dev_bleu:.2f}"
        return (
            f"{self.stage}, epoch {self.epoch:.3g}: loss {self.train_loss:.3f}, "
            f"development loss {self.dev_loss:.3f}{bleu} ({self.seconds:.0f} s)"
        )


def best_of(checks: Sequence[Check]) -> Check:
    """The check with the highest BLEU, where that was measured, and then the lowest loss."""
    return min(checks, key=lambda check: (-(check.dev_bleu or 0), check.dev_loss))


def seconds_before(stage: str, checks: Sequence[Check]) -> float:
    """How long the run had trained when its latest stage began."""
    return max((check.seconds for check in checks if check.stage != stage), default=0.0)


def write_log(checks: Sequence[Check], path: Path) -> None:
    with atomic_path(path) as scratch:
        scratch.write_text("".join(json.dumps(asdict(check)) + "\n" for check in checks), encoding="utf-8")


def plot_curves(checks: Sequence[Check], path: Path) -> None:
    from matplotlib.figure import Figure

    panels = []
    for stage in dict.fromkeys(check.stage for check in checks):
        own = [check for check in checks if check.stage == stage]
        losses = {"training": [check.train_loss for check in own], "development": [check.dev_loss for check in own]}
        panels.append((own, "loss per word", losses))
        if own[0].dev_bleu is not None:
            panels.append((own, "BLEU", {"development": [check.dev_bleu or 0 for check in own]}))

    figure = Figure(figsize=(5 * max(1, len(panels)), 3.6), layout="constrained")
    if not panels:
        figure.suptitle("Nothing was trained")
    for number, (own, measure, curves) in enumerate(panels, 1):
        axes = figure.add_subplot(1, len(panels), number)
        for name, values in curves.items():
            axes.plot(
                [check.epoch for check in own], values, ".-", label=name, color="C0" if name == "training" else "C1"
            )
        axes.axvline(best_of(own).epoch, color="grey", linestyle=":", label="best weights")
        axes.set(title=own[0].stage.capitalize(), xlabel="epoch", ylabel=measure)
        axes.legend(frameon=False)
    with atomic_path(path) as scratch:
        figure.savefig(scratch)
