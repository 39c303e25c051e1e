"""Products of a recurrence's states with its weights, shared among a team of programs that run at the same time.

Each member owns a few hidden units. In a round, every member sends its units of up to four vectors through global
memory, waits for the whole vectors, and multiplies them by its own part of the matrices. Up to 256 hidden units, that
part stays on the chip for the whole launch; a larger one is read from the cache in each round.

A value signals its own arrival, so a round needs no fence and no counter. Rounds use two buffers in turn, and the
lowest bit of each float flips whenever a buffer is used again. No member can be two rounds ahead of another, since it
needs a message from each to finish a round.

Products are those of `product.py`: float16 halves on tensor cores. Each warp takes one slice of the sum, so no two
warps hold the same weight.
"""

# Triton has no lists, so tuples grow here.
# mypy: disable-error-code="assignment"

from typing import NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from opinsum.kernels.common import ceil_div, half_scales, halves, multiprocessors, power_of_two

SEQUENCES, SLICES, VECTORS = tl.constexpr(16), tl.constexpr(8), tl.constexpr(4)
LARGEST_RESIDENT = 256


class Teams(NamedTuple):
    """How a launch divides its work, and the memory in which its teams meet. Launches of one kernel may share it."""

    grid: tuple[int, int, int]  # members, teams, directions
    share: int  # the sequences that a team runs at a time
    units: int
    depth: int  # of the part of a vector that is multiplied at once
    resident: bool
    messages: Tensor
    rounds: Tensor

    @classmethod
    def form(cls, sequences: int, hidden: int, directions: int, device: torch.device) -> "Teams":
        """Members wait for each other, so all must run at once: there is at most one a multiprocessor."""
        available = max(1, multiprocessors(device) // directions)
        units = max(16, power_of_two(ceil_div(hidden, available)))
        members = ceil_div(hidden, units)
        share = min(SEQUENCES.value, ceil_div(sequences, available // members))
        teams = min(ceil_div(sequences, share), available // members)
        resident = units == 16 and hidden <= LARGEST_RESIDENT
        depth = LARGEST_RESIDENT if resident and hidden > 128 else 128
        size = teams * directions * 2 * VECTORS.value * SEQUENCES.value * ceil_div(members * units, depth) * depth
        zeros = torch.zeros(size + members * teams * directions, dtype=torch.int32, device=device)
        return cls((members, teams, directions), share, units, depth, resident, zeros[:size], zeros[size:])

    def launch(self, kernel: triton.JITFunction, *arguments: object) -> None:
        kernel[self.grid](
            *arguments, self.messages, self.rounds, self.share, self.units, self.depth, self.resident,
            num_warps=SLICES.value, num_stages=1, launch_cooperative_grid=True,
        )  # fmt: skip


@triton.jit
def join(
    messages: tl.tensor, rounds: tl.tensor, UNITS: tl.constexpr, DEPTH: tl.constexpr
) -> tuple[tl.tensor, tl.tensor]:
    """-> this team's messages, and where this member counts its rounds from one launch to the next."""
    team = tl.program_id(1) * tl.num_programs(2) + tl.program_id(2)
    own = messages + team * tl.cdiv(tl.num_programs(0) * UNITS, DEPTH) * (2 * VECTORS * SEQUENCES * DEPTH)
    return own, rounds + team * tl.num_programs(0) + tl.program_id(0)


@triton.jit
def own_units(UNITS: tl.constexpr) -> tl.tensor:
    return tl.program_id(0) * UNITS + tl.arange(0, UNITS)[None, :]


@triton.jit
def no_sum(UNITS: tl.constexpr) -> tl.tensor:
    """An empty sum. Sums are kept by slice until `total` is asked for, which makes the warps meet."""
    return tl.zeros((SLICES, SEQUENCES, UNITS), tl.float32)


@triton.jit
def total(by_slice: tl.tensor) -> tl.tensor:
    """`tl.sum` would leave each warp with a copy of the whole result. Splitting gives each thread its own cells."""
    x = by_slice.permute(1, 2, 0).reshape(SEQUENCES, by_slice.shape[2], 2, 2, 2)
    for _ in tl.static_range(3):
        left, right = tl.split(x)
        x = left + right
    return x


@triton.jit
def _depths(first: tl.tensor, DEPTH: tl.constexpr) -> tl.tensor:
    return first + tl.arange(0, SLICES)[:, None] * (DEPTH // SLICES) + tl.arange(0, DEPTH // SLICES)[None, :]


@triton.jit
def _in_registers(half: tl.tensor) -> tl.tensor:
    """Triton keeps a loaded operand in shared memory, which is too small on some cards, but a product in registers."""
    k = tl.arange(0, half.shape[1])
    identity = (k[None, :, None] == k[None, None, :]).to(tl.float16).broadcast_to(SLICES, half.shape[1], half.shape[1])
    return tl.dot(half.permute(0, 2, 1), identity, out_dtype=tl.float16).permute(0, 2, 1)


@triton.jit
def _load_weights(sources: tl.tuple, first: tl.tensor, DEPTH: tl.constexpr) -> tl.tuple:
    """-> for each matrix, high and low halves [SLICES,DEPTH/SLICES,UNITS], and the scale that all share."""
    k, floats, largest = _depths(first, DEPTH)[:, :, None], (), 0.0
    for index in tl.static_range(len(sources)):
        by_unit, depth_stride, own, H = sources[index]
        floats += (tl.load(by_unit + k * depth_stride, own & (k < H), 0.0),)
        largest = tl.maximum(largest, tl.abs(floats[index]))
    up, down = half_scales(tl.max(largest))
    parts = ()
    for index in tl.static_range(len(sources)):
        high, low = halves(floats[index] * up)
        parts += ((high, low, down),)
    return parts


@triton.jit
def matrices(
    weight: tl.tensor,
    H: int,
    COUNT: tl.constexpr,
    TRANSPOSED: tl.constexpr,
    UNITS: tl.constexpr,
    DEPTH: tl.constexpr,
    RESIDENT: tl.constexpr,
) -> tl.tuple:
    """This member's rows, or else columns, of this direction's matrices in `weight` [D,COUNT,H,H]."""
    unit, sources = own_units(UNITS)[None, :, :], ()
    for index in tl.static_range(COUNT):
        start = weight + (tl.program_id(2) * COUNT + index).to(tl.int64) * H * H
        sources += ((start + unit, H, unit < H, H) if TRANSPOSED else (start + unit * H, 1, unit < H, H),)
    if RESIDENT:
        # The first few low halves are left to shared memory, or the registers would overflow.
        IN_SHARED: tl.constexpr = 3 if TRANSPOSED else 2
        loaded, held = _load_weights(sources, 0, DEPTH), ()
        for index in tl.static_range(COUNT):
            high, low, scale = loaded[index]
            held += ((_in_registers(high), low if index < IN_SHARED else _in_registers(low), scale),)
        return held
    else:
        return sources


@triton.jit
def _buffer(messages: tl.tensor, round: tl.tensor, unit: tl.tensor, DEPTH: tl.constexpr) -> tl.tensor:
    """Where this round keeps a unit's part: a team's messages are [parts,2,VECTORS,SEQUENCES,DEPTH]."""
    return messages + (unit // DEPTH * 2 + (round & 1)) * (VECTORS * SEQUENCES * DEPTH)


@triton.jit
def _mark(round: tl.tensor) -> tl.tensor:
    """The buffers start as zeros, so the first two rounds are marked 1."""
    return ~(round >> 1) & 1


@triton.jit
def _receive(
    buffer: tl.tensor, mark: tl.tensor, count: tl.tensor, width: tl.tensor, COUNT: tl.constexpr, DEPTH: tl.constexpr
) -> tl.tuple:
    """Waits for `width` units of `count` sequences, in COUNT vectors. -> their bits [SLICES,SEQUENCES,DEPTH/SLICES]"""
    sequence, k = tl.arange(0, SEQUENCES)[None, :, None], _depths(0, DEPTH)[:, None, :]
    at, wanted = buffer + (sequence * DEPTH + k), (sequence < count) & (k < width)
    parts, missing = (tl.zeros((SLICES, SEQUENCES, DEPTH // SLICES), tl.int32),) * COUNT, 1
    while missing != 0:
        arrived, stale = (), tl.zeros_like(parts[0])
        for vector in tl.static_range(COUNT):
            bits = tl.load(at + vector * SEQUENCES * DEPTH, wanted, mark, volatile=True)
            arrived += (bits,)
            stale |= bits ^ mark
        parts, missing = arrived, tl.max(stale & 1)
    return parts


@triton.jit
def _add_products(
    sums: tl.tuple,
    parts: tl.tuple,
    weights: tl.tuple,
    first: tl.tensor,
    DEPTH: tl.constexpr,
    RESIDENT: tl.constexpr,
    EXACT: tl.constexpr,
) -> tl.tuple:
    vectors, largest = (), 0.0
    for vector in tl.static_range(len(parts)):
        vectors += ((parts[vector] & -2).to(tl.float32, bitcast=True),)
        largest = tl.maximum(largest, tl.abs(vectors[vector]))
    up, down = half_scales(tl.max(largest, 2, keep_dims=True))
    for vector in tl.static_range(len(parts)):
        high, low = halves(vectors[vector] * up)
        held, grown = weights[vector] if RESIDENT else _load_weights(weights[vector], first, DEPTH), ()
        for index in tl.static_range(len(sums)):
            if index < len(held):
                right, right_low, scale = held[index]
                term = tl.dot(high, right, tl.dot(high, right_low, tl.dot(low, right)) if EXACT else None)
                grown += (sums[index] + term * (down * scale),)
            else:
                grown += (sums[index],)
        sums = grown
    return sums


@triton.jit
def exchange(
    team: tl.tuple,
    round: tl.tensor,
    vectors: tl.tuple,
    weights: tl.tuple,
    sums: tl.tuple,
    DEPTH: tl.constexpr,
    RESIDENT: tl.constexpr,
    EXACT: tl.constexpr,
) -> tl.tuple:
    """One round. `vectors` are this member's units [SEQUENCES,UNITS]; `team` is its messages and its live sequences.

    -> `sums`, with the whole of vector v times `weights[v][n]` added to sum n. Rounds two apart send equally many.
    """
    messages, count = team
    UNITS: tl.constexpr = vectors[0].shape[1]
    width, unit = tl.num_programs(0) * UNITS, own_units(UNITS)
    at = _buffer(messages, round, unit, DEPTH) + (tl.arange(0, SEQUENCES)[:, None] * DEPTH + unit % DEPTH)
    for vector in tl.static_range(len(vectors)):
        bits = vectors[vector].to(tl.int32, bitcast=True) & -2 | _mark(round)
        # A plain store may not race with a load.
        tl.atomic_xchg(at + vector * SEQUENCES * DEPTH, bits, sem="relaxed")
    for first in range(0, DEPTH if RESIDENT else width, DEPTH):
        buffer = _buffer(messages, round, first, DEPTH)
        for pair in tl.static_range(0, len(vectors), 2):  # more at once would not fit in the registers
            at_pair = buffer + pair * SEQUENCES * DEPTH
            parts = _receive(at_pair, _mark(round), count, width - first, min(2, len(vectors) - pair), DEPTH)
            sums = _add_products(sums, parts, weights[pair:], first, DEPTH, RESIDENT, EXACT)
    return sums
