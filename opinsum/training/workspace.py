"""A run's folder: a lock, a checkpoint and a log while it lasts, and the model at its end."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from opinsum.atomic import atomic_path, remove_scratch
from opinsum.errors import OpinsumError
from opinsum.summarizer import Summarizer
from opinsum.training.history import Check, plot_curves, write_log
from opinsum.writing.abstractive.folder import DESCRIPTION, check_replaceable

log = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 30.0
LOG, PLOT = "training-log.jsonl", "training-curves.png"

Tensors = Callable[[], Mapping[str, Tensor]]


@dataclass
class Checkpoint:
    """Every check so far, and the tensors of the last one's stage. The place in the data follows from the checks."""

    checks: list[Check] = field(default_factory=list)
    tensors: dict[str, Tensor] = field(default_factory=dict)


class Workspace:
    """Where a run keeps its files until its model is saved in `output`.

    The final checkpoint is marked as such and is removed last, so a run that is killed while saving can save again.
    """

    def __init__(self, output: Path, overwrite: bool) -> None:
        self.output, self.overwrite = output, overwrite
        self.folder = output / ".unfinished"
        self.path = self.folder / "checkpoint.safetensors"
        self.identity: Mapping[str, object] = {}
        self.saved_at = time.monotonic()

    @contextmanager
    def claimed(self) -> Iterator["Workspace"]:
        """Check that the folder can take a model, and keep other runs out of it."""
        self._check_output()
        made = [self.folder] if self.output.exists() else [self.folder, self.output]
        self.output.mkdir(parents=True, exist_ok=True)
        self.folder.mkdir(exist_ok=True)
        lock = FileLock(self.folder / "lock", blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise OpinsumError(f"another run is training into {self.output}; choose another folder") from None
        try:
            remove_scratch(self.output)
            remove_scratch(self.folder)
            yield self
        except (KeyboardInterrupt, SystemExit, OSError):
            if self.path.exists():
                log.warning("Stopped. The same command resumes from the checkpoint in %s", self.folder)
            raise
        finally:
            lock.release()
            with suppress(OSError):  # a folder that holds anything stays
                Path(lock.lock_file).unlink(missing_ok=True)
                for folder in made:
                    folder.rmdir()

    def resume(self, identity: Mapping[str, object]) -> Checkpoint:
        """`identity` holds all that decides the outcome; only a run with the same one may resume."""
        self.identity, self.saved_at = identity, time.monotonic()
        if not self.path.exists():
            return Checkpoint()
        try:
            checkpoint = self._read()
        except OpinsumError as error:
            if not self.overwrite:
                raise OpinsumError(f"{error}; --overwrite starts afresh") from error
            return Checkpoint()
        if checkpoint.tensors:  # the point writer's short run keeps none, and starts afresh
            log.info("Resuming after %s", checkpoint.checks[-1])
        return checkpoint

    def record(self, checks: Sequence[Check], tensors: Tensors) -> None:
        """Bring the log up to date, and the checkpoint too if it is old enough to be worth the time."""
        write_log(checks, self.folder / LOG)
        if time.monotonic() - self.saved_at >= CHECKPOINT_SECONDS:
            self._write(checks, tensors)

    def finish(self, summarizer: Summarizer, checks: Sequence[Check], tensors: Tensors) -> None:
        self._check_output()
        self._write(checks, tensors, last="true")
        write_log(checks, self.folder / LOG)
        plot_curves(checks, self.folder / PLOT)
        summarizer.save(self.output, half=True)
        for name in (LOG, PLOT):
            (self.folder / name).replace(self.output / name)
        self.path.unlink()
        log.info("Saved the model in %s", self.output)

    def _check_output(self) -> None:
        check_replaceable(self.output)
        if not self.overwrite and (self.output / DESCRIPTION).exists() and not self._was_saving():
            raise OpinsumError(f"{self.output} already holds a model; --overwrite replaces it")

    def _was_saving(self) -> bool:
        with suppress(FileNotFoundError, SafetensorError), safe_open(self.path, framework="pt") as file:
            return "last" in (file.metadata() or {})
        return False

    def _write(self, checks: Sequence[Check], tensors: Tensors, **marks: str) -> None:
        copies = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors().items()}
        metadata = {"identity": json.dumps(self.identity), "checks": json.dumps([asdict(check) for check in checks])}
        with atomic_path(self.path) as scratch:
            scratch.write_bytes(save(copies, metadata | marks))  # save_file would hide a full disk in its own error
        self.saved_at = time.monotonic()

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
