"""A run's files: a checkpoint and a log while it lasts, and the model at its end."""

import json
import logging
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from opinsum.atomic import atomic_path
from opinsum.errors import OpinsumError
from opinsum.summarizer import Summarizer
from opinsum.training.history import Check, plot_curves, write_log
from opinsum.writing.abstractive.folder import DESCRIPTION, check_replaceable

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 30.0
LOG, PLOT = "training-log.jsonl", "training-curves.png"


@dataclass
class Checkpoint:
    """Every check so far, and the tensors of the last one's stage. The place in the data follows from the checks."""

    checks: list[Check] = field(default_factory=list)
    tensors: dict[str, Tensor] = field(default_factory=dict)


class Workspace:
    """`identity` holds all that decides the outcome; only a run with the same one may resume."""

    def __init__(self, output: Path, identity: Mapping[str, object], overwrite: bool) -> None:
        self.output, self.identity, self.overwrite = output, identity, overwrite
        self.folder = output / ".unfinished"
        self.path = self.folder / "checkpoint.safetensors"
        self.saved_at = time.monotonic()
        self._check_output()

    def resume(self) -> Checkpoint:
        if not self.path.exists():
            return Checkpoint()
        try:
            checkpoint = self._read()
        except OpinsumError as error:
            if not self.overwrite:
                raise OpinsumError(f"{error}; --overwrite starts afresh") from error
            return Checkpoint()
        log.info("Resuming after %s", checkpoint.checks[-1])
        return checkpoint

    def record(self, checks: Sequence[Check], tensors: Callable[[], Mapping[str, Tensor]]) -> None:
        """Bring the log up to date, and the checkpoint too if it is old enough to be worth the time."""
        self.folder.mkdir(parents=True, exist_ok=True)
        write_log(checks, self.folder / LOG)
        if time.monotonic() - self.saved_at < CHECKPOINT_SECONDS:
            return
        copies = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors().items()}
        metadata = {"identity": json.dumps(self.identity), "checks": json.dumps([asdict(check) for check in checks])}
        with atomic_path(self.path) as scratch:
            save_file(copies, scratch, metadata)
        self.saved_at = time.monotonic()

    def finish(self, summarizer: Summarizer, checks: Sequence[Check]) -> None:
        self._check_output()
        write_log(checks, self.folder / LOG)
        plot_curves(checks, self.folder / PLOT)
        summarizer.save(self.output, half=True)
        for name in (LOG, PLOT):
            (self.folder / name).replace(self.output / name)
        shutil.rmtree(self.folder)
        log.info("Saved the model in %s", self.output)

    def _check_output(self) -> None:
        check_replaceable(self.output)
        if not self.overwrite and (self.output / DESCRIPTION).exists():
            raise OpinsumError(f"{self.output} already holds a model; --overwrite replaces it")

    def _read(self) -> Checkpoint:
        try:
            with safe_open(self.path, framework="pt") as file:
                metadata = file.metadata() or {}
                identity = json.loads(metadata["identity"])
                checks = [Check(**row) for row in json.loads(metadata["checks"])]
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise OpinsumError(f"{self.path} is damaged") from error
        if changed := [name for name, value in self.identity.items() if identity.get(name) != value]:
            raise OpinsumError(f"{self.folder} holds an unfinished run that differs in {', '.join(changed)}")
        return Checkpoint(checks, tensors)
