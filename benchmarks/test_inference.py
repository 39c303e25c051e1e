"""A bidirectional layer's forward pass on the CPU, beside ONNX Runtime at equal work and equal precision."""

import onnx_rival
import pytest
import torch
from numerics import assert_close, twins

from opinsum import fused

# Input size, hidden size, batch and length.
TUNED = [
    (300, 150, 1, 128),
    (300, 150, 32, 128),
    (128, 128, 256, 24),
    (512, 512, 1, 64),
    (512, 512, 32, 64),
    (32, 64, 1, 512),
]
UNSEEN = [(80, 320, 4, 200), (768, 256, 16, 48), (50, 100, 64, 30), (16, 32, 8, 100)]
KINDS = [("float32", "diagonal"), ("float32", "none"), ("int8", "diagonal")]

CASES = [
    pytest.param(precision, peephole, sizes, name, id="-".join(map(str, [precision, peephole, *sizes, name])))
    for precision, peephole in KINDS
    for sizes in TUNED + UNSEEN
    for name in ["fused", "ONNX Runtime", "nn.LSTM"][: 2 + (peephole == "none")]
]


@pytest.mark.parametrize(("precision", "peephole", "sizes", "contender"), CASES)
@torch.no_grad()
def test_inference(measure, benchmark, precision, peephole, sizes, contender):
    size, hidden, batch, steps = sizes
    layer, reference = twins("PeepholeLSTM", "cpu", size, hidden, bidirectional=True, peephole=peephole)
    x, int8 = torch.randn(steps, batch, size), precision == "int8"
    want = reference(x[:, :4].double())[0]

    if contender == "ONNX Runtime":
        session, array = onnx_rival.session(layer, int8), x.numpy()
        run, as_ours = lambda: session(array), lambda y: torch.from_numpy(y).transpose(1, 2).flatten(2)
    else:
        module = fused.quantize(layer) if int8 else layer
        if contender == "nn.LSTM":
            module = torch.nn.LSTM(size, hidden, bidirectional=True)
            module.load_state_dict(layer.state_dict())
        run, as_ours = lambda: module(x)[0], lambda y: y

    def check(output):
        got = as_ours(output)[:, :4]
        assert_close(got, want, 2e-5 if not int8 else 0.02 if contender == "fused" else 0.05)
        if int8:
            benchmark.extra_info["error"] = float((got - want).norm() / want.norm())

    kind = f"Inference, {precision}, {peephole}"
    benchmark.extra_info["family"] = f"{kind}, {'tuned' if sizes in TUNED else 'unseen'} sizes"
    # The first step has no state to multiply.
    operations = {precision: 16 * batch * hidden * (steps * size + (steps - 1) * hidden)}
    measure(f"{kind}, {size} to {hidden}, B {batch}, S {steps}", "cpu", contender, run, check, operations)
