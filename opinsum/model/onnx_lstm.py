"""One layer as ONNX's own LSTM node, for `torch.onnx.export`."""

from collections.abc import Callable

import torch
from torch import Tensor

from opinsum.ops.lstm import Spans, State

# ONNX orders the gates i, o, f, g, and torch i, f, g, o. Peepholes have no g.
GATE_ORDER, PEEPHOLE_ORDER = (0, 3, 1, 2), (0, 2, 1)


def onnx_lstm(
    stacked: Callable[[str], Tensor], has_bias: bool, has_peepholes: bool, rows: Tensor, spans: Spans, hx: State | None
) -> tuple[Tensor, State]:
    """rows [B*S,input] of a padded batch -> [B*S,D*H]. `stacked` gives a parameter by name, as [D,...]."""

    def reordered(name: str, order: tuple[int, ...] = GATE_ORDER) -> Tensor:
        weight = stacked(name)
        size = weight.shape[1] // len(order)
        return torch.cat([weight[:, gate * size : (gate + 1) * size] for gate in order], 1)

    weight_ih, weight_hh = reordered("weight_ih"), reordered("weight_hh")
    bias = torch.cat([reordered("bias_ih"), reordered("bias_hh")], 1) if has_bias else None
    peepholes = reordered("weight_ch", PEEPHOLE_ORDER) if has_peepholes else None
    directions, _, hidden = weight_hh.shape
    batch, steps = spans.starts.shape[0], spans.steps
    assert steps is not None
    by_step = rows.reshape(batch, steps, rows.shape[1]).transpose(0, 1)
    lengths = None if spans.dense else spans.lengths.int()
    output, h, c = torch.onnx.ops.symbolic_multi_out(
        "LSTM",
        [by_step, weight_ih, weight_hh, bias, lengths, *(hx or (None, None)), peepholes],
        {"hidden_size": hidden, "direction": "forward" if directions == 1 else "bidirectional"},
        dtypes=[rows.dtype] * 3,
        shapes=[(steps, directions, batch, hidden), (directions, batch, hidden), (directions, batch, hidden)],
    )
    if hx is not None and lengths is not None:  # ONNX Runtime gives an empty sequence zeros, not its first state
        ran = (lengths > 0)[:, None]
        h, c = h.where(ran, hx[0]), c.where(ran, hx[1])
    return output.permute(2, 0, 1, 3).reshape(batch * steps, directions * hidden), (h, c)
