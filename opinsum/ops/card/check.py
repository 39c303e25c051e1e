"""Tries each kernel on a card, in a child process that may crash or hang, and keeps the results."""

import json
import logging
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import torch

from opinsum.atomic import atomic_path
from opinsum.ops.card import machine
from opinsum.ops.card.verdict import CUBLAS, CUDA, GRAPHS, KERNELS, REPLAY, Result, Verdict

log = logging.getLogger(__name__)

CHILD = [sys.executable, "-P", "-m", "opinsum.card_trials"]
SECONDS_A_TRIAL = 180.0  # most of a trial's time goes on compiling
CHILDREN = max(1, min(4, (os.cpu_count() or 1) // 2))

_verdicts: dict[torch.device, Verdict] = {torch.device("cpu"): Verdict.trusting()}  # for Triton's interpreter


def verdict_on(device: torch.device) -> Verdict:
    """From this process's memory, or the cache, or else a check. A GPU's device has its index."""
    if device not in _verdicts:
        _verdicts[device] = _find(device, renew=False)
    return _verdicts[device]


def recheck(device: torch.device) -> Verdict:
    _verdicts[device] = _find(device, renew=True)
    return _verdicts[device]


def assume(device: torch.device, verdict: Verdict) -> None:
    """For the code that tests kernels: run them without a check."""
    _verdicts[device] = verdict


def is_checked(device: torch.device) -> bool:
    """Whether `verdict_on` would answer at once."""
    return device in _verdicts or bool(machine.obstacle(device)) or not _untried(device, _read(_path(device)))


def _find(device: torch.device, renew: bool) -> Verdict:
    from filelock import FileLock

    if obstacle := machine.obstacle(device):
        return Verdict(obstacle=obstacle)
    if "TRITON_HOME" not in os.environ:
        machine.relocate_cache("TRITON_CACHE_DIR", ".triton/cache")
    path = _path(device)
    # Of the processes that start together, one checks and the others then read its results.
    with FileLock(path.with_suffix(".lock")):
        results = [] if renew else _read(path)
        if _untried(device, results):
            log.warning("Compiling and checking the kernels on %s, once. This may take a few minutes", device)
            results += _try_all(device, results)
            results += _try_all(device, results)  # replay, which needs the others' results
            with suppress(OSError), atomic_path(path) as scratch:  # a full disk only costs another check
                scratch.write_text(json.dumps([result._asdict() for result in results if result.lasting], indent=1))
    return Verdict(results)


def _path(device: torch.device) -> Path:
    return machine.cache_folder() / f"card-{machine.identity(device)}.json"


def _read(path: Path) -> list[Result]:
    try:
        return [Result(**fields) for fields in json.loads(path.read_text())]
    except (OSError, ValueError, TypeError):
        return []


def _untried(device: torch.device, results: Sequence[Result]) -> list[tuple[str, str]]:
    tried, has_cuda = {result[:2] for result in results}, machine.has_cuda_kernels(device)
    trials = [(op, kernel) for op, kernels in KERNELS.items() for kernel in kernels if has_cuda or kernel != CUDA]
    if tried.issuperset(trials) and Verdict(results).is_complete:
        trials.append((REPLAY, GRAPHS))
    return [trial for trial in trials if trial not in tried]


def _try_all(device: torch.device, results: Sequence[Result]) -> list[Result]:
    def attempt(trial: tuple[str, str]) -> Result:
        op, kernel = trial
        # Gradients lean on matrix products, whose own kernel must not be able to fail another's trial.
        assumed = Verdict(results).with_replay() if op == REPLAY else Verdict.trusting(**{"linear": CUBLAS, op: kernel})
        return _try(device, op, kernel, assumed)

    with ThreadPoolExecutor(CHILDREN) as threads:
        return list(threads.map(attempt, _untried(device, results)))


def _try(device: torch.device, op: str, kernel: str, assumed: Verdict) -> Result:
    command = [*CHILD, str(device), op, kernel, json.dumps(assumed.results)]
    # The child must import this very package, and compare at float32 whatever the user has allowed.
    paths = os.pathsep.join([*map(str, sys.path), str(Path(__file__).parents[3])])
    environment = os.environ | {"PYTHONPATH": paths, "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE": "0"}
    try:
        child = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, env=environment, timeout=SECONDS_A_TRIAL
        )
    except subprocess.TimeoutExpired:
        return Result(op, kernel, f"did not finish in {SECONDS_A_TRIAL:g} s")
    except OSError as error:
        return Result(op, kernel, f"could not be tried: {error}", lasting=False)
    if child.returncode < 0:
        is_own_fault = -child.returncode not in (signal.SIGKILL, signal.SIGINT, signal.SIGTERM)
        return Result(op, kernel, f"crashed: {signal.strsignal(-child.returncode)}", lasting=is_own_fault)
    try:
        return Result(*json.loads(child.stdout.splitlines()[-1]))
    except (IndexError, ValueError, TypeError):
        last_words = child.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        return Result(op, kernel, f"could not be tried: {last_words}", lasting=False)
