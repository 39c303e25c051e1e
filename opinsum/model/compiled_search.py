"""A whole search as one op of a compiled graph, so that it keeps its kernels and stops when every beam has ended."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any
from weakref import WeakValueDictionary

import torch
from torch import Tensor
from torch.nn.utils.stateless import _reparametrize_module

from opinsum.model.beam_search import Limits

# An op cannot take a module, so it takes the module's id.
MODELS: WeakValueDictionary[int, Any] = WeakValueDictionary()


def search_as_op(model: Any, limits: Limits, details: bool, *inputs: Tensor | None) -> list[Tensor]:
    """As `model._generate`."""
    device = model.output_bias.device.type
    autocast = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None
    sizes = limits.beam_size, limits.min_length, limits.max_length, limits.no_repeat_ngram
    weights = [*model.parameters(), *model.buffers()]
    penalty = torch.ones((), dtype=torch.float64, device="cpu") * limits.length_penalty  # a float would be compiled in
    return _search(id(model), weights, inputs, sizes, penalty, details, autocast)


@torch.library.custom_op("opinsum::search", mutates_args=())
def _search(
    model_id: int,
    weights: Sequence[Tensor],
    inputs: Sequence[Tensor | None],
    sizes: Sequence[int],
    length_penalty: Tensor,
    details: bool,
    autocast: torch.dtype | None,
) -> list[Tensor]:
    model = MODELS[model_id]
    # The graph may hold newer weights than the module: it writes its updates back only at its end.
    own = zip([*model.named_parameters(), *model.named_buffers()], weights, strict=True)
    newer = {name: weight for (name, held), weight in own if not _same_memory(held, weight)}
    with (
        _reparametrize_module(model, newer, tie_weights=True) if newer else nullcontext(),
        torch.autocast(model.output_bias.device.type, autocast, enabled=autocast is not None),
        torch.no_grad(),
    ):
        limits = Limits(sizes[0], sizes[1], sizes[2], sizes[3], float(length_penalty))
        return [part.contiguous() for part in model._generate(limits, details, *inputs)]


def _same_memory(a: Tensor, b: Tensor) -> bool:
    return a is b or a.data_ptr() == b.data_ptr()


@_search.register_fake
def _(
    model_id: int,
    weights: Sequence[Tensor],
    inputs: Sequence[Any],
    sizes: Sequence[int],
    length_penalty: Tensor,
    details: bool,
    autocast: torch.dtype | None,
) -> list[Tensor]:
    source, dtype = inputs[0], torch.promote_types(weights[0].dtype, torch.float32)
    beams, words = (source.shape[0], sizes[0]), sizes[2]
    floats = [beams, (*beams, words + 1), (*beams, words + 1, source.shape[1])] if details else [beams]
    integers = [source.new_empty(shape, dtype=torch.int64) for shape in [(*beams, words), beams]]
    return integers + [source.new_empty(shape, dtype=dtype) for shape in floats]
