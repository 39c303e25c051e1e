"""Compiles the Triton kernels for a card that need not be present: compile_for.py CAPABILITY [model|lstm|every-lstm]

The model runs on CPU tensors with each launch turned into a compilation. Prints a line a kernel: its name, registers,
bytes of stack, where spills go, bytes of shared memory, and how many loads of weights are left in an LSTM's loops.
"""

import itertools
import re
import subprocess
import sys
import tempfile
from types import SimpleNamespace

import torch
import triton
from triton.backends.compiler import GPUTarget

from opinsum import fused, ops
from opinsum.kernels import adagrad, lstm
from opinsum.ops import dispatch

compiled = {}


def compile_only(kernel, grid):
    def launch(*arguments, **options):
        binary = kernel.run(*arguments, grid=grid, warmup=True, **options)
        compiled[binary.hash] = binary

    return launch


def lstms(sizes=(256,), choices=(True,)):
    """One binary serves up to 128 hidden units, one up to 256, and one streams its weights."""
    for hidden, peepholes, exact in itertools.product(sizes, choices, choices):
        x, spans = torch.zeros(4, 2, hidden), torch.zeros(4, dtype=torch.int64)
        lstm.forward(x, x, x if peepholes else None, x, x, spans, spans, exact, x, x, x, x)
        lstm.backward(x, x, x, x, x, x if peepholes else None, spans, spans, exact, x, x, x)


def weight_loads_in_loops(binary):
    """In an LSTM, only blocks of weights are floats with three axes. They should be loaded before any loop."""
    if binary.name not in ("_forward", "_backward"):
        return 0
    loops = binary.asm["ttgir"].partition("scf.for")[2]
    return len(re.findall(r"tt\.load .*tensor<\d+x\d+x\d+x!tt\.ptr<f32>", loops))


def model():
    source, lengths = torch.randint(6, 2000, (8, 300)), torch.full((8,), 300)
    model = fused.Seq2Seq(2000, copy=True, tied_output=True)
    model(source, lengths, source[:, :1], lengths // 300).backward()
    for batch in (1, 8):
        # The output is garbage, so stop before it is used.
        next(
            model.requires_grad_(False)._search(
                LIMITS, source[:batch], lengths[:batch], None, None, torch.ones(2000).bool()
            )
        )
    inputs = [
        torch.randn(shape, requires_grad=True) for shape in [(8, 20, 100), (8, 5000, 100), (8, 5000, 300), (100,)]
    ]
    ops.additive_attention(*inputs).sum().backward()
    ops.beam_topk(torch.randn(1, 20, 2000), torch.randn(1, 20), 20)
    weights, rate = (torch.ones(40, 300), torch.ones(7)), torch.ones(())
    adagrad.adagrad_dense(weights, weights, weights, rate, 1e-10)
    adagrad.adagrad_rows(weights[0], weights[0], torch.arange(40), weights[0], rate, 1e-10, 0)


LIMITS = SimpleNamespace(beam_size=20, min_length=1, max_length=5, no_repeat_ngram=2)

if __name__ == "__main__":
    target = GPUTarget("cuda", int(sys.argv[1]), 32)
    triton.runtime.driver.set_active(
        SimpleNamespace(get_current_device=lambda: 0, get_current_stream=lambda _: 0, get_current_target=lambda: target)
    )
    triton.JITFunction.__getitem__ = compile_only
    torch.cuda.get_device_properties = lambda _: SimpleNamespace(multi_processor_count=108, major=target.arch // 10)
    dispatch.BACKENDS["cpu"] = "opinsum.ops.gpu"
    work = {"model": model, "lstm": lstms, "every-lstm": lambda: lstms((128, 256, 512), (True, False))}
    work[sys.argv[2] if len(sys.argv) > 2 else "model"]()
    for binary in compiled.values():
        with tempfile.NamedTemporaryFile() as cubin:
            cubin.write(binary.asm["cubin"])
            cubin.flush()
            usage = subprocess.check_output([triton.knobs.nvidia.cuobjdump.path, "-res-usage", cubin.name], text=True)
        registers, stack = re.search(r"REG:(\d+) STACK:(\d+)", usage).groups()
        print(binary.name, registers, stack, binary.metadata.shared, weight_loads_in_loops(binary))
