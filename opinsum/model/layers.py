"""LSTM layers with peepholes that replace torch's."""

from typing import Any, ClassVar, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence, pad_packed_sequence

from opinsum.model.onnx_lstm import onnx_lstm
from opinsum.model.op_sets import OpSet
from opinsum.ops.checks import check_floats, check_shapes, checked_lengths, within
from opinsum.ops.dispatch import is_exact, working_dtype
from opinsum.ops.lstm import Recurrent, Spans, State
from opinsum.ops.modes import is_onnx_export

Peephole = Literal["full", "diagonal", "none"]


def _stack(parts: list[Any], dim: int = 0) -> Tensor:
    return torch.stack(parts, dim) if len(parts) > 1 else parts[0].unsqueeze(dim)


class _Cells(nn.Module):
    """Parameters under torch's names, one set for each suffix."""

    ops: ClassVar[OpSet]
    _defaults: ClassVar[dict[str, Any]] = {"bias": True}

    def __init__(self, input_size: int, hidden_size: int, bias: bool, peephole: Peephole) -> None:
        super().__init__()
        if peephole not in ("full", "diagonal", "none"):
            raise ValueError(f'peephole must be "full", "diagonal" or "none", not {peephole!r}')
        if input_size < 1 or hidden_size < 1:
            raise ValueError(f"input_size and hidden_size must be positive, not {input_size} and {hidden_size}")
        self.input_size, self.hidden_size, self.bias, self.peephole = input_size, hidden_size, bias, peephole

    def reset_parameters(self) -> None:
        bound = self.hidden_size**-0.5
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -bound, bound)

    def extra_repr(self) -> str:
        changed = [f"{name}={getattr(self, name)}" for name, x in self._defaults.items() if getattr(self, name) != x]
        return ", ".join([f"{self.input_size}, {self.hidden_size}", *changed, f"peephole={self.peephole!r}"])

    def _add_cell(self, suffix: str, input_size: int, **placement: Any) -> None:
        hidden = self.hidden_size
        shapes: dict[str, tuple[int, ...]] = {"weight_ih": (4 * hidden, input_size), "weight_hh": (4 * hidden, hidden)}
        if self.bias:
            shapes |= {"bias_ih": (4 * hidden,), "bias_hh": (4 * hidden,)}
        if self.peephole != "none":
            shapes["weight_ch"] = (3 * hidden, hidden) if self.peephole == "full" else (3 * hidden,)
        for name, shape in shapes.items():
            self.register_parameter(name + suffix, nn.Parameter(torch.empty(shape, **placement)))

    def _run(
        self, suffixes: list[str], rows: Tensor, spans: Spans, state: State | None, shift: Tensor | None = None
    ) -> tuple[Tensor, State | None]:
        """One layer, a direction for each suffix, over rows [N,input] -> [N,D*H]. `shift` is added to the gates."""

        def stacked(name: str) -> Tensor:
            return _stack([getattr(self, name + suffix) for suffix in suffixes])

        if is_onnx_export() and self.peephole != "full" and spans.steps is not None and shift is None:
            return onnx_lstm(stacked, self.bias, self.peephole == "diagonal", rows, spans, state)
        weight_ch = None if self.peephole == "none" else stacked("weight_ch")
        gates = self._input_gates(suffixes, rows)
        if shift is not None:
            gates = gates + shift.reshape(gates.shape)
        output, state = self.ops.lstm(gates, Recurrent(stacked("weight_hh"), weight_ch), spans, state, is_exact(rows))
        return output.flatten(1), state

    def _shortcut(self, input: Any, hx: State | None, lengths: Tensor | None = None) -> Any:
        """The result of `forward`, where a subclass has a quicker way to it."""
        return None

    def _input_gates(self, suffixes: list[str], rows: Tensor) -> Tensor:
        """-> [N,D,4H]. The directions are joined before the product or after it, whichever copies less."""
        weights = [getattr(self, "weight_ih" + suffix) for suffix in suffixes]
        # Summed before they are stacked, or the two biases' gradients would be one block of memory.
        biases = [getattr(self, "bias_ih" + s) + getattr(self, "bias_hh" + s) if self.bias else None for s in suffixes]
        if rows.is_cpu and not torch.compiler.is_compiling() and rows.shape[0] < rows.shape[1]:
            return _stack([self.ops.linear(rows, *own) for own in zip(weights, biases, strict=True)], 1)
        bias = _stack(biases).flatten() if self.bias else None
        return self.ops.linear(rows, _stack(weights).flatten(0, 1), bias).unflatten(1, (len(suffixes), -1))

    def _check(self, input: Tensor, axes: str, hx: State | None, state_axes: str, weight: Tensor, **sizes: int) -> None:
        h, c = hx or (None, None)
        check_shapes(
            {"input_size": self.input_size, "hidden_size": self.hidden_size, **sizes},
            weight=(weight, "gates input_size"),
            input=(input, f"{axes} input_size"),
            h_0=(h, f"{state_axes} hidden_size"),
            c_0=(c, f"{state_axes} hidden_size"),
        )
        check_floats(weight=weight, input=input, h_0=h, c_0=c)


