"""The LSTM with full-matrix peepholes (Wang and Ling, Eq. 5), over whole sequences in one launch.

Sequences are spans of the rows of one flat array, so ragged batches and the units of a source need no re-padding.
Sizes: N rows, D directions, R sequences, H hidden units. Gates are in the order i, f, g, o; peepholes i, f, o.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from opinsum.ops.dispatch import kernel_op, register_gradient
from opinsum.ops.linear import multiply
from opinsum.ops.loops import Loop
from opinsum.ops.modes import (
    backward_needs_reference,
    extremes,
    is_exporting,
    is_symbolic,
    on_cpu_kernels,
    reference_gradients,
    runs_kernels,
)

State = tuple[Tensor, Tensor]

# What the forward pass keeps of each row, H floats apiece: i, f, g, o, the previous h, the previous c, and c.
TAPE_FIELDS = 7


class Spans(NamedTuple):
    """Sequence r is rows `starts[r]` to `starts[r] + lengths[r]`. Spans do not overlap; `dense` ones leave no gaps.

    `steps` is the width of the padded batch that they come from, if they do.
    """

    starts: Tensor
    lengths: Tensor
    dense: bool = False
    steps: int | None = None

    @classmethod
    def of_padded(cls, batch: int, steps: int, lengths: Tensor | None, device: torch.device) -> "Spans":
        starts = torch.arange(batch, device=device) * steps
        return cls(starts, torch.full_like(starts, steps) if lengths is None else lengths, lengths is None, steps)


class Recurrent(NamedTuple):
    """weight_hh [D,4H,H] and weight_ch [D,3H,H], which is [D,3H] if diagonal and None without peepholes."""

    weight_hh: Tensor
    weight_ch: Tensor | None

    def full(self) -> "Recurrent":
        """With diagonal peepholes as matrices."""
        if self.weight_ch is None or self.weight_ch.dim() == self.weight_hh.dim():
            return self
        return Recurrent(self.weight_hh, self.weight_ch.unflatten(1, (3, -1)).diag_embed().flatten(1, 2))

    def transposed(self) -> tuple[Tensor, ...]:
        """The operands of `reference_cell`."""
        peepholes = () if self.weight_ch is None else self.weight_ch.mT.split(2 * self.weight_hh.shape[-1], -1)
        return self.weight_hh.mT, *peepholes


def reference_cell(gates: Tensor, h: Tensor, c: Tensor, from_h: Tensor, *from_c: Tensor) -> State:
    """One step from the inputs' share of the gates [D,R,4H]. The output gate reads the new cell."""
    i, f, g, o = torch.baddbmm(gates, h, from_h).chunk(4, -1)
    if from_c:
        peep_i, peep_f = torch.bmm(c, from_c[0]).chunk(2, -1)
        i, f = i + peep_i, f + peep_f
    c = f.sigmoid() * c + i.sigmoid() * g.tanh()
    if from_c:
        o = torch.baddbmm(o, c, from_c[1])
    return o.sigmoid() * c.tanh(), c


def reference(
    gates: Tensor, weights: Recurrent, spans: Spans, state: State | None, exact: bool = True
) -> tuple[Tensor, State | None]:
    inputs = gates, *weights.full(), *(state or (None, None)), spans.starts, spans.lengths
    if _loop.stays_whole(gates, spans.steps):
        output, *final = _loop.as_op(*inputs)
    else:
        output, *final = _loop.run(*inputs, spans.steps if is_symbolic(gates) else None)
    return output, None if state is None else (final[0], final[1])


