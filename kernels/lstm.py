"""The peephole LSTM over whole sequences in one launch, forward and backward, for any hidden size.

A team of programs runs sixteen sequences at a time. Its members divide the hidden units, stream their weights from
the cache, and exchange states through global memory, meeting twice a step.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from opinsum.kernels.common import ceil_div, multiprocessors, sigmoid, tanh

SEQUENCES, UNITS, DEPTH = tl.constexpr(16), tl.constexpr(32), tl.constexpr(32)
# The fields of the tape.
INPUT, FORGET, CANDIDATE, OUTPUT, PREVIOUS_H, PREVIOUS_C, CELL, FIELDS = (tl.constexpr(i) for i in range(8))
# A team's exchange holds this many arrays [SEQUENCES,H].
SLOTS = tl.constexpr(6)


@triton.jit
def _meet(counter: tl.tensor, meetings: tl.tensor) -> tl.tensor:
    """Waits for the rest of the team, whose writes are then visible. -> the number of meetings so far."""
    tl.debug_barrier()
    if tl.num_programs(0) > 1:
        arrived = tl.atomic_add(counter, 1) + 1
        while arrived < (meetings + 1) * tl.num_programs(0):
            arrived = tl.atomic_add(counter, 0, sem="acquire")
        tl.debug_barrier()
    return meetings + 1


@triton.jit
def _join_team(exchange: tl.tensor, counters: tl.tensor, H: tl.constexpr) -> tuple[tl.tensor, tl.tensor]:
    """-> this team's exchange, at each sequence's row, and its counter."""
    team = tl.program_id(1) * tl.num_programs(2) + tl.program_id(2)
    return exchange + (team.to(tl.int64) * SLOTS * SEQUENCES + tl.arange(0, SEQUENCES)[:, None]) * H, counters + team


@triton.jit
def _read(exchange: tl.tensor, slot: tl.tensor, unit: tl.tensor, H: tl.constexpr) -> tl.tensor:
    return tl.load(exchange + slot * SEQUENCES * H + unit, unit < H, 0.0, cache_modifier=".cg")


@triton.jit
def _write(exchange: tl.tensor, slot: tl.tensor, unit: tl.tensor, value: tl.tensor, H: tl.constexpr) -> None:
    tl.store(exchange + slot * SEQUENCES * H + unit, value, unit < H)


@triton.jit
def _term(
    vector: tl.tensor, weight: tl.tensor, gate: tl.constexpr, at: tl.tuple, H: tl.constexpr, PRECISION: tl.constexpr
) -> tl.tensor:
    """vector times a block of one gate's matrix; `at` is the block's rows and columns in that matrix."""
    if weight is None:
        return tl.zeros((SEQUENCES, UNITS), tl.float32)
    else:
        gates = weight + gate * H * H
        return tl.dot(
            vector, tl.load(gates + at[0] * H + at[1], (at[0] < H) & (at[1] < H), 0.0), input_precision=PRECISION
        )


@triton.jit
def _spans(starts: tl.tensor, lengths: tl.tensor, first: tl.tensor, N: int, R: int, H: tl.constexpr) -> tl.tuple:
    """-> each sequence's length, its first slot [row,direction], the step between slots, and its place in a state."""
    direction, directions = tl.program_id(2), tl.num_programs(2)
    sequence = first + tl.arange(0, SEQUENCES)[:, None]
    start = tl.minimum(tl.maximum(tl.load(starts + sequence, sequence < R, 0), 0), N)
    length = tl.minimum(tl.maximum(tl.load(lengths + sequence, sequence < R, 0), 0), N - start)
    slot = (start + direction * (length - 1)) * directions + direction
    return (
        length.to(tl.int32),
        slot,
        (1 - 2 * direction) * directions,
        (direction.to(tl.int64) * R + sequence) * H,
        sequence < R,
    )


