"""Python loops over time, as single ops. Tracing would unroll such a loop, and so tie the graph to one length."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from opinsum.ops.modes import (
    backward_needs_reference,
    is_onnx_export,
    is_symbolic,
    is_transformed,
    reference_gradients,
    zero_if_none,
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
        return _loop(self.name, [x.to(dtype) if _is_float(x) else x for x in inputs])


def _is_float(x: Tensor | None) -> bool:
    return x is not None and x.is_floating_point()


def _fresh(tensors: Sequence[Tensor]) -> list[Tensor]:
    """An op's outputs may alias nothing, and must have the strides that it promised."""
    return [x.clone(memory_format=torch.contiguous_format) for x in tensors]


@torch.library.custom_op("opinsum::loop", mutates_args=())
def _loop(name: str, inputs: Sequence[Tensor | None]) -> list[Tensor]:
    assert inputs[0] is not None
    with torch.autocast(inputs[0].device.type, enabled=False):
        return _fresh(_LOOPS[name].run(*inputs))


@_loop.register_fake
def _(name: str, inputs: Sequence[Any]) -> list[Tensor]:
    return [inputs[0].new_empty(shape) for shape in _LOOPS[name].shapes(*inputs)]


@torch.library.custom_op("opinsum::loop_backward", mutates_args=())
def _loop_backward(name: str, inputs: Sequence[Tensor | None], d_outputs: Sequence[Tensor | None]) -> list[Tensor]:
    """Runs the loop again, with the autograd that torch switches off inside an op -> the floats' gradients."""
    autograd = torch._C._SetExcludeDispatchKeyGuard(torch._C.DispatchKey.AutogradFunctionality, False)
    leaves: list[Any] = [None if x is None else x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    with autograd, torch.enable_grad(), torch.autocast(leaves[0].device.type, enabled=False):
        outputs, floats = _LOOPS[name].run(*leaves), [x for x in leaves if _is_float(x)]
        seeds = {y: zero_if_none(d, y) for y, d in zip(outputs, d_outputs, strict=True) if y.requires_grad}
        return _fresh(torch.autograd.grad(list(seeds), floats, list(seeds.values()), materialize_grads=True))


@_loop_backward.register_fake
def _(name: str, inputs: Sequence[Any], d_outputs: Sequence[Any]) -> list[Tensor]:
    return [x.new_empty(x.shape) for x in inputs if _is_float(x)]


def _remember(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    ctx.loop = inputs[0]
    ctx.save_for_backward(*inputs[1])


def _gradients(ctx: Any, d_outputs: list[Tensor]) -> tuple[None, list[Tensor | None]]:
    inputs = ctx.saved_tensors
    if backward_needs_reference():
        return None, list(reference_gradients(_LOOPS[ctx.loop].run, inputs, d_outputs))
    gradients = iter(_loop_backward(ctx.loop, inputs, d_outputs))
    return None, [next(gradients) if _is_float(x) else None for x in inputs]


_loop.register_autograd(_gradients, setup_context=_remember)
