"""Argument checks that run before any kernel sees a pointer."""

import torch
from torch import Tensor

from opinsum.ops.dispatch import working_dtype
from opinsum.ops.modes import extremes, is_symbolic

FLOATS = (torch.float32, torch.float64, torch.float16, torch.bfloat16)
INTEGERS = (torch.int64, torch.int32)


def check_shapes(known: dict[str, int] | None = None, /, **arguments: tuple[Tensor | None, str]) -> dict[str, int]:
    """Match tensors to patterns such as "B S A", on one device, and return the size that each name stands for."""
    sizes = dict(known or {})
    device = None
    for name, (tensor, pattern) in arguments.items():
        if tensor is None:
            continue
        if not isinstance(tensor, Tensor):
            raise TypeError(f"{name} must be a tensor, not {type(tensor).__name__}")
        axes = pattern.split()
        fits = tensor.dim() == len(axes)
        for axis, size in zip(axes, tensor.shape, strict=False):
            fits = fits and sizes.setdefault(axis, size) == size
        if not fits:
            wanted = ", ".join(f"{axis}={sizes[axis]}" if axis in sizes else axis for axis in axes)
            raise ValueError(f"{name} must have shape [{wanted}], not {list(tensor.shape)}")
        device = device or tensor.device
        if tensor.device != device:
            raise ValueError(f"{name} is on device {tensor.device}, but the other tensors are on {device}")
    return sizes


def check_floats(**tensors: Tensor | None) -> None:
    """All share one floating-point dtype, after autocast."""
    shared = None
    for name, tensor in tensors.items():
        if tensor is None:
            continue
        if tensor.dtype not in FLOATS:
            raise TypeError(f"{name} must have a floating-point dtype, not {tensor.dtype}")
        shared = shared or working_dtype(tensor)
        if working_dtype(tensor) != shared:
            raise TypeError(f"{name} has dtype {tensor.dtype}, but the other tensors have {shared}")


def check_integers(name: str, values: Tensor, highest: int) -> None:
    """Integers from 0 to `highest`. Values are read only on the host, where that costs no sync."""
    if values.dtype not in INTEGERS:
        raise TypeError(f"{name} must have dtype int64 or int32, not {values.dtype}")
    if values.is_cpu and not is_symbolic(values) and values.numel():
        low, high = extremes(values)
        if low < 0 or high > highest:
            raise ValueError(f"{name} must lie between 0 and {highest}, but holds {low if low < 0 else high}")


def checked_lengths(name: str, lengths: Tensor, padded: Tensor) -> Tensor:
    """The lengths of the rows of `padded` [B,S,...], as int64 beside it."""
    check_shapes({"B": padded.shape[0]}, **{name: (lengths, "B")})
    if not lengths.is_cpu and lengths.device != padded.device:
        raise ValueError(f"{name} is on device {lengths.device}; it must be on the CPU or on {padded.device}")
    check_integers(name, lengths, padded.shape[1])
    return lengths.to(padded.device, torch.int64)


def within(lengths: Tensor, size: int) -> Tensor:
    """[B,size]: true before each row's length."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]
