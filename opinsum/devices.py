"""The device that a user asked for, or the one that will finish first."""

import logging
import re

import torch

from opinsum.errors import OpinsumError
from opinsum.ops import card

log = logging.getLogger(__name__)

# Estimates: the last two have not been measured on a card.
CPU_CHARACTERS_A_SECOND = 1e6
SECONDS_TO_CHECK = 120  # a card's first use, which compiles and checks every kernel
SECONDS_TO_START = 15  # later: a context, and the kernels that Triton's cache lacks


def resolve_device(device: str | torch.device, characters: float | None = None) -> torch.device:
    """With "auto", take the GPU if its kernels pass their check, unless the CPU would finish before it is ready.

    `characters` is the size of the job's text, or infinity for a job that is always long, such as training. Where it
    is unknown, only a card that has been checked already is taken.
    """
    if device == "auto":
        return _choose(characters)
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", str(device)):
        raise OpinsumError(f"device must be auto, cpu, cuda or cuda:N, not {str(device)!r}")
    resolved = torch.device(device)
    if resolved.type == "cuda" and (resolved.index or 0) >= torch.cuda.device_count():
        raise OpinsumError(f"there is no device {resolved}: PyTorch finds {torch.cuda.device_count()} GPUs")
    return resolved


def _choose(characters: float | None) -> torch.device:
    cpu, seconds = torch.device("cpu"), None if characters is None else characters / CPU_CHARACTERS_A_SECOND
    if (seconds is not None and seconds < SECONDS_TO_START) or not torch.cuda.is_available():
        return cpu
    gpu = torch.device("cuda", torch.cuda.current_device())
    if (seconds or 0) < SECONDS_TO_CHECK and not card.is_checked(gpu):
        log.info("Using the CPU: the GPU's kernels have not been checked yet, which `opinsum info` does")
        return cpu
    verdict = card.verdict_on(gpu)
    if not verdict.is_complete:
        log.warning("Using the CPU: %s", verdict.reason())
        return cpu
    return gpu