@triton.jit(do_not_specialize=["N", "R"])
def _forward(
    gates: tl.tensor,
    weight_hh: tl.tensor,
    weight_ch: tl.tensor,
    initial: tl.tuple,
    starts: tl.tensor,
    lengths: tl.tensor,
    output: tl.tensor,
    final: tl.tuple,
    tape: tl.tensor,
    exchange: tl.tensor,
    counters: tl.tensor,
    N: int,
    R: int,
    H: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    """The exchange holds h and c for even steps, then for odd ones, then the output gate before its peephole."""
    exchange, counter = _join_team(exchange, counters, H)
    own, stride, meetings = tl.program_id(0) * UNITS, tl.num_programs(0) * UNITS, 0
    weight_hh += tl.program_id(2) * 4 * H * H
    if weight_ch is not None:
        weight_ch += tl.program_id(2) * 3 * H * H
    for first in range(tl.program_id(1) * SEQUENCES, R, tl.num_programs(1) * SEQUENCES):
        length, slot, slot_step, state_at, exists = _spans(starts, lengths, first, N, R, H)
        steps = tl.max(length)
        if (steps > 0) | (initial is not None):
            for chunk in range(own, H, stride):
                unit = chunk + tl.arange(0, UNITS)[None, :]
                for part in tl.static_range(2):
                    value = tl.zeros((SEQUENCES, UNITS), tl.float32)
                    if initial is not None:
                        value = tl.load(initial[part] + state_at + unit, exists & (unit < H), 0.0)
                    _write(exchange, part, unit, value, H)
            meetings = _meet(counter, meetings)

            for step in range(steps):
                old, new = step % 2 * 2, 2 - step % 2 * 2
                for chunk in range(own, H, stride):
                    unit = chunk + tl.arange(0, UNITS)[None, :]
                    live, inputs = (step < length) & (unit < H), gates + slot * 4 * H + unit
                    i, f = tl.load(inputs, live, 0.0), tl.load(inputs + H, live, 0.0)
                    g, o = tl.load(inputs + 2 * H, live, 0.0), tl.load(inputs + 3 * H, live, 0.0)
                    for depth in range(0, H, DEPTH):
                        k = depth + tl.arange(0, DEPTH)
                        all_h, all_c = _read(exchange, old, k[None, :], H), _read(exchange, old + 1, k[None, :], H)
                        at = (unit, k[:, None])
                        i += _term(all_h, weight_hh, 0, at, H, PRECISION) + _term(all_c, weight_ch, 0, at, H, PRECISION)
                        f += _term(all_h, weight_hh, 1, at, H, PRECISION) + _term(all_c, weight_ch, 1, at, H, PRECISION)
                        g += _term(all_h, weight_hh, 2, at, H, PRECISION)
                        o += _term(all_h, weight_hh, 3, at, H, PRECISION)
                    i, f, g, previous_c = sigmoid(i), sigmoid(f), tanh(g), _read(exchange, old + 1, unit, H)
                    _write(exchange, new + 1, unit, tl.where(live, f * previous_c + i * g, previous_c), H)
                    _write(exchange, 4, unit, o, H)
                    if tape is not None:
                        kept = tape + slot * FIELDS * H + unit
                        tl.store(kept + INPUT * H, i, live)
                        tl.store(kept + FORGET * H, f, live)
                        tl.store(kept + CANDIDATE * H, g, live)
                        tl.store(kept + PREVIOUS_C * H, previous_c, live)
                meetings = _meet(counter, meetings)

                for chunk in range(own, H, stride):
                    unit = chunk + tl.arange(0, UNITS)[None, :]
                    live, o = (step < length) & (unit < H), _read(exchange, 4, unit, H)
                    for depth in range(0, H, DEPTH):
                        k = depth + tl.arange(0, DEPTH)
                        o += _term(
                            _read(exchange, new + 1, k[None, :], H), weight_ch, 2, (unit, k[:, None]), H, PRECISION
                        )
                    o, c, previous_h = sigmoid(o), _read(exchange, new + 1, unit, H), _read(exchange, old, unit, H)
                    h = tl.where(live, o * tanh(c), previous_h)
                    _write(exchange, new, unit, h, H)
                    tl.store(output + slot * H + unit, h, live)
                    if tape is not None:
                        kept = tape + slot * FIELDS * H + unit
                        tl.store(kept + OUTPUT * H, o, live)
                        tl.store(kept + PREVIOUS_H * H, previous_h, live)
                        tl.store(kept + CELL * H, c, live)
                meetings = _meet(counter, meetings)
                slot += slot_step

            if initial is not None:
                for chunk in range(own, H, stride):
                    unit = chunk + tl.arange(0, UNITS)[None, :]
                    for part in tl.static_range(2):
                        tl.store(
                            final[part] + state_at + unit,
                            _read(exchange, steps % 2 * 2 + part, unit, H),
                            exists & (unit < H),
                        )
                tl.debug_barrier()


@triton.jit(do_not_specialize=["N", "R"])
def _backward(
    d_output: tl.tensor,
    d_final: tl.tuple,
    tape: tl.tensor,
    weight_hh: tl.tensor,
    weight_ch: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    d_gates: tl.tensor,
    d_initial: tl.tuple,
    exchange: tl.tensor,
    counters: tl.tensor,
    N: int,
    R: int,
    H: tl.constexpr,
    PRECISION: tl.constexpr,
) -> None:
    """The gates' gradients are exchanged through `d_gates` itself; the exchange only carries d_h and d_c."""
    exchange, counter = _join_team(exchange, counters, H)
    own, stride, meetings = tl.program_id(0) * UNITS, tl.num_programs(0) * UNITS, 0
    weight_hh += tl.program_id(2) * 4 * H * H
    if weight_ch is not None:
        weight_ch += tl.program_id(2) * 3 * H * H
    for first in range(tl.program_id(1) * SEQUENCES, R, tl.num_programs(1) * SEQUENCES):
        length, first_slot, slot_step, state_at, exists = _spans(starts, lengths, first, N, R, H)
        for chunk in range(own, H, stride):
            unit = chunk + tl.arange(0, UNITS)[None, :]
            for part in tl.static_range(2):
                value = tl.zeros((SEQUENCES, UNITS), tl.float32)
                if d_final is not None:
                    value = tl.load(d_final[part] + state_at + unit, exists & (unit < H), 0.0)
                _write(exchange, part, unit, value, H)
        tl.debug_barrier()

        steps = tl.max(length)
        for done in range(steps):
            running, slot = steps - 1 - done < length, first_slot + (steps - 1 - done).to(tl.int64) * slot_step
            kept, d_row = tape + slot * FIELDS * H, d_gates + slot * 4 * H
            for chunk in range(own, H, stride):
                unit = chunk + tl.arange(0, UNITS)[None, :]
                live = running & (unit < H)
                o, tanh_c = (
                    tl.load(kept + OUTPUT * H + unit, live, 0.0),
                    tanh(tl.load(kept + CELL * H + unit, live, 0.0)),
                )
                d_h = _read(exchange, 0, unit, H) + tl.load(d_output + slot * H + unit, live, 0.0)
                tl.store(d_row + OUTPUT * H + unit, d_h * tanh_c * o * (1 - o), live)
                _write(
                    exchange,
                    2,
                    unit,
                    _read(exchange, 1, unit, H) + tl.where(live, d_h * o * (1 - tanh_c * tanh_c), 0.0),
                    H,
                )
            meetings = _meet(counter, meetings)

            for chunk in range(own, H, stride):
                unit = chunk + tl.arange(0, UNITS)[None, :]
                live, d_c = running & (unit < H), _read(exchange, 2, unit, H)
                for depth in range(0, H, DEPTH):
                    k = depth + tl.arange(0, DEPTH)
                    d_c += _term(
                        _gate_gradient(d_row, OUTPUT, k, running, H), weight_ch, 2, (k[:, None], unit), H, PRECISION
                    )
                i, f = tl.load(kept + INPUT * H + unit, live, 0.0), tl.load(kept + FORGET * H + unit, live, 1.0)
                g, previous_c = (
                    tl.load(kept + CANDIDATE * H + unit, live, 0.0),
                    tl.load(kept + PREVIOUS_C * H + unit, live, 0.0),
                )
                tl.store(d_row + INPUT * H + unit, d_c * g * i * (1 - i), live)
                tl.store(d_row + FORGET * H + unit, d_c * previous_c * f * (1 - f), live)
                tl.store(d_row + CANDIDATE * H + unit, d_c * i * (1 - g * g), live)
                _write(exchange, 3, unit, d_c * f, H)
            meetings = _meet(counter, meetings)

            for chunk in range(own, H, stride):
                unit = chunk + tl.arange(0, UNITS)[None, :]
                d_h, d_c = tl.where(running, 0.0, _read(exchange, 0, unit, H)), _read(exchange, 3, unit, H)
                for depth in range(0, H, DEPTH):
                    k = depth + tl.arange(0, DEPTH)
                    for gate in tl.static_range(4):
                        d_gate = _gate_gradient(d_row, gate, k, running, H)
                        d_h += _term(d_gate, weight_hh, gate, (k[:, None], unit), H, PRECISION)
                        if gate <= FORGET:
                            d_c += _term(d_gate, weight_ch, gate, (k[:, None], unit), H, PRECISION)
                tl.debug_barrier()
                _write(exchange, 0, unit, d_h, H)
                _write(exchange, 1, unit, d_c, H)
            tl.debug_barrier()

        if d_final is not None:
            for chunk in range(own, H, stride):
                unit = chunk + tl.arange(0, UNITS)[None, :]
                for part in tl.static_range(2):
                    tl.store(d_initial[part] + state_at + unit, _read(exchange, part, unit, H), exists & (unit < H))
            tl.debug_barrier()


@triton.jit
def _gate_gradient(
    d_row: tl.tensor, gate: tl.constexpr, k: tl.tensor, running: tl.tensor, H: tl.constexpr
) -> tl.tensor:
    return tl.load(d_row + gate * H + k[None, :], running & (k[None, :] < H), 0.0, cache_modifier=".cg")


def _launch(
    kernel: triton.JITFunction, arguments: tuple, rows: Tensor, sequences: int, hidden: int, exact: bool
) -> None:
    """Teams wait on each other's members, so all programs must be resident: at most one a multiprocessor."""
    directions, groups = rows.shape[1], ceil_div(sequences, SEQUENCES.value)
    available = max(1, multiprocessors(rows.device) // directions)
    members = min(ceil_div(hidden, UNITS.value), available)
    teams = min(groups, available // members)
    exchange = rows.new_empty(teams * directions, SLOTS.value, SEQUENCES.value, hidden)
    counters = rows.new_zeros(teams * directions, dtype=torch.int32)
    kernel[(members, teams, directions)](
        *arguments, exchange, counters, len(rows), sequences, hidden, "tf32x3" if exact else "tf32",
        num_stages=1, launch_cooperative_grid=members > 1,
    )  # fmt: skip


def forward(
    gates: Tensor,
    weight_hh: Tensor,
    weight_ch: Tensor | None,
    h0: Tensor | None,
    c0: Tensor | None,
    starts: Tensor,
    lengths: Tensor,
    exact: bool,
    output: Tensor,
    h: Tensor,
    c: Tensor,
    tape: Tensor | None,
) -> None:
    initial, final = (None, None) if h0 is None else ((h0, c0), (h, c))
    arguments = (gates, weight_hh, weight_ch, initial, starts, lengths, output, final, tape)
    _launch(_forward, arguments, output, len(starts), output.shape[2], exact)


def backward(
    d_output: Tensor,
    d_h: Tensor | None,
    d_c: Tensor | None,
    tape: Tensor,
    weight_hh: Tensor,
    weight_ch: Tensor | None,
    starts: Tensor,
    lengths: Tensor,
    exact: bool,
    d_gates: Tensor,
    d_h0: Tensor,
    d_c0: Tensor,
) -> None:
    d_final, d_initial = (None, None) if d_h is None else ((d_h, d_c), (d_h0, d_c0))
    arguments = (d_output, d_final, tape, weight_hh, weight_ch, starts, lengths, d_gates, d_initial)
    _launch(_backward, arguments, d_output, len(starts), d_output.shape[2], exact)
