"""The kernels read a submodule's weights and do not call it. That is right only while nobody has changed the call."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import _has_any_global_hook


def is_plain(module: Any, *kinds: type[nn.Module]) -> bool:
    """Whether calling the module would run the `forward` of one of these classes, and nothing else.

    Pruning and the older norms work by hooks. A parametrization leaves a module plain: reading the weight applies it.
    """
    hooked = module._forward_hooks or module._forward_pre_hooks or module._backward_hooks or module._backward_pre_hooks
    if hooked or _has_any_global_hook() or "forward" in module.__dict__:
        return False
    # A quantized weight may be a tensor subclass, which only torch's own ops can read.
    for weight in module._parameters.values():
        if weight is not None and type(weight) is not nn.Parameter and hasattr(weight, "__tensor_flatten__"):
            return False
    return type(module).forward in [kind.forward for kind in kinds]


def is_matrix(module: Any) -> bool:
    """Whether the module only multiplies by its weight."""
    return is_plain(module, nn.Linear) and module.bias is None


def table(embedding: Any, size: int, device: torch.device) -> Tensor:
    """Every word's vector [V,E]."""
    if is_plain(embedding, nn.Embedding) and embedding.max_norm is None:
        return embedding.weight
    return embedding(torch.arange(size, device=device))