def _unrolled(
    gates: Tensor,
    weight_hh: Tensor,
    weight_ch: Tensor | None,
    h0: Tensor | None,
    c0: Tensor | None,
    starts: Tensor,
    lengths: Tensor,
    longest: int | None = None,
) -> tuple[Tensor, ...]:
    """-> output and, given h0 and c0, the final h and c."""
    rows, directions, hidden = gates.shape[0], *weight_hh.shape[::2]
    state = None if h0 is None or c0 is None else (h0, c0)
    if longest is None and is_symbolic(gates):
        longest = rows
    elif longest is None:
        longest = extremes(lengths)[1] if len(lengths) else 0
        if state is None:
            kept = lengths.argsort(descending=True)[: extremes((lengths > 0).sum())[1]]
            starts, lengths = starts[kept], lengths[kept]
    steps = torch.arange(longest, device=gates.device)[:, None]
    # Both directions start at step 0, so the loop needs no mask: what follows a sequence's end is dropped.
    row = torch.stack([starts + steps, starts + lengths - 1 - steps][:directions], 1)
    slot = row * directions + torch.arange(directions, device=gates.device)[:, None]
    live = (steps < lengths)[:, None].expand_as(slot)
    inputs = gates.flatten(0, 1).index_select(0, slot.where(live, slot[:1].clamp(0, rows * directions - 1)).flatten())

    operands = Recurrent(weight_hh, weight_ch).full().transposed()
    states = [state or (gates.new_zeros(directions, starts.shape[0], hidden),) * 2]
    for step_gates in inputs.view(*slot.shape, 4 * hidden).unbind():
        states.append(reference_cell(step_gates, *states[-1], *operands))
    hs = torch.stack([h for h, _ in states])
    output = hs.new_zeros(rows * directions + 1, hidden)
    output = output.index_put((slot.where(live, rows * directions).flatten(),), hs[1:].flatten(0, 2))
    output = output[:-1].view(rows, directions, hidden)
    if state is None:
        return (output,)
    last = lengths[:, None].expand(1, directions, -1, hidden)
    return output, hs.gather(0, last)[0], torch.stack([c for _, c in states]).gather(0, last)[0]


def _shapes(gates: Tensor, weight_hh: Tensor, _: Tensor | None, h0: Tensor | None, *__: Any) -> list[Any]:
    return [(*gates.shape[:2], weight_hh.shape[2]), *(() if h0 is None else (h0.shape, h0.shape))]


_loop = Loop("lstm", _unrolled, _shapes)


def lstm(
    gates: Tensor, weights: Recurrent, spans: Spans, state: State | None, exact: bool = True
) -> tuple[Tensor, State | None]:
    """gates [N,D,4H], the inputs' share -> h [N,D,H], zero outside the spans. Direction 1 runs backwards.

    With a state, two tensors [D,R,H], the final one is returned too. Without, sequences start from zeros.
    """
    if not runs_kernels(gates, "lstm", weights.weight_hh.shape[-1]):
        return reference(gates, weights, spans, state)
    # Only the CPU's kernels take diagonals, and an exported graph may later move to another device.
    if is_exporting() or not on_cpu_kernels(gates):
        weights = weights.full()
    weight_hh, weight_ch, h0, c0 = (None if x is None else x.float() for x in (*weights, *(state or (None, None))))
    floats = gates.float(), weight_hh, weight_ch, h0, c0
    output, h, c, _ = _forward(*floats, spans.starts, spans.lengths, spans.dense, exact, needs_tape(*floats))
    return output, None if state is None else (h, c)


