"""What PyTorch is doing with a call, where that is more than running it: transforming it, or tracing it."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch.autograd import forward_ad

from opinsum.ops.dispatch import BACKENDS, has_kernels

_PLAIN = Tensor, torch.nn.Parameter


def is_transformed() -> bool:
    """Under a `torch.func` transform or forward-mode differentiation, neither of which can see into a kernel."""
    return torch._C._are_functorch_transforms_active() or forward_ad._current_level >= 0


def is_exporting() -> bool:
    return torch.compiler._is_exporting_flag  # in torch 2.11, torch.compile makes the public function true as well


def is_onnx_export() -> bool:
    if torch.compiler.is_compiling():  # asked first, since torch.onnx is slow to import
        return is_exporting() and torch.onnx.is_in_onnx_export()
    if torch._C._is_tracing() and torch.onnx.is_in_onnx_export():
        raise ValueError("export to ONNX with torch's default exporter: dynamo=False would fix the example's lengths")
    return False


def needs_plain_ops() -> bool:
    return is_transformed() or is_onnx_export()


def is_symbolic(tensor: Tensor) -> bool:
    """Whether the tensor has a shape but no values to read."""
    return torch.compiler.is_compiling() or tensor.is_meta or isinstance(tensor, FakeTensor)


def runs_kernels(tensor: Tensor, op: str | None = None, width: int = 0) -> bool:
    """Whether this call goes to a kernel, and not to the op's reference."""
    return not tensor.is_meta and not needs_plain_ops() and has_kernels(tensor, op, width)


def on_cpu_kernels(tensor: Tensor) -> bool:
    return tensor.is_cpu and BACKENDS["cpu"] == "opinsum.ops.cpu"  # and not Triton's interpreter


def is_cpu_inference(*tensors: Tensor) -> bool:
    """Whether the CPU's kernels may take these tensors behind torch's back: nothing records, traces or overrides."""
    if torch.compiler.is_compiling() or torch.jit.is_tracing() or is_transformed():
        return False
    if torch._C._len_torch_dispatch_stack() or torch.overrides.has_torch_function(tensors):
        return False
    recording = torch.is_grad_enabled()
    return on_cpu_kernels(tensors[0]) and all(
        type(x) in _PLAIN and x.is_cpu and x.dtype != torch.float64 and not (recording and x.requires_grad)
        for x in tensors
    )


def extremes(integers: Tensor) -> tuple[int, int]:
    """The least and the greatest value; under `vmap`, of all the mapped calls together."""
    low, high = torch.func.debug_unwrap(integers).aminmax()
    return int(low), int(high)


def backward_needs_reference() -> bool:
    """In a backward pass: whether that pass is itself differentiated or transformed."""
    return torch.is_grad_enabled() or is_transformed()


def reference_gradients(
    reference: Callable[..., Sequence[Tensor]], inputs: Sequence[Any], d_outputs: Sequence[Tensor | None]
) -> tuple[Tensor | None, ...]:
    """The gradient of each input that needs one, by running the reference again. These can be differentiated."""
    wanted = {index: x for index, x in enumerate(inputs) if isinstance(x, Tensor) and x.requires_grad}

    def run(wanted: dict[int, Tensor]) -> list[Tensor]:
        return list(reference(*(wanted.get(index, x) for index, x in enumerate(inputs))))

    def seeds(outputs: list[Tensor]) -> list[Tensor]:
        return [torch.zeros_like(y) if d is None else d for y, d in zip(outputs, d_outputs, strict=False)]

    with torch.autocast(inputs[0].device.type, enabled=False):
        if is_transformed():
            outputs, pull_back = torch.func.vjp(run, wanted)[:2]
            (gradients,) = pull_back(seeds(outputs))
        else:  # torch.func refuses to run under hooks on saved tensors, such as a checkpoint's
            differentiable = torch.is_grad_enabled()
            with torch.enable_grad():
                # Views, or an input that was computed from another would add its gradient to that one's.
                wanted = {index: x.view_as(x) for index, x in wanted.items()}
                outputs = run(wanted)
            found = autograd_gradients(outputs, seeds(outputs), list(wanted.values()), differentiable)
            gradients = dict(zip(wanted, found, strict=True))
    return tuple(gradients.get(index) for index in range(len(inputs)))


def autograd_gradients(
    outputs: Sequence[Tensor], d_outputs: Sequence[Tensor], inputs: Sequence[Tensor], create_graph: bool = False
) -> Sequence[Tensor]:
    """`torch.autograd.grad`, where some outputs or all of them may not depend on the inputs."""
    pairs = [(y, d) for y, d in zip(outputs, d_outputs, strict=True) if y.requires_grad]
    if not pairs:
        return [torch.zeros_like(x) for x in inputs]
    live, seeds = zip(*pairs, strict=True)
    return torch.autograd.grad(live, inputs, seeds, create_graph=create_graph, materialize_grads=True)
