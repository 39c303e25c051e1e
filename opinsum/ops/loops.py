"""Python loops over time, as single ops. Tracing would unroll such a loop, and so tie the graph to one length."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor

from opinsum.ops.modes import (
    autograd_gradients,
    backward_needs_reference,
    is_onnx_export,
    is_symbolic,
    is_transformed,
    reference_gradients,
)

_LOOPS: dict[str, "Loop"] = {}


class Loop:
    """`run` maps tensors to tensors of the first one's dtype, and `shapes` maps the same inputs to their shapes."""

    def __init__(self, name: str, run: Callable[..., Sequence[Tensor]], shapes: Callable[..., Sequence[Any]]) -> None:
        self.name, self.run, self.shapes = name, run, shapes
        _LOOPS[name] = self

    def __call__(self, steps: int | None, *inputs: Any) -> Sequence[Tensor]:
        return self.as_op(*inputs) if self.stays_whole(inputs[0], steps) else self.run(*inputs)

    @staticmethod
    def stays_whole(tensor: Tensor, steps: int | None) -> bool:
        """Whether the call is traced, and the number of `steps` is not fixed."""
        if not is_symbolic(tensor) or is_transformed():
            return False
        from torch.fx.experimental.symbolic_shapes import has_static_value  # slow to import

        return steps is None or not has_static_value(steps)

    def as_op(self, *inputs: Any) -> list[Tensor]:
        if is_onnx_export():
            raise ValueError('only LSTM layers with peephole="diagonal" or "none" export to ONNX for any length')
        dtype = torch.promote_types(inputs[0].dtype, torch.float32)
        # Autograd overlooks a list that holds a None, so those are left out, and their places noted.
        tensors = [x.to(dtype) if x.is_floating_point() else x for x in inputs if x is not None]
        return _loop(self.name, [x is not None for x in inputs], tensors)


def _spread(given: Sequence[bool], tensors: Sequence[Tensor]) -> list[Tensor | None]:
    remaining = iter(tensors)
    return [next(remaining) if is_given else None for is_given in given]


def _run(name: str, given: Sequence[bool], *tensors: Tensor) -> Sequence[Tensor]:
    with torch.autocast(tensors[0].device.type, enabled=False):
        return _LOOPS[name].run(*_spread(given, tensors))


def _fresh(tensors: Sequence[Tensor]) -> list[Tensor]:
    """An op's outputs may alias nothing, and must have the strides that it promised."""
    return [x.clone(memory_format=torch.contiguous_format) for x in tensors]


@torch.library.custom_op("opinsum::loop", mutates_args=())
def _loop(name: str, given: Sequence[bool], tensors: Sequence[Tensor]) -> list[Tensor]:
    return _fresh(_run(name, given, *tensors))


@_loop.register_fake
def _(name: str, given: Sequence[bool], tensors: Sequence[Tensor]) -> list[Tensor]:
    return [tensors[0].new_empty(shape) for shape in _LOOPS[name].shapes(*_spread(given, tensors))]


@torch.library.custom_op("opinsum::loop_backward", mutates_args=())
def _loop_backward(
    name: str, given: Sequence[bool], tensors: Sequence[Tensor], d_outputs: Sequence[Tensor]
) -> list[Tensor]:
    """Runs the loop again, with the autograd that torch switches off inside an op -> the floats' gradients."""
    with torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.AutogradFunctionality, False), torch.enable_grad():
        leaves = [x.detach().requires_grad_(x.is_floating_point()) for x in tensors]
        floats = [x for x in leaves if x.requires_grad]
        return _fresh(autograd_gradients(_run(name, given, *leaves), d_outputs, floats))


@_loop_backward.register_fake
def _(name: str, given: Sequence[bool], tensors: Sequence[Tensor], d_outputs: Sequence[Tensor]) -> list[Tensor]:
    return [x.new_empty(x.shape) for x in tensors if x.is_floating_point()]


def _remember(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.loop, ctx.given, tensors = inputs
    ctx.save_for_backward(*tensors)


def _gradients(ctx: Any, d_outputs: list[Tensor]) -> tuple[None, None, list[Tensor | None]]:
    tensors = ctx.saved_tensors
    if backward_needs_reference():
        return None, None, list(reference_gradients(partial(_run, ctx.loop, ctx.given), tensors, d_outputs))
    gradients = _loop_backward(ctx.loop, ctx.given, tensors, d_outputs)
    return None, None, _spread([x.is_floating_point() for x in tensors], gradients)


_loop.register_autograd(_gradients, setup_context=_remember)
