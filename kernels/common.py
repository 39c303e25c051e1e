"""Arithmetic that several kernels share."""

from functools import cache

import torch
import triton
import triton.language as tl

# The interpreter, which runs the kernels on a CPU for tests, knows no inline PTX.
INTERPRETED = tl.constexpr(triton.knobs.runtime.interpret)
LOG2_E = tl.constexpr(1.4426950408889634)
INFINITY = tl.constexpr(float("inf"))


@cache
def multiprocessors(device: torch.device) -> int:
    return 1 if INTERPRETED else torch.cuda.get_device_properties(device).multi_processor_count


@cache
def most_dot_rows(device: torch.device) -> int:
    """From 64 rows on, Blackwell's data-centre cards use an instruction whose chained products Triton miscompiles.

    https://github.com/triton-lang/triton/issues/10821
    """
    return 32 if not INTERPRETED and torch.cuda.get_device_properties(device).major in (10, 11) else 128


def ceil_div(a: int, b: int) -> int:
    """`triton.cdiv` costs a microsecond a call on the host."""
    return -(-a // b)


def power_of_two(least: int) -> int:
    return 1 << max(least - 1, 0).bit_length()


@triton.jit
def exp2(x: tl.tensor) -> tl.tensor:
    if INTERPRETED:
        return tl.exp2(x)
    else:
        return tl.inline_asm_elementwise("ex2.approx.ftz.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)


@triton.jit
def reciprocal(x: tl.tensor) -> tl.tensor:
    """One instruction, where Triton's division adds range checks."""
    if INTERPRETED:
        return 1.0 / x
    else:
        return tl.inline_asm_elementwise("rcp.approx.ftz.f32 $0, $1;", "=f,f", [x], tl.float32, True, 1)


@triton.jit
def exp(x: tl.tensor) -> tl.tensor:
    return exp2(x * LOG2_E)


@triton.jit
def exp_twice(x: tl.tensor) -> tl.tensor:
    return exp2(x * (2 * LOG2_E))


@triton.jit
def sigmoid(x: tl.tensor) -> tl.tensor:
    return reciprocal(1 + exp(-x))


@triton.jit
def tanh(x: tl.tensor) -> tl.tensor:
    """Near zero the closed form cancels, so a series takes over."""
    square = x * x
    series = x + x * square * (-1 / 3 + square * (2 / 15 + square * (-17 / 315)))
    return tl.where(square < 0.04, series, 1 - 2 * reciprocal(1 + exp_twice(x)))


@triton.jit
def or_zero(peak: tl.tensor) -> tl.tensor:
    """A softmax's maximum, safe to subtract even where everything is masked."""
    return tl.where(peak == -INFINITY, 0.0, peak)


@triton.jit
def row_length(lengths: tl.tensor, row: tl.tensor, limit: tl.tensor) -> tl.tensor:
    if lengths is None:
        return limit
    else:
        return tl.minimum(tl.maximum(tl.load(lengths + row), 0), limit).to(tl.int32)


@triton.jit
def halves(x: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Two float16 values, high + low, that hold 22 bits of x between them."""
    high = x.to(tl.float16)
    return high, (x - high.to(tl.float32)).to(tl.float16)


@triton.jit
def half_scales(largest: tl.tensor) -> tuple[tl.tensor, tl.tensor]:
    """Powers of two that bring a magnitude just under the top of the float16 range, and back."""
    exponent = tl.maximum(largest.to(tl.int32, bitcast=True) & 0x7F800000, 15 << 23)
    up, down = 0x7F000000 - exponent + (14 << 23), exponent - (14 << 23)
    return up.to(tl.float32, bitcast=True), down.to(tl.float32, bitcast=True)
