"""Registers ops with torch and routes each call to the kernels of its device."""

import logging
import warnings
from collections.abc import Callable
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import Any

import torch
from torch import Tensor

from opinsum.ops import card
from opinsum.ops.card.verdict import WIDEST_CUDA

log = logging.getLogger(__name__)

BACKENDS = {"cpu": "opinsum.ops.cpu", "cuda": "opinsum.ops.gpu"}

_library = torch.library.Library("opinsum", "DEF")
_load = cache(import_module)


def backend(tensor: Tensor) -> ModuleType:
    """The kernels for this tensor's device, imported on first use."""
    return _load(BACKENDS[tensor.device.type])


def has_kernels(tensor: Tensor, op: str | None = None, width: int = 0) -> bool:
    """Whether a kernel serves this tensor in `op`, or else in every op. `width` is a recurrence's largest size.

    float64 is for checking gradients, and runs on the references. A GPU runs only kernels that passed a check on it.
    """
    if tensor.device.type not in BACKENDS:
        warnings.warn(f"opinsum has no kernels for {tensor.device.type}: using plain PyTorch", stacklevel=2)
        return False
    if tensor.dtype == torch.float64:
        return False
    if BACKENDS[tensor.device.type] != BACKENDS["cuda"]:
        return True
    # Kernels answer in float32, which a reference with 16-bit weights could not take.
    needs_all = op is None or tensor.dtype != torch.float32
    if width > WIDEST_CUDA:  # a branch, which turns a traced size into a constant
        return _has_passed(tensor.device, op, True, needs_all)
    return _has_passed(tensor.device, op, False, needs_all)


def _has_passed(device: torch.device, op: str | None, wide: bool, needs_all: bool) -> bool:
    verdict = card.verdict_on(device)
    passed = (verdict.is_complete or not needs_all) and (op is None or bool(verdict.kernels(op, wide)))
    if not passed:
        _say_why(device, verdict)
    return passed


# What `torch.compiler.assume_constant_result` does, without the seconds that importing the compiler takes.
_has_passed._dynamo_marked_constant = True  # type: ignore[attr-defined]


@cache
def _say_why(device: torch.device, verdict: card.Verdict) -> None:
    if reason := verdict.reason():
        log.warning("Falling back on plain PyTorch on %s: %s", device, reason)


def working_dtype(tensor: Tensor) -> torch.dtype:
    """The type that a result made from this tensor should have: autocast's, where that is on."""
    device = tensor.device.type
    if device in BACKENDS and tensor.dtype != torch.float64 and torch.is_autocast_enabled(device):
        return torch.get_autocast_dtype(device)
    return tensor.dtype


def is_exact(tensor: Tensor) -> bool:
    """Whether products with this tensor need float32 accuracy, or may round their operands to 16 bits."""
    return working_dtype(tensor) == torch.float32


def kernel_op(allocate: Callable[..., Any], *, strided: bool = False) -> Any:
    """Register `torch.ops.opinsum.<name>` from a function that allocates the op's outputs.

    That function gives the schema and serves as the fake implementation. A real call passes the inputs, contiguous
    unless `strided`, and then the outputs to the backend's function of the same name, which fills them.
    """
    name = allocate.__name__

    def run(*inputs: Any) -> Any:
        if not strided:
            inputs = tuple(x.contiguous() if isinstance(x, Tensor) else x for x in inputs)
        outputs = allocate(*inputs)
        with torch.cuda.device_of(inputs[0]):
            getattr(backend(inputs[0]), name)(*inputs, *(outputs if isinstance(outputs, tuple) else (outputs,)))
        return outputs

    _library.define(name + torch.library.infer_schema(allocate, mutates_args=()))
    _library.impl(name, run, "CompositeExplicitAutograd")
    torch.library.register_fake(f"opinsum::{name}", allocate, lib=_library)
    return getattr(torch.ops.opinsum, name).default


def register_gradient(op: Any, backward: Callable[..., Any], remember: Callable[..., None]) -> None:
    torch.library.register_autograd(op, backward, setup_context=remember, lib=_library)


def kernel_report() -> list[tuple[str, str, str]]:
    """(op, device, kernel) for every op on the CPU and on the current GPU, which is checked first if need be."""
    chosen = {"cpu": _load(BACKENDS["cpu"]).describe()}
    if torch.cuda.is_available():
        chosen["cuda"] = card.verdict_on(torch.device("cuda", torch.cuda.current_device())).describe()
    return [(op, device, kernel) for device, kernels in chosen.items() for op, kernel in kernels.items()]
