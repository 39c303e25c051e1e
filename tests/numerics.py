"""Comparison of fused results and gradients with the float64 references."""

import copy

import torch
from torch.utils._pytree import tree_leaves

from opinsum import eager, fused
from opinsum.ops import decoder

TOLERANCE = 2e-5
DEFAULT_OPTIONS = {"separate_units": True, "copy": True, "tied_output": True, "share_embeddings": True}


def assert_close(got, want, tolerance=TOLERANCE, name="result"):
    """By relative norm, so that NaN never passes."""
    assert got.shape == want.shape, name
    got, want = got.detach().cpu().double(), want.detach().cpu().double()
    assert (got - want).norm() <= tolerance * want.norm() + 1e-30, f"{name}: {(got - want).norm() / want.norm():.2e}"


def to_double(x):
    if not isinstance(x, torch.Tensor):
        return x
    return x.detach().double().requires_grad_(x.requires_grad) if x.is_floating_point() else x


def leaf(*shape, device, scale=1.0):
    return (torch.randn(*shape) * scale).to(device).requires_grad_()


def assert_agree(run, run_reference, inputs, parameters=(), reference_parameters=(), tolerance=TOLERANCE):
    """Outputs, and the gradients of all inputs and parameters under random output gradients."""
    doubles = [to_double(x) for x in inputs]
    got, want = tree_leaves(run(*inputs)), tree_leaves(run_reference(*doubles))
    for index, (a, b) in enumerate(zip(got, want, strict=True)):
        assert_close(a, b, tolerance, f"output {index}")
    seeds = [torch.randn(output.shape).to(output) for output in got]

    def gradients(outputs, arguments, weights):
        leaves = [x for x in [*arguments, *weights] if isinstance(x, torch.Tensor) and x.requires_grad]
        return torch.autograd.grad(outputs, leaves, [s.to(o) for s, o in zip(seeds, outputs, strict=True)])

    pairs = zip(gradients(got, inputs, parameters), gradients(want, doubles, reference_parameters), strict=True)
    for index, (a, b) in enumerate(pairs):
        assert_close(a, b, tolerance, f"gradient {index}")


def twins(name, device, *arguments, **options):
    """A fused module, and the eager one with the same weights in float64."""
    module = getattr(fused, name)(*arguments, **options).to(device)
    reference = getattr(eager, name)(*arguments, **options).to(device).double()
    reference.load_state_dict(copy.deepcopy(module.state_dict()))
    return module, reference


def assert_twins_agree(module, reference, *inputs, call=None, tolerance=TOLERANCE):
    call = call or (lambda model, *arguments: model(*arguments))
    assert_agree(
        lambda *arguments: call(module, *arguments),
        lambda *arguments: call(reference, *arguments),
        inputs,
        module.parameters(),
        reference.parameters(),
        tolerance,
    )


def with_state(layer, x, h, c, lengths=None):
    return layer(x, (h, c), lengths)


def check_ragged(device, lengths, hidden, **options):
    layer, reference = twins("PeepholeLSTM", device, 5, hidden, batch_first=True, **options)
    x = leaf(len(lengths), max(lengths), 5, device=device)
    state = [leaf(layer.num_layers * (1 + layer.bidirectional), len(lengths), hidden, device=device) for _ in "hc"]
    assert_twins_agree(layer, reference, x, *state, torch.tensor(lengths), call=with_state)


def check_decoder(device, lengths, steps, hidden, width):
    batch, positions, depth = len(lengths), max(lengths), 2 * hidden
    source = [leaf(batch, positions, size, device=device) for size in (width, depth)]
    shapes = [(width, hidden), (width,), (4 * hidden, depth), (4 * hidden, hidden), (3 * hidden, hidden)]
    weights = [leaf(*shape, device=device, scale=shape[-1] ** -0.5) for shape in shapes]

    def bound(decode):
        return lambda gates, keys, values, lengths, *weights: decode(
            gates, decoder.Memory(keys, values, lengths), decoder.DecoderWeights(*weights)
        )

    inputs = [leaf(batch, steps, 4 * hidden, device=device), *source, torch.tensor(lengths, device=device), *weights]
    assert_agree(bound(decoder.decode), bound(decoder.reference), inputs)


def random_ids(lengths, vocab_size, device, separators=0.0):
    """-> padded ids, and their lengths."""
    lengths = torch.tensor(lengths)
    ids = torch.randint(6, vocab_size, (len(lengths), int(lengths.max())))
    ids[torch.rand(ids.shape) < separators] = 4
    return (ids * (torch.arange(ids.shape[1]) < lengths[:, None])).to(device), lengths.to(device)


def sharpen(model, factor=4.0):
    """Fresh weights give nearly uniform attention and words, which would hide mistakes."""
    with torch.no_grad():
        for name, parameter in model.named_parameters():
            if not name.startswith(("encoder", "decoder")):
                parameter.mul_(factor)
        model.output_bias.copy_(torch.randn(model.output_bias.shape, generator=torch.Generator().manual_seed(1)))
    return model
