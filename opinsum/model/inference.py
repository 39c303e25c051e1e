"""Where no gradient is wanted, a layer on the CPU is one native call: in float32, or in int8 once it is quantized."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from torch import Tensor

from opinsum.model.layers import _Cells
from opinsum.ops.dispatch import backend, is_exact
from opinsum.ops.lstm import Spans, State
from opinsum.ops.modes import is_cpu_inference

T = TypeVar("T")

_NAMES = "weight_ih", "weight_hh", "weight_ch", "bias_ih", "bias_hh"


class Kept(Generic[T]):
    """What was made from some weights, until torch sees them change. A copy or a pickle of it starts empty."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[list[tuple[int, int]], list[Tensor], T]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def get(self, name: str, weights: Sequence[Tensor | None], make: Callable[[], T]) -> T:
        stamps = [(x.data_ptr(), 0 if x.is_inference() else x._version) for x in weights if x is not None]
        entry = self._entries.get(name)
        if entry is None or entry[0] != stamps:
            # The weights' memory is held, so that no later weight can take its address.
            entry = self._entries[name] = stamps, [x.detach() for x in weights if x is not None], make()
        return entry[2]


class InferringCells(_Cells):
    """Float32 weights are packed anew for each call, since an edit through `.data` leaves no trace to check."""

    int8: Kept[Any] | None = None

    def extra_repr(self) -> str:
        return super().extra_repr() + (", int8" if self.int8 else "")

    def _run(
        self, suffixes: list[str], rows: Tensor, spans: Spans, state: State | None, shift: Tensor | None = None
    ) -> tuple[Tensor, State | None]:
        if shift is not None or not is_cpu_inference(rows, *(state or ())):
            return super()._run(suffixes, rows, spans, state, shift)
        cells = [[self._weight(name, suffix) for name in _NAMES] for suffix in suffixes]
        weights = [x for cell in cells for x in cell if x is not None]
        if not is_cpu_inference(*weights):
            return super()._run(suffixes, rows, spans, state)
        pack = backend(rows).Layer
        if self.int8 is None:
            return pack(cells, is_exact(rows))(rows, spans, state)
        return self.int8.get(suffixes[0], weights, lambda: pack(cells, quantized=True))(rows, spans, state)

    def _weight(self, name: str, suffix: str) -> Tensor | None:
        if name + suffix in self._parameters:  # several times as fast as getattr
            return self._parameters[name + suffix]
        absent = (name == "weight_ch" and self.peephole == "none") or (name.startswith("bias") and not self.bias)
        return None if absent else getattr(self, name + suffix)
