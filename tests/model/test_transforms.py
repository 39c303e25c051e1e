"""Second derivatives, forward mode and torch.func, against torch's LSTM, finite differences and plain loops."""

import pytest
import torch
from numerics import DEFAULT_OPTIONS, assert_close, random_ids, sharpen
from torch import func, nn
from torch.autograd import forward_ad, functional
from torch.utils._pytree import tree_leaves

from opinsum import fused, ops

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script.*")


def penalty_gradient(f, x, v):
    x = x.clone().requires_grad_()
    (gradient,) = torch.autograd.grad(f(x), x, create_graph=True)
    return torch.autograd.grad((gradient * v).sum(), x)[0]


def offloaded_penalty_gradient(f, x, v):
    with torch.autograd.graph.save_on_cpu():
        return penalty_gradient(f, x, v)


def dual_tangent(f, x, v):
    with forward_ad.dual_level():
        return forward_ad.unpack_dual(f(forward_ad.make_dual(x, v))).tangent


def mapped_backward(f, x, v):
    x = x.clone().requires_grad_()
    y = f(x)
    return func.vmap(lambda seed: torch.autograd.grad(y, x, seed)[0])(x.new_tensor([1, -2]))


def along(hessian, v):
    return (hessian.reshape(v.numel(), -1) @ v.flatten()).view_as(v)


# Each way to a derivative, and the same from the gradient g and from the Hessian's product with v.
WAYS = {
    "create_graph": (penalty_gradient, lambda g, hv, v: hv),
    "offloaded": (offloaded_penalty_gradient, lambda g, hv, v: hv),
    "hvp": (lambda f, x, v: functional.hvp(f, x, v)[1], lambda g, hv, v: hv),
    "vectorized": (lambda f, x, v: along(functional.hessian(f, x, vectorize=True), v), lambda g, hv, v: hv),
    "hessian": (lambda f, x, v: along(func.hessian(f)(x), v), lambda g, hv, v: hv),
    "jvp": (lambda f, x, v: func.jvp(f, (x,), (v,))[1], lambda g, hv, v: (g * v).sum()),
    "dual": (dual_tangent, lambda g, hv, v: (g * v).sum()),
    "grad": (lambda f, x, v: func.grad(f)(x), lambda g, hv, v: g),
    "jacrev": (lambda f, x, v: func.jacrev(f)(x), lambda g, hv, v: g),
    "mapped_backward": (mapped_backward, lambda g, hv, v: torch.stack([g, -2 * g])),
}


def check_derivatives(f, x):
    """f is a scalar function of a flat vector. The right values come from first derivatives in float64."""

    def gradient(at):
        at = at.requires_grad_()
        return torch.autograd.grad(f(at), at)[0]

    v = torch.randn_like(x)
    exact, step = x.double(), 1e-6 * v.double()
    hv = (gradient(exact + step) - gradient(exact - step)) / 2e-6
    g = gradient(exact)
    for name, (way, expected) in WAYS.items():
        assert_close(way(f, x, v), expected(g, hv, v), 1e-4, name)


def check_module(module, call, *inputs):
    """With respect to all the parameters and `inputs` at once. `call` gets the module as a function, and those."""
    names, parameters = zip(*module.named_parameters(), strict=True)
    tensors = [*parameters, *inputs]

    def f(flat):
        parts = [part.view_as(x) for part, x in zip(flat.split([x.numel() for x in tensors]), tensors, strict=True)]
        weights = dict(zip(names, parts, strict=False))
        outputs = call(lambda *arguments: func.functional_call(module, weights, arguments), *parts[len(names) :])
        return sum(output.exp().sum() for output in tree_leaves(outputs))

    check_derivatives(f, torch.cat([x.detach().flatten() for x in tensors]))


@pytest.mark.parametrize("peephole", ["full", "diagonal"])
def test_derivatives_of_the_layer(device, peephole):
    layer = fused.PeepholeLSTM(2, 2, bidirectional=True, peephole=peephole).to(device)
    inputs = [torch.randn(shape, device=device) for shape in [(3, 3, 2), (2, 3, 2), (2, 3, 2)]]
    check_module(layer, lambda run, x, h, c: run(x, (h, c), torch.tensor([3, 0, 2])), *inputs)