class PeepholeLSTMCell(_Cells):
    """`torch.nn.LSTMCell`, plus `weight_ch` for the gates i, f, o: [3H,H] when "full", [3H] when "diagonal"."""

    weight_ih: Tensor
    weight_hh: Tensor
    weight_ch: Tensor
    bias_ih: Tensor
    bias_hh: Tensor

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        bias: bool = True,
        device: Any = None,
        dtype: torch.dtype | None = None,
        peephole: Peephole = "full",
    ) -> None:
        if isinstance(bias, str):
            raise TypeError(f"the third argument is bias, as in nn.LSTMCell: write peephole={bias!r}")
        super().__init__(input_size, hidden_size, bias, peephole)
        self._add_cell("", input_size, device=device, dtype=dtype)
        self.reset_parameters()

    @property
    def gate_bias(self) -> Tensor:
        return self.bias_ih + self.bias_hh

    def forward(self, input: Tensor, hx: State | None = None, _shift: Tensor | None = None) -> State:
        """`Seq2Seq` passes `_shift` [B,4H], a further bias of the gates for each row."""
        if _shift is None and (result := self._shortcut(input, hx)) is not None:
            return result
        batch_axis = "" if input.dim() == 1 else "B"
        self._check(input, batch_axis, hx, batch_axis, self.weight_ih)
        rows = input.reshape(-1, self.input_size)
        shape = (1, rows.shape[0], self.hidden_size)
        h, c = hx or (rows.new_zeros(shape),) * 2
        spans = Spans.of_padded(rows.shape[0], 1, None, rows.device)
        _, state = self._run([""], rows, spans, (h.reshape(shape), c.reshape(shape)), _shift)
        assert state is not None
        h, c = (part.view(*input.shape[:-1], self.hidden_size).to(working_dtype(input)) for part in state)
        return h, c


