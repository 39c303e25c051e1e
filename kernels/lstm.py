"""The peephole LSTM over whole sequences in one launch, forward and backward, for any hidden size.

A team of programs (`team.py`) runs up to sixteen sequences at a time, and each member keeps its own units' states in
registers. The output gate reads the new cell, so a step takes two rounds of messages, or one without peepholes.
"""

import triton
import triton.language as tl
from torch import Tensor

from opinsum.kernels.common import sigmoid, tanh
from opinsum.kernels.team import SEQUENCES, Teams, exchange, join, matrices, no_sum, own_units, total

# The fields of the tape.
INPUT, FORGET, CANDIDATE, OUTPUT, PREVIOUS_H, PREVIOUS_C, CELL, FIELDS = (tl.constexpr(i) for i in range(8))

# Nothing here gains from a known size or alignment, so one binary serves them all.
_SHARED = ["weight_hh", "weight_ch", "starts", "lengths", "tape", "has_state", "N", "R", "H", "share"]


@triton.jit
def _spans(starts: tl.tensor, lengths: tl.tensor, first: tl.tensor, count: tl.tensor, N: int) -> tl.tuple:
    """-> the lengths of `count` sequences, their first slots [row,direction], and the step between slots."""
    direction, directions = tl.program_id(2), tl.num_programs(2)
    index = tl.arange(0, SEQUENCES)[:, None]
    start = tl.minimum(tl.maximum(tl.load(starts + first + index, index < count, 0), 0), N)
    length = tl.minimum(tl.maximum(tl.load(lengths + first + index, index < count, 0), 0), N - start)
    slot = (start + direction * (length - 1)) * directions + direction
    return length.to(tl.int32), slot, (1 - 2 * direction) * directions


@triton.jit
def _own_states(first: tl.tensor, count: tl.tensor, unit: tl.tensor, R: int, H: int) -> tuple[tl.tensor, tl.tensor]:
    """-> these sequences' rows in a state [D,R,H], and which of this member's cells there exist."""
    index = tl.arange(0, SEQUENCES)[:, None]
    return tl.program_id(2).to(tl.int64) * R + first + index, (index < count) & (unit < H)


@triton.jit
def _load_gates(at: tl.tensor, live: tl.tensor, H: int) -> tl.tuple:
    i, f = tl.load(at, live, 0.0), tl.load(at + H, live, 0.0)
    return i, f, tl.load(at + 2 * H, live, 0.0), tl.load(at + 3 * H, live, 0.0)


@triton.jit
def _store_fields(at: tl.tensor, fields: tl.tuple, live: tl.tensor, H: int) -> None:
    for field in tl.static_range(len(fields)):
        tl.store(at + field * H, fields[field], live)