def test_derivatives_of_the_cell(device):
    cell = fused.PeepholeLSTMCell(2, 3).to(device)
    check_module(cell, lambda run, x: run(x, run(x)), torch.randn(2, 2, device=device))


def test_a_gradient_penalty_trains_as_it_does_torchs_lstm():
    layer, rival, x = fused.PeepholeLSTM(4, 3, 2, peephole="none"), nn.LSTM(4, 3, 2), torch.randn(5, 2, 4)
    layer.load_state_dict(rival.state_dict())
    for module in (layer, rival):
        (gradient,) = torch.autograd.grad(module(x.requires_grad_())[0].sum(), x, create_graph=True)
        gradient.square().sum().backward()
    for got, want in zip(layer.parameters(), rival.parameters(), strict=True):
        assert_close(got.grad, want.grad)


def check_vmap(f, *batches):
    singly = [tree_leaves(f(*row)) for row in zip(*batches, strict=True)]
    for got, want in zip(tree_leaves(func.vmap(f)(*batches)), zip(*singly, strict=True), strict=True):
        assert_close(got, torch.stack(want))


def test_vmap_over_inputs_and_lengths(device):
    layer = fused.PeepholeLSTM(2, 3, bidirectional=True).to(device)
    inputs, lengths = torch.randn(3, 4, 2, 2, device=device), torch.tensor([[4, 1], [0, 2], [3, 3]])
    check_vmap(lambda x, lengths: layer(x, lengths=lengths), inputs, lengths)
    with pytest.raises(ValueError, match="holds 5"):
        func.vmap(lambda x, lengths: layer(x, lengths=lengths))(inputs, lengths + 1)


def test_derivatives_of_attention(device):
    shapes = [(2, 2, 3), (2, 4, 3), (2, 4, 2), (3,), (2, 4)]
    sizes = [torch.Size(shape).numel() for shape in shapes]

    def f(flat):
        *inputs, bias = (part.view(shape) for part, shape in zip(flat.split(sizes), shapes, strict=True))
        context, weights = ops.additive_attention(*inputs, torch.tensor([4, 2]), bias, return_weights=True)
        return context.exp().sum() + weights.square().sum()

    check_derivatives(f, torch.randn(sum(sizes), device=device))


def test_vmap_over_the_ops(device):
    inputs = [torch.randn(3, *shape, device=device) for shape in [(2, 2, 3), (2, 4, 3), (2, 4, 2), (3,)]]
    check_vmap(ops.additive_attention, *inputs, torch.tensor([[4, 1], [0, 2], [3, 3]]))
    logits, scores = torch.randint(3, (3, 2, 2, 6), device=device).float(), torch.zeros(3, 2, 2, device=device)
    check_vmap(lambda *row: ops.beam_topk(*row, 4), logits[:, :, :1], scores[:, :, :1])


@pytest.mark.parametrize("options", [{}, DEFAULT_OPTIONS, {"cell": "gru"}], ids=["paper", "default", "gru"])
def test_derivatives_of_the_model(device, options):
    model = sharpen(fused.Seq2Seq(8, 2, 2, 2, **options).to(device))
    batch = *random_ids([3, 2], 8, device, 0.2), *random_ids([1, 0], 8, device)
    check_module(model, lambda run: run(*batch))


def test_gradients_for_each_example(device):
    model = sharpen(fused.Seq2Seq(20, 8, 6, 5, **DEFAULT_OPTIONS).to(device))
    batch = [x[:, None] for x in (*random_ids([7, 2, 5], 20, device, 0.3), *random_ids([1, 3, 2], 20, device))]
    weights = dict(model.named_parameters())
    each = func.vmap(lambda *row: func.grad(lambda w: func.functional_call(model, w, row))(weights))(*batch)
    for index, row in enumerate(zip(*batch, strict=True)):
        for name, want in zip(weights, torch.autograd.grad(model(*row), list(weights.values())), strict=True):
            assert_close(each[name][index], want, 1e-3, name)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
def test_vmap_over_searches():
    model = sharpen(fused.Seq2Seq(20, 8, 6, 5, **DEFAULT_OPTIONS))
    sources = (x[:, None] for x in random_ids([7, 2], 20, "cpu", 0.3))
    check_vmap(lambda *source: model.generate(*source, 3, 1, 3, no_repeat_ngram=1), *sources)