def needs_tape(*inputs: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(x is not None and x.requires_grad for x in inputs)


def lstm_forward(
    gates: Tensor,
    weight_hh: Tensor,
    weight_ch: Tensor | None,
    h0: Tensor | None,
    c0: Tensor | None,
    starts: Tensor,
    lengths: Tensor,
    dense: bool,
    exact: bool,
    keep_tape: bool,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """-> output [N,D,H]; final h and c, empty without h0; tape [N,D,7H], empty unless kept.

    Unless the spans are `dense`, the backend zeroes the rows outside them, here and in d_gates.
    """
    rows, directions, hidden = gates.shape[0], gates.shape[1], weight_hh.shape[2]
    final = (directions, 0 if h0 is None else h0.shape[1], hidden)
    tape = gates.new_empty(rows if keep_tape else 0, directions, TAPE_FIELDS * hidden)
    return gates.new_empty(rows, directions, hidden), gates.new_empty(final), gates.new_empty(final), tape


def lstm_backward(
    d_output: Tensor,
    d_h: Tensor | None,
    d_c: Tensor | None,
    tape: Tensor,
    weight_hh: Tensor,
    weight_ch: Tensor | None,
    starts: Tensor,
    lengths: Tensor,
    dense: bool,
    exact: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    """-> d_gates [N,D,4H]; d_h0 and d_c0, empty without d_h."""
    rows, directions, hidden = d_output.shape
    initial = (directions, 0 if d_h is None else d_h.shape[1], hidden)
    return tape.new_empty(rows, directions, 4 * hidden), tape.new_empty(initial), tape.new_empty(initial)


_forward, _backward = kernel_op(lstm_forward), kernel_op(lstm_backward)


def recurrent_gradients(d_gates: Tensor, tape: Tensor, peepholes: bool, exact: bool) -> Recurrent:
    """The weights' gradients are large products over all rows, outside the recurrence."""
    hidden = d_gates.shape[-1] // 4
    by_gate = d_gates.permute(1, 2, 0)
    previous_h, previous_c, c = tape.transpose(0, 1)[..., 4 * hidden :].chunk(3, -1)
    d_hh = multiply(by_gate, previous_h, exact)
    if not peepholes:
        return Recurrent(d_hh, None)
    d_if, d_o = multiply(by_gate[:, : 2 * hidden], previous_c, exact), multiply(by_gate[:, 3 * hidden :], c, exact)
    return Recurrent(d_hh, torch.cat([d_if, d_o], 1))


def _diagonal_gradient(d_gates: Tensor, tape: Tensor) -> Tensor:
    (d_i, d_f, _, d_o), (*_, previous_c, c) = d_gates.chunk(4, -1), tape.chunk(TAPE_FIELDS, -1)
    return torch.cat([(d_i * previous_c).sum(0), (d_f * previous_c).sum(0), (d_o * c).sum(0)], -1)


def _remember(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    *tensors, ctx.dense, ctx.exact, _ = inputs
    ctx.has_state = tensors[3] is not None
    ctx.mark_non_differentiable(output[3])
    ctx.set_materialize_grads(False)
    ctx.save_for_backward(output[3], *tensors)


def _gradients(ctx: Any, d_output: Tensor | None, d_h: Tensor | None, d_c: Tensor | None, _: Any) -> tuple[Any, ...]:
    tape, *inputs = ctx.saved_tensors
    if backward_needs_reference() or tape.shape[0] != inputs[0].shape[0]:  # a graph traced under no_grad keeps no tape
        return *reference_gradients(_unrolled, inputs, (d_output, d_h, d_c)), None, None, None
    _, weight_hh, weight_ch, _, _, starts, lengths = inputs
    # Only the reference reads the gates: free them before their gradient, which is as large, is allocated.
    del inputs
    ctx.maybe_clear_saved_tensors()
    directions, hidden = weight_hh.shape[::2]
    if d_output is None:
        d_output = tape.new_zeros(tape.shape[0], directions, hidden)
    d_final: list[Tensor | None] = [None, None]
    if ctx.has_state:
        d_final = [tape.new_zeros(directions, starts.shape[0], hidden) if d is None else d for d in (d_h, d_c)]
    d_gates, *d_state = _backward(d_output, *d_final, tape, weight_hh, weight_ch, starts, lengths, ctx.dense, ctx.exact)
    diagonal = weight_ch is not None and weight_ch.dim() == 2
    d_weights = recurrent_gradients(d_gates, tape, weight_ch is not None and not diagonal, ctx.exact)
    if diagonal:
        d_weights = d_weights._replace(weight_ch=_diagonal_gradient(d_gates, tape))
    return d_gates, *d_weights, *(d_state if ctx.has_state else d_final), None, None, None, None, None


register_gradient(_forward, _gradients, _remember)