@triton.jit(
    do_not_specialize=[
        *_SHARED,
        "gates",
        "more_gates",
        "h0",
        "c0",
        "output",
        "last_h",
        "last_c",
        "has_more",
        "has_tape",
    ]
)
def _forward(
    gates: tl.tensor,
    more_gates: tl.tensor,
    weight_hh: tl.tensor,
    weight_ch: tl.tensor,
    h0: tl.tensor,
    c0: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    output: tl.tensor,
    last_h: tl.tensor,
    last_c: tl.tensor,
    tape: tl.tensor,
    has_more: int,
    has_state: int,
    has_tape: int,
    N: int,
    R: int,
    H: int,
    EXACT: tl.constexpr,
    messages: tl.tensor,
    rounds: tl.tensor,
    share: int,
    UNITS: tl.constexpr,
    DEPTH: tl.constexpr,
    RESIDENT: tl.constexpr,
) -> None:
    messages, rounds = join(messages, rounds, UNITS, DEPTH)
    round, unit, zero = tl.load(rounds), own_units(UNITS), no_sum(UNITS)
    from_h = matrices(weight_hh, H, 4, False, UNITS, DEPTH, RESIDENT)
    if weight_ch is not None:
        from_c = matrices(weight_ch, H, 3, False, UNITS, DEPTH, RESIDENT)
    for first in range(tl.program_id(1) * share, R, tl.num_programs(1) * share):
        count = tl.minimum(share, R - first)
        team = (messages, count)
        length, slot, slot_step = _spans(starts, lengths, first, count, N)
        state, exists = _own_states(first, count * has_state, unit, R, H)
        h = tl.load(h0 + (state * H + unit), exists, 0.0)
        c = tl.load(c0 + (state * H + unit), exists, 0.0)
        steps, peep_i, peep_f = tl.max(length), zero, zero
        if weight_ch is not None:  # noqa: SIM102 (the outer test is for the compiler)
            if (has_state != 0) & (steps > 0):
                peep_i, peep_f = exchange(team, round, (c,), (from_c,), (zero, zero), DEPTH, RESIDENT, EXACT)
                round += 1

        for step in range(steps):
            live = (step < length) & (unit < H)
            i, f, g, o = _load_gates(gates + (slot * 4 * H + unit), live, H)
            sums = exchange(team, round, (h,), (from_h,), (peep_i, peep_f, zero, zero), DEPTH, RESIDENT, EXACT)
            round += 1
            if has_more != 0:
                more = _load_gates(more_gates + (slot * 4 * H + unit), live, H)
                i, f, g, o = i + more[INPUT], f + more[FORGET], g + more[CANDIDATE], o + more[OUTPUT]
            i, f = sigmoid(i + total(sums[INPUT])), sigmoid(f + total(sums[FORGET]))
            g, to_o = tanh(g + total(sums[CANDIDATE])), sums[OUTPUT]
            previous_h, previous_c = h, c
            c = tl.where(live, f * c + i * g, c)
            if weight_ch is not None:
                peep_i, peep_f, to_o = exchange(
                    team, round, (c,), (from_c,), (zero, zero, to_o), DEPTH, RESIDENT, EXACT
                )
                round += 1
            o = sigmoid(o + total(to_o))
            h = tl.where(live, o * tanh(c), h)
            tl.store(output + (slot * H + unit), h, live)
            if has_tape != 0:
                _store_fields(tape + (slot * FIELDS * H + unit), (i, f, g, o, previous_h, previous_c, c), live, H)
            slot += slot_step

        tl.store(last_h + (state * H + unit), h, exists)
        tl.store(last_c + (state * H + unit), c, exists)
    tl.store(rounds, round % 4)


@triton.jit
def _step_end(
    d_output: tl.tensor, tape: tl.tensor, slot: tl.tensor, unit: tl.tensor, live: tl.tensor, H: int
) -> tl.tuple:
    """What the way back through a step needs first, and so loads a step ahead: d_output, o and c."""
    d_emitted, kept = tl.load(d_output + (slot * H + unit), live, 0.0), tape + (slot * FIELDS * H + unit)
    return d_emitted, tl.load(kept + OUTPUT * H, live, 0.0), tl.load(kept + CELL * H, live, 0.0)


