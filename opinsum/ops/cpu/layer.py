"""A whole LSTM layer in one native call, for inference."""

from collections.abc import Sequence

from torch import Tensor

from opinsum import _cpu
from opinsum.ops.lstm import Spans, State


def floats(tensor: Tensor | None) -> Tensor | None:
    return None if tensor is None else tensor.float().contiguous()


def fingerprint(weights: Sequence[Tensor]) -> tuple[str, list[int]]:
    """Changes with the weights' values, and with the instruction set that would pack them."""
    return _cpu.instruction_set(), _cpu.checksums([floats(x) for x in weights])


class Layer:
    """Packs a copy of each direction's weight_ih, weight_hh, weight_ch, bias_ih and bias_hh."""

    def __init__(self, cells: Sequence[Sequence[Tensor | None]], exact: bool = True, quantized: bool = False) -> None:
        self._native = _cpu.layer([[floats(x) for x in cell] for cell in cells], exact, quantized)
        assert cells[0][1] is not None
        self._directions, self._hidden = len(cells), cells[0][1].shape[1]

    def __call__(self, rows: Tensor, spans: Spans, state: State | None) -> tuple[Tensor, State | None]:
        """rows [N,input] -> [N,D*H], zero outside the spans, and the final state if there is a first one."""
        rows = rows.float().contiguous()
        output = rows.new_empty(rows.shape[0], self._directions, self._hidden)
        final = state and (rows.new_empty(state[0].shape), rows.new_empty(state[1].shape))
        first = map(floats, state or (None, None))
        where = spans.starts.contiguous(), spans.lengths.contiguous(), spans.dense
        self._native.run(rows, *first, *where, output, *(final or (None, None)))
        return output.flatten(1), final

    def padded(
        self, batch: Tensor, batch_first: bool, lengths: Tensor | None, state: State | None
    ) -> tuple[Tensor, State]:
        """A float32 batch [B,S,input] or [S,B,input] -> the output in the same layout, and the final state."""
        first, second, _ = batch.shape
        output = batch.new_empty(first, second, self._directions * self._hidden)
        shape = self._directions, first if batch_first else second, self._hidden
        final = batch.new_empty(shape), batch.new_empty(shape)
        h, c = (state[0].contiguous(), state[1].contiguous()) if state else (None, None)
        lengths = None if lengths is None else lengths.contiguous()
        self._native.run_padded(batch.contiguous(), batch_first, lengths, h, c, output, *final)
        return output, final
