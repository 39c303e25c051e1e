"""The device that a user asked for."""

import re

import torch

from opinsum.errors import OpinsumError


def resolve_device(device: str | torch.device) -> torch.device:
    if device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:(0|[1-9]\d?))?", str(device)):
        raise OpinsumError(f"device must be auto, cpu, cuda or cuda:N, not {str(device)!r}")
    resolved = torch.device(device)
    if resolved.type == "cuda" and (resolved.index or 0) >= torch.cuda.device_count():
        raise OpinsumError(f"there is no device {resolved}: PyTorch finds {torch.cuda.device_count()} GPUs")
    return resolved
