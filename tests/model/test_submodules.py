"""Hooks, pruning, parametrizations and wrappers, against a plain model whose weights have the same change."""

import copy

import pytest
import torch
from numerics import DEFAULT_OPTIONS, assert_close, random_ids, sharpen
from torch import nn
from torch.nn.utils import parametrize, prune

from opinsum import eager, fused

TAGS = {"output_layer": "factor-graph", "word_tags": torch.linspace(0, 1, 60).view(20, 3)}
MODELS = {
    "paper": {},
    "default": DEFAULT_OPTIONS,
    "gru": {"cell": "gru", "separate_units": True, "feature_size": 1, "lookup_sizes": [2], **TAGS},
}
each_model = pytest.mark.parametrize("options", MODELS.values(), ids=MODELS)


def setting(options, device="cpu", kind=fused):
    model = sharpen(kind.Seq2Seq(20, 8, 6, 5, **options))
    if model.tag_factors:
        nn.init.normal_(model.tag_factors.weight)
    features = torch.randint(2, (2, 6, 1), device=device).float() if model.feature_size else None
    return model.to(device), (*random_ids([6, 4], 20, device, 0.2), *random_ids([2, 3], 20, device), features)


def results(model, batch):
    best = model.generate(*batch[:2], 3, 2, 3, source_features=batch[-1])
    return *model.score_tokens(*batch), best.tokens, best.scores


def assert_same_model(model, twin, batch, tolerance=2e-5, name=""):
    for got, want in zip(results(model, batch), results(twin, batch), strict=True):
        assert_close(got, want, tolerance, name)


def weights(model):
    """One weight of each submodule that has any -> its module's name, and its own."""
    own = {name: next(module.named_parameters(recurse=False), None) for name, module in model.named_modules()}
    return [(name, first[0]) for name, first in own.items() if name and first]


class Halved(nn.Module):
    def forward(self, weight):
        return weight / 2


class Wrapper(nn.Module):
    def __init__(self, inner):
        super().__init__()
        self.inner = inner

    def forward(self, *arguments, **options):
        return self.inner(*arguments, **options)


@each_model
def test_pruning_holds_after_the_weights_change(device, options):
    plain, batch = setting(options, device)
    for name, weight in weights(plain):
        model, twin = copy.deepcopy(plain), copy.deepcopy(plain)
        module = prune.random_unstructured(model.get_submodule(name), weight, 0.5)
        getattr(module, weight + "_orig").data.neg_()
        mask, want = getattr(module, weight + "_mask"), getattr(twin.get_submodule(name), weight)
        want.data.mul_(-mask)
        assert_same_model(model, twin, batch, name=name)
        for each in (model, twin):
            each(*batch).backward()
        assert_close(getattr(module, weight + "_orig").grad, want.grad * mask, 1e-4, name)


@each_model
def test_parametrizations(device, options):
    model, batch = setting(options, device)
    twin = copy.deepcopy(model)
    for name, weight in weights(twin):
        parametrize.register_parametrization(model.get_submodule(name), weight, Halved())
        getattr(twin.get_submodule(name), weight).data.div_(2)
    assert_same_model(model, twin, batch)


@each_model
@pytest.mark.parametrize("kind", [fused, eager])
@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 2e-5), (torch.bfloat16, 5e-2)])
def test_wrappers_and_hooks_are_called(options, kind, dtype, tolerance):
    twin, batch = setting(options, kind=kind)
    model, called = copy.deepcopy(twin.to(dtype)), set()
    names = {name for name, child in model._modules.items() if child is not None} - {"tag_factors"}
    names -= set() if model.feature_size else {"feature_tables"}
    for name in names:
        wrapper = Wrapper(getattr(model, name))
        wrapper.register_forward_hook(lambda *_, name=name: called.add(name))
        setattr(model, name, wrapper)
    assert_close(model(*batch), twin(*batch), tolerance)
    assert called == names
    called.clear()
    got, want = (each.generate(*batch[:2], 3, 2, 3, source_features=batch[-1]) for each in (model, twin))
    assert_close(got.scores, want.scores, tolerance)
    assert called == names - {"dropout"}


@pytest.mark.parametrize("name", ["key", "query", "overview", "copy_gate", "output"])
def test_a_hook_may_change_a_layers_output(name):
    model, batch = setting({"separate_units": True, "copy": True})
    twin = copy.deepcopy(model)
    getattr(model, name).register_forward_hook(lambda module, inputs, output: 3 * output)
    for parameter in getattr(twin, name).parameters():
        parameter.data.mul_(3)
    assert_same_model(model, twin, batch)


def test_a_hook_may_take_the_states_out_of_their_range():
    model, batch = setting({"context_output": True})
    model.encoder.register_forward_hook(lambda module, inputs, output: (50 * output[0], output[1]))
    best = model.generate(*batch[:2], 3, 2, 3)
    assert_close(best.scores[:, 0], model.score(*batch[:2], best.tokens[:, 0], best.lengths[:, 0]), 1e-4)


def test_backward_hooks_and_global_hooks():
    (model, batch), seen = setting({}), []
    with model.output.register_full_backward_hook(lambda module, d_inputs, d_outputs: seen.append(d_outputs[0])):
        model(*batch).backward()
    assert_close(seen.pop().sum((0, 1)), model.output_bias.grad)
    with nn.modules.module.register_module_forward_hook(lambda module, *_: seen.append(module)):
        model(*batch)
    assert {model.encoder, model.key, model.query, model.decoder, model.output} <= set(seen)


def test_a_replacement_keeps_its_bias_and_its_peepholes():
    model, batch = setting({})
    twin = copy.deepcopy(model)
    model.output, model.decoder = nn.Linear(6, 20), fused.PeepholeLSTMCell(20, 6, peephole="none")
    twin.output.weight, twin.output_bias.data = model.output.weight, twin.output_bias.data + model.output.bias.data
    twin.decoder.load_state_dict({**model.decoder.state_dict(), "weight_ch": torch.zeros(18, 6)})
    assert_same_model(model, twin, batch)


@each_model
def test_only_an_unchanged_model_is_replayed_from_graphs(options):
    model, _ = setting(options)
    assert model.is_as_built()
    with model.key.register_forward_hook(print):
        assert not model.is_as_built()
    parametrize.register_parametrization(model.key, "weight", Halved())
    assert not model.is_as_built()