@triton.jit(do_not_specialize=[*_SHARED, "d_output", "d_last_h", "d_last_c", "d_gates", "d_h0", "d_c0"])
def _backward(
    d_output: tl.tensor,
    d_last_h: tl.tensor,
    d_last_c: tl.tensor,
    tape: tl.tensor,
    weight_hh: tl.tensor,
    weight_ch: tl.tensor,
    starts: tl.tensor,
    lengths: tl.tensor,
    d_gates: tl.tensor,
    d_h0: tl.tensor,
    d_c0: tl.tensor,
    has_state: int,
    N: int,
    R: int,
    H: int,
    EXACT: tl.constexpr,
    messages: tl.tensor,
    rounds: tl.tensor,
    share: int,
    UNITS: tl.constexpr,
    DEPTH: tl.constexpr,
    RESIDENT: tl.constexpr,
) -> None:
    messages, rounds = join(messages, rounds, UNITS, DEPTH)
    round, unit, zero = tl.load(rounds), own_units(UNITS), no_sum(UNITS)
    to_h = matrices(weight_hh, H, 4, True, UNITS, DEPTH, RESIDENT)
    if weight_ch is not None:
        to_c = matrices(weight_ch, H, 3, True, UNITS, DEPTH, RESIDENT)
    for first in range(tl.program_id(1) * share, R, tl.num_programs(1) * share):
        count = tl.minimum(share, R - first)
        team = (messages, count)
        length, slot, slot_step = _spans(starts, lengths, first, count, N)
        state, exists = _own_states(first, count * has_state, unit, R, H)
        d_h = tl.load(d_last_h + (state * H + unit), exists, 0.0)
        d_c = tl.load(d_last_c + (state * H + unit), exists, 0.0)
        steps, through_c = tl.max(length), zero
        slot += (steps - 1).to(tl.int64) * slot_step
        ahead = _step_end(d_output, tape, slot, unit, (length > 0) & (length == steps) & (unit < H), H)

        for step in range(steps - 1, -1, -1):
            live, kept = (step < length) & (unit < H), tape + (slot * FIELDS * H + unit)
            d_emitted, o, c = ahead
            i, f = tl.load(kept + INPUT * H, live, 0.0), tl.load(kept + FORGET * H, live, 1.0)
            g, previous_c = tl.load(kept + CANDIDATE * H, live, 0.0), tl.load(kept + PREVIOUS_C * H, live, 0.0)
            lives_earlier = (tl.where(step > 0, length, -1) >= step) & (unit < H)
            ahead = _step_end(d_output, tape, slot - slot_step, unit, lives_earlier, H)
            d_own, tanh_c = tl.where(live, d_h + d_emitted, 0.0), tanh(c)
            d_o = d_own * tanh_c * o * (1 - o)
            d_c += d_own * o * (1 - tanh_c * tanh_c)
            if weight_ch is not None:
                through_h, through_c = exchange(
                    team, round, (d_o,), ((to_h[OUTPUT], to_c[2]),), (zero, through_c), DEPTH, RESIDENT, EXACT
                )
                round += 1
                d_c += total(through_c)
            d_cell = tl.where(live, d_c, 0.0)
            d_step = (d_cell * g * i * (1 - i), d_cell * previous_c * f * (1 - f), d_cell * i * (1 - g * g), d_o)
            _store_fields(d_gates + (slot * 4 * H + unit), d_step, live, H)
            if weight_ch is not None:
                weights = ((to_h[INPUT], to_c[INPUT]), (to_h[FORGET], to_c[FORGET]), (to_h[CANDIDATE],))
                through_h, through_c = exchange(
                    team, round, d_step[:3], weights, (through_h, zero), DEPTH, RESIDENT, EXACT
                )
            else:
                by_gate = ((to_h[INPUT],), (to_h[FORGET],), (to_h[CANDIDATE],), (to_h[OUTPUT],))
                through_h = exchange(team, round, d_step, by_gate, (zero,), DEPTH, RESIDENT, EXACT)[0]
            round += 1
            d_h, d_c = tl.where(live, total(through_h), d_h), d_c * f
            slot -= slot_step

        if has_state != 0:
            tl.store(d_h0 + (state * H + unit), d_h, exists)
            tl.store(d_c0 + (state * H + unit), d_c + total(through_c), exists)
    tl.store(rounds, round % 4)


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
    more_gates: Tensor | None = None,
    teams: Teams | None = None,
) -> None:
    """`more_gates` is added to `gates`. The last state may take the first one's place."""
    rows, directions, hidden = output.shape
    teams = teams or Teams.form(len(starts), hidden, directions, output.device)
    given = [int(x is not None) for x in (more_gates, h0, tape)]
    more_gates, h0, c0, tape = (gates if x is None else x for x in (more_gates, h0, c0, tape))  # never touched
    tensors = gates, more_gates, weight_hh, weight_ch, h0, c0, starts, lengths, output, h, c, tape
    teams.launch(_forward, *tensors, *given, rows, len(starts), hidden, exact)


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
    teams: Teams | None = None,
) -> None:
    rows, directions, hidden = d_output.shape
    teams = teams or Teams.form(len(starts), hidden, directions, tape.device)
    d_last = (tape, tape) if d_h is None else (d_h, d_c)  # the tape is never touched in their place
    tensors = d_output, *d_last, tape, weight_hh, weight_ch, starts, lengths, d_gates, d_h0, d_c0
    teams.launch(_backward, *tensors, int(d_h is not None), rows, len(starts), hidden, exact)
