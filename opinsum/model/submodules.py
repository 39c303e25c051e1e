"""The kernels read a submodule's weights and do not call it. That is right only while nobody has changed the call."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.modules.module import _has_any_global_hook

from opinsum.model.op_sets import OpSet


def is_plain(module: Any, *kinds: type[nn.Module]) -> bool:
    """Whether calling the module would run the `forward` of one of these classes, and nothing else.

    Pruning and the older norms work by hooks. A parametrization leaves a module plain: reading the weight applies it.
    """
    hooked = module._forward_hooks or module._forward_pre_hooks or module._backward_hooks or module._backward_pre_hooks
    if hooked or _has_any_global_hook() or "forward" in module.__dict__:
        return False
    # A quantized weight may be a tensor subclass, which only torch's own ops can read.
    if any(hasattr(type(weight), "__tensor_flatten__") for weight in module._parameters.values()):
        return False
    return any(type(module).forward is kind.forward for kind in kinds)


def is_matrix(module: Any) -> bool:
    """Whether the module only multiplies by its weight."""
    return is_plain(module, nn.Linear) and module.bias is None


def project(ops: OpSet, module: Any, inputs: Tensor, dtype: torch.dtype) -> Tensor:
    """Applies a linear layer, or what took its place in a model of this dtype."""
    if is_plain(module, nn.Linear):
        return ops.linear(inputs, module.weight, module.bias)
    return module(inputs.to(dtype)).to(inputs.dtype)


def table(embedding: Any, size: int, device: torch.device) -> Tensor:
    """Every word's vector [V,E]."""
    if is_plain(embedding, nn.Embedding) and embedding.max_norm is None:
        return embedding.weight
    return embedding(torch.arange(size, device=device))
