import pytest
import rivals
import torch
from cases import matches
from numerics import assert_close, leaf, to_double, twins
from torch.nn.utils.rnn import pack_padded_sequence

from opinsum import ops
from opinsum.ops.lstm import reference_cell

E, H, A, V, BEAM = 300, 150, 100, 20_000, 20
FORWARD, BOTH, BOTH_BF16 = "forward", "forward and backward", "forward and backward in bfloat16"


def passes(forward, leaves, mode, device):
    """-> a function that returns the output or, with the backward pass, the gradient of the first leaf."""

    def run():
        with torch.set_grad_enabled(mode != FORWARD), torch.autocast(device, torch.bfloat16, mode == BOTH_BF16):
            output = forward()
        return output if mode == FORWARD else torch.autograd.grad(output, leaves, output.detach())[0]

    return run


def unrolls_too_far(contender, mode, batch, steps):
    """A graph of 2,048 eager steps takes minutes to record."""
    return steps > 128 and contender not in ("fused", "fused+graph", "eager") and "nn.LSTM" not in contender


@matches(
    cpu=[(FORWARD, 1, 128), (FORWARD, 32, 128), (BOTH, 32, 128), (BOTH_BF16, 32, 128)],
    cuda=[
        *((mode, batch, steps) for mode in (FORWARD, BOTH) for batch in (1, 32) for steps in (128, 2048)),
        (BOTH, 256, 128),
        (BOTH_BF16, 256, 128),
    ],
    contenders=["fused", "eager", "compile", "nn.LSTM", "nn.LSTM packed"],
    too_slow=unrolls_too_far,
)
def test_layer(measure, device, sizes, contender):
    mode, batch, steps = sizes
    library = "nn.LSTM" in contender
    options = {"batch_first": True, "bidirectional": True}
    layer, reference = twins("PeepholeLSTM", device, E, H, **options, peephole="none" if library else "full")
    x = leaf(batch, steps, E, device=device)
    # Rows are independent, and the last 64 steps of a long one have forgotten all that came before the last 256.
    tail = to_double(x[:1, -256:])
    want = passes(lambda: reference(tail)[0], [tail], mode.replace(BOTH_BF16, BOTH), device)()[0, -64:]
    if library:
        state, layer = layer.state_dict(), torch.nn.LSTM(E, H, **options).to(device)
        layer.load_state_dict(state)

    def forward():
        if "packed" in contender:
            return layer(pack_padded_sequence(x, [steps] * batch, True))[0].data.view(steps, batch, -1).transpose(0, 1)
        if library or "fused" in contender:
            return layer(x)[0]
        return rivals.bidirectional(layer, x, rivals.tuned(reference_cell, contender))

    measure(
        f"LSTM layer, {mode}, B {batch}, S {steps:,}",
        device,
        contender,
        passes(forward, [x, *layer.parameters()], mode, device),
        lambda got: assert_close(got[0, -64:], want, 3e-2 if mode == BOTH_BF16 else 2e-5),
        operations=0 if mode == BOTH_BF16 else 4 * batch * steps * (4 * E + 7 * H) * H * (1 if mode == FORWARD else 3),
    )


@matches(
    cpu=[(FORWARD, 8, 20, 128), (FORWARD, 1, 20, 2048), (BOTH, 8, 20, 128)],
    cuda=[
        (FORWARD, 64, 20, 128),
        (FORWARD, 32, 1, 8192),
        *((mode, *shape) for mode in (FORWARD, BOTH) for shape in [(32, 20, 2048), (1, 20, 16_384)]),
    ],
    contenders=["fused", "eager", "compile"],
)
def test_attention(measure, device, sizes, contender):
    mode, batch, queries, steps = sizes
    shapes = [(batch, queries, A), (batch, steps, A), (batch, steps, 2 * H)]
    inputs = [
        *(torch.randn(shape, device=device, requires_grad=True) for shape in shapes),
        leaf(A, device=device, scale=0.1),
    ]
    doubles = [*(to_double(x[:1]) for x in inputs[:3]), to_double(inputs[3])]
    want = passes(lambda: ops.additive_attention(*doubles), doubles, mode, device)()

    def forward():
        if "fused" in contender:
            return ops.additive_attention(*inputs)
        return rivals.tuned(rivals.attention, contender)(*inputs)[0]

    repeats = 1 if mode == FORWARD else 3
    measure(
        f"Attention, {mode}, B {batch}, Q {queries}, S {steps:,}",
        device,
        contender,
        passes(forward, inputs, mode, device),
        lambda got: assert_close(got[:1], want),
        operations=2 * batch * queries * steps * (2 * A + 2 * H) * repeats,
        traffic=(inputs[1].nbytes + inputs[2].nbytes) * repeats if device == "cuda" else 0,
    )


@matches(cpu=[(1,), (8,)], cuda=[(1,), (64,), (512,)], contenders=["fused", "eager", "compile"])
def test_topk(measure, device, sizes, contender):
    logits, scores = torch.randn(*sizes, BEAM, V, device=device), torch.randn(*sizes, BEAM, device=device)
    want = ops.beam_topk(logits[:8].double(), scores[:8].double(), BEAM)[0]
    topk = ops.beam_topk if "fused" in contender else rivals.tuned(rivals.beam_topk, contender)
    measure(
        f"Top-k, B {sizes[0]}",
        device,
        contender,
        lambda: topk(logits, scores, BEAM),
        lambda got: assert_close(got[0][:8], want),
        traffic=logits.nbytes if device == "cuda" else 0,
    )


pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