class PeepholeLSTM(_Cells):
    """`torch.nn.LSTM`, plus `weight_ch_l{k}[_reverse]` for the gates i, f, o, and a `lengths` argument.

    The peepholes are [3H,H] when "full" and [3H] when "diagonal". With "none" the layer loads the state_dict of an
    `nn.LSTM` and agrees with it.
    """

    weight_ih_l0: Tensor
    _defaults: ClassVar = {"num_layers": 1, "bias": True, "batch_first": False, "dropout": 0, "bidirectional": False}

    def __init__(
        self,
        input_size: int,
        hidden_size: int,
        num_layers: int = 1,
        bias: bool = True,
        batch_first: bool = False,
        dropout: float = 0.0,
        bidirectional: bool = False,
        proj_size: int = 0,
        device: Any = None,
        dtype: torch.dtype | None = None,
        peephole: Peephole = "full",
    ) -> None:
        super().__init__(input_size, hidden_size, bias, peephole)
        if proj_size:
            raise ValueError("proj_size is not supported")
        if num_layers < 1 or not 0 <= dropout <= 1:
            raise ValueError(f"num_layers must be positive and dropout in [0, 1], not {num_layers} and {dropout}")
        self.num_layers, self.batch_first, self.dropout = num_layers, batch_first, dropout
        self.bidirectional, self.proj_size = bidirectional, 0
        self._suffixes = [[f"_l{k}", f"_l{k}_reverse"][: 1 + bidirectional] for k in range(num_layers)]
        for layer, suffixes in enumerate(self._suffixes):
            for suffix in suffixes:
                self._add_cell(suffix, len(suffixes) * hidden_size if layer else input_size, device=device, dtype=dtype)
        self.reset_parameters()

    def flatten_parameters(self) -> None:
        """Programs written for cuDNN call this; these kernels need no flat buffer."""

    def forward(
        self,
        input: Tensor | PackedSequence,
        hx: State | None = None,
        lengths: Tensor | None = None,
        _units: Spans | None = None,
    ) -> tuple[Any, State]:
        """With `lengths` [B], outputs past each length are zero, and h_n and c_n are those of its last step.

        `Seq2Seq` passes `_units`, spans of its flattened batch, and gets a final state for each of them.
        """
        if _units is not None:
            assert isinstance(input, Tensor)
            return self._batch(input, _units, hx)
        if (result := self._shortcut(input, hx, lengths)) is not None:
            return result
        if isinstance(input, PackedSequence):
            if lengths is not None:
                raise ValueError("a PackedSequence carries its own lengths")
            return self._packed(input, hx)
        if input.dim() == 2:
            self._check(input, "S", hx, "layers", self.weight_ih_l0)
            output, (h, c) = self._padded(input[None], hx and (hx[0][:, None], hx[1][:, None]), lengths)
            return output[0], (h[:, 0], c[:, 0])
        if input.dim() != 3:
            raise ValueError(f"input must have 2 or 3 dimensions, not shape {list(input.shape)}")
        output, state = self._padded(input if self.batch_first else input.transpose(0, 1), hx, lengths)
        return output if self.batch_first else output.transpose(0, 1).contiguous(), state

    def over_spans(self, rows: Tensor, spans: Spans, hx: State | None = None) -> tuple[Tensor, list[Any]]:
        """Run over spans of finite rows [N,input_size] -> [N,D*H], and each layer's final state if `hx` is given."""
        finals = []
        for layer, suffixes in enumerate(self._suffixes):
            own = slice(layer * len(suffixes), (layer + 1) * len(suffixes))
            rows = F.dropout(rows, self.dropout, self.training) if layer else rows
            rows, final = self._run(suffixes, rows, spans, hx and (hx[0][own], hx[1][own]))
            finals.append(final)
        return rows, finals

    def _padded(self, input: Tensor, hx: State | None, lengths: Tensor | None) -> tuple[Tensor, State]:
        layers = self.num_layers * (1 + self.bidirectional)
        self._check(input, "B S", hx, "layers B", self.weight_ih_l0, layers=layers)
        batch, steps, _ = input.shape
        if lengths is not None:
            lengths = checked_lengths("lengths", torch.as_tensor(lengths), input)
            input = input.where(within(lengths, steps)[..., None], 0)  # NaN there would reach the weights' gradients
        return self._batch(input, Spans.of_padded(batch, steps, lengths, input.device), hx)

    def _batch(self, input: Tensor, spans: Spans, hx: State | None) -> tuple[Tensor, State]:
        batch, steps, _ = input.shape
        if hx is None:
            zeros = input.new_zeros(self.num_layers * (1 + self.bidirectional), spans.starts.shape[0], self.hidden_size)
            hx = zeros, zeros
        output, finals = self.over_spans(input.flatten(0, 1), spans, hx)
        h, c = finals[0] if len(finals) == 1 else (torch.cat(parts) for parts in zip(*finals, strict=True))
        dtype = working_dtype(input)
        return output.unflatten(0, (batch, steps)).to(dtype), (h.to(dtype), c.to(dtype))

    def _packed(self, input: PackedSequence, hx: State | None) -> tuple[PackedSequence, State]:
        padded, lengths = pad_packed_sequence(input, batch_first=True)
        output, state = self._padded(padded, hx, lengths)
        if input.sorted_indices is not None:
            output, lengths = output[input.sorted_indices], lengths.sort(descending=True).values
        return input._replace(data=pack_padded_sequence(output, lengths, batch_first=True).data), state
