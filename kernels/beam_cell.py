"""The first half of a search step: follow each beam's parent, add its word, and run the cell.

The products with the previous state are made before the beams are reordered, so only the output gate's peephole is
left for this kernel. Every program computes the whole new cell, which that peephole reads, rather than wait for others.
"""

import triton
import triton.language as tl

from opinsum.kernels.common import sigmoid, tanh


@triton.jit
def _gate(shares: tl.tuple, index: tl.constexpr, unit: tl.tensor, H: tl.constexpr) -> tl.tensor:
    at, inside = index * H + unit, unit < H
    return (
        tl.load(shares[0] + at, inside, 0.0)
        + tl.load(shares[1] + at, inside, 0.0)
        + tl.load(shares[2] + at, inside, 0.0)
    )


@triton.jit(do_not_specialize=["rows", "W", "previous_W", "held"])
def advance_cell(
    state_gates: tl.tensor,
    word_gates: tl.tensor,
    bias: tl.tensor,
    previous_c: tl.tensor,
    tokens: tl.tensor,
    parents: tl.tensor,
    output_peephole: tl.tensor,
    state: tl.tensor,
    rows: int,
    W: int,
    previous_W: int,
    held: int,
    H: tl.constexpr,
    PITCH: tl.constexpr,
    UNITS: tl.constexpr,
    DEPTH: tl.constexpr,
) -> None:
    """Rows of `previous_c` and of `state` lie PITCH floats apart. Those of `state` begin with h and c."""
    row = tl.program_id(0).to(tl.int64) * 16 + tl.arange(0, 16)[:, None]
    read = tl.minimum(row, rows - 1)
    parent, word = read // W * previous_W + tl.load(parents + read), tl.load(tokens + read * held + held - 1)
    shares = (state_gates + parent * 4 * H, word_gates + word * 4 * H, bias + read // W * 4 * H)
    cell, unit = state + row * PITCH + H, tl.program_id(1) * UNITS + tl.arange(0, UNITS)[None, :]
    output = _gate(shares, 3, unit, H)
    for first in tl.static_range(0, H, DEPTH):
        k = first + tl.arange(0, DEPTH)[None, :]
        kept = sigmoid(_gate(shares, 1, k, H)) * tl.load(previous_c + parent * PITCH + k, k < H, 0.0)
        added = sigmoid(_gate(shares, 0, k, H)) * tanh(_gate(shares, 2, k, H))
        tl.store(cell + k, kept + added, (row < rows) & (k < H))
    tl.debug_barrier()
    for first in tl.static_range(0, H, DEPTH):
        k = first + tl.arange(0, DEPTH)[None, :]
        weight = tl.load(output_peephole + unit * H + k.T, (unit < H) & (k.T < H), 0.0)
        output += tl.dot(tl.load(cell + k, (row < rows) & (k < H), 0.0), weight, input_precision="tf32x3")
    inside = (row < rows) & (unit < H)
    tl.store(state + row * PITCH + unit, sigmoid(output) * tanh(tl.load(cell + unit, inside, 0.0)), inside)
