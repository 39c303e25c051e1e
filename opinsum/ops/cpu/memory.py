"""Keeps the memory of the largest saved tensors from one training step to the next.

malloc returns such blocks to the system, which clears and maps every page again when they are next needed.
"""

import weakref
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

SMALLEST_KEPT, LARGEST_KEPT = 16 << 20, 512 << 20  # bytes


def recycling_last_output(kernel: Callable[..., None]) -> Callable[..., None]:
    """The kernel, with its last output moved onto a spare block. The block comes back when that storage is freed."""
    spare: deque[np.ndarray] = deque(maxlen=1)

    def take(like: Tensor) -> np.ndarray:
        with suppress(IndexError):
            if (block := spare.pop()).size >= like.numel():
                return block
        return like.new_empty(like.numel()).numpy()

    def run(*arguments: Any) -> None:
        output = arguments[-1]
        if SMALLEST_KEPT <= output.nbytes <= LARGEST_KEPT:
            block = take(output)
            loan = block[: output.numel()].reshape(output.shape)
            weakref.finalize(loan, spare.append, block)
            output.set_(torch.from_numpy(loan))
        kernel(*arguments)

    return run
