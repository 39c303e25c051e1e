"""torch.compile, torch.export, ONNX and the meta device."""

import copy
import io

import pytest
import torch
from numerics import DEFAULT_OPTIONS, assert_close, random_ids, sharpen
from torch.export import Dim
from torch.utils._pytree import tree_leaves

from opinsum import eager, fused, ops

each_kind = pytest.mark.parametrize("kind", [fused, eager], ids=["fused", "eager"])


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch.compiler.reset()


def assert_same(got, want):
    for a, b in zip(tree_leaves(got), tree_leaves(want), strict=True):
        assert_close(torch.as_tensor(a), b)


def check_compiled(module, batches, backend):
    """One graph serves all the batches, forwards and backwards."""
    compiled = torch.compile(module, fullgraph=True, dynamic=True, backend=backend)
    for index, batch in enumerate(batches):
        with torch.compiler.set_stance("fail_on_recompile" if index else "default"):
            results = compiled(*batch), module(*batch)
        assert_same(*results)
        totals = (sum(x.sin().sum() for x in tree_leaves(result)) for result in results)
        assert_same(*(torch.autograd.grad(total, list(module.parameters())) for total in totals))


def layer_batch(steps, lengths, layers=2):
    state = tuple(torch.randn(layers, len(lengths), 4) for _ in "hc")
    return torch.randn(steps, len(lengths), 3), state, torch.tensor(lengths)


LAYER_AXES = {0: Dim("steps"), 1: (_batch := Dim("batch"))}, ({1: _batch}, {1: _batch}), {0: _batch}


@each_kind
def test_a_compiled_layer_serves_any_length(kind):
    batches = [layer_batch(7, [7, 2, 0, 1, 3]), layer_batch(2, [1, 2]), layer_batch(30, [9, 30, 4])]
    check_compiled(kind.PeepholeLSTM(3, 4, bidirectional=True), batches, "aot_eager" if kind is eager else "eager")


@each_kind
def test_an_exported_layer_serves_any_length(kind):
    layer, other = kind.PeepholeLSTM(3, 4, bidirectional=True), layer_batch(9, [9, 0, 5])
    program = torch.export.export(layer, layer_batch(5, [2, 1]), dynamic_shapes=LAYER_AXES)
    assert_same(program.module()(*other), layer(*other))


def test_an_eager_layer_of_fixed_width_exports_to_torchs_own_ops():
    layer, other = eager.PeepholeLSTM(3, 4, bidirectional=True), layer_batch(3, [3, 0])
    program = torch.export.export(layer, layer_batch(3, [2, 1]))
    assert "ops.opinsum" not in program.graph_module.code
    assert_same(program.module()(*other), layer(*other))


def check_onnx(module, example, other, axes=None):
    """-> the types of the nodes."""
    pytest.importorskip("onnxscript")
    runtime = pytest.importorskip("onnxruntime")
    model = torch.onnx.export(module.eval(), example, dynamic_shapes=axes, verbose=False).model_proto
    feed = {port.name: x.numpy() for port, x in zip(model.graph.input, tree_leaves(other), strict=True)}
    assert_same(runtime.InferenceSession(model.SerializeToString()).run(None, feed), module(*other))
    return [node.op_type for node in model.graph.node]


def test_diagonal_peepholes_export_to_onnxs_lstm():
    layer = fused.PeepholeLSTM(3, 4, 2, bidirectional=True, peephole="diagonal")
    nodes = check_onnx(layer, layer_batch(5, [2, 1], 4), layer_batch(9, [9, 0, 5], 4), LAYER_AXES)
    assert nodes.count("LSTM") == 2


def test_a_layer_without_peepholes_exports_to_onnxs_lstm():
    layer = eager.PeepholeLSTM(3, 4, bias=False, batch_first=True, peephole="none")
    axes = [{0: "batch", 1: "steps"}]
    assert "LSTM" in check_onnx(layer, (torch.randn(2, 5, 3),), (torch.randn(1, 8, 3),), axes)


def test_full_peepholes_export_to_onnx_at_a_fixed_width():
    assert "LSTM" not in check_onnx(fused.PeepholeLSTM(3, 4), layer_batch(2, [1, 1], 1), layer_batch(2, [2, 0], 1))


@pytest.mark.parametrize("name", ["PeepholeLSTM", "PeepholeLSTMCell"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::torch.jit.TracerWarning")
def test_the_old_onnx_exporter_is_refused(name):
    with pytest.raises(ValueError, match="default exporter"):
        torch.onnx.export(getattr(fused, name)(3, 4), (torch.randn(2, 3),), io.BytesIO(), dynamo=False)


@each_kind
@pytest.mark.filterwarnings("error::UserWarning")
def test_a_layer_on_the_meta_device(kind):
    layer = kind.PeepholeLSTM(3, 4, 2, bidirectional=True, device="meta")
    output, (h, _) = layer(torch.empty(5, 2, 3, device="meta"), lengths=torch.tensor([5, 2]))
    output.sum().backward()
    assert (output.shape, h.shape, layer.weight_ch_l1.grad.shape) == ((5, 2, 8), (4, 2, 4), (12, 4))


def test_repr_names_what_torchs_does():
    options = {"num_layers": 2, "bias": False, "batch_first": True, "dropout": 0.5, "bidirectional": True}
    want = torch.nn.LSTM(6, 5, **options).extra_repr()
    assert repr(fused.PeepholeLSTM(6, 5, **options)) == f"PeepholeLSTM({want}, peephole='full')"
    assert repr(eager.PeepholeLSTMCell(6, 5, False)) == "PeepholeLSTMCell(6, 5, bias=False, peephole='full')"


def model_batch(source_lengths, target_lengths):
    return *random_ids(source_lengths, 20, "cpu", 0.2), *random_ids(target_lengths, 20, "cpu")


def small_model(kind=fused, **options):
    return sharpen(kind.Seq2Seq(20, 8, 6, 5, **options))


@pytest.mark.parametrize(("kind", "options"), [(fused, {}), (fused, {"cell": "gru"}), (eager, DEFAULT_OPTIONS)])
def test_a_compiled_model_serves_any_length(kind, options):
    batches = [model_batch([9, 4, 2], [1, 7, 3]), model_batch([3, 2], [2, 0]), model_batch([2, 30], [11, 12])]
    check_compiled(small_model(kind, **options), batches, "eager")


def test_a_compiled_search_serves_any_length_and_checks_its_arguments():
    model = copy.deepcopy(small_model(**DEFAULT_OPTIONS))
    compiled = torch.compile(model.generate, fullgraph=True, backend="aot_eager")
    for size in range(2, 13):  # more than torch would compile one by one
        source, options = (
            random_ids([size, 2], 20, "cpu"),
            {"max_length": size, "length_penalty": size / 7, "return_details": True},
        )
        assert_same(compiled(*source, 3, **options), model.generate(*source, 3, **options))
    with pytest.raises(ValueError, match="source must lie between"):
        compiled(source[0] + 20, source[1], 3, **options)


def test_a_compiled_search_sees_weights_that_the_graph_changed():
    model, source = small_model(), random_ids([5], 20, "cpu")

    @torch.no_grad()
    def change_and_search():
        model.output_bias.neg_()
        return model.generate(*source, 2, 1, 3)

    assert_same(
        torch.compile(change_and_search, fullgraph=True, backend="aot_eager")(), model.generate(*source, 2, 1, 3)
    )


def test_an_exported_model_serves_any_length():
    model, other = small_model(**DEFAULT_OPTIONS), model_batch([3, 12, 5], [6, 2, 0])
    axes = {0: _batch, 1: Dim("source", min=2)}, {0: _batch}, {0: _batch, 1: Dim("target", min=2)}, {0: _batch}
    program = torch.export.export(model, model_batch([9, 4], [1, 3]), dynamic_shapes=axes)
    assert_same(program.module()(*other), model(*other))


def test_an_exported_search():
    class Search(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = small_model()

        def forward(self, source, lengths):
            return tuple(self.model.generate(source, lengths, 2, 1, 1))

    search, other = Search(), random_ids([2, 4], 20, "cpu")
    assert_same(torch.export.export(search, random_ids([4, 1], 20, "cpu")).module()(*other), search(*other))


@pytest.mark.parametrize("options", [DEFAULT_OPTIONS, {"cell": "elman", "output_layer": "log-linear"}])
@pytest.mark.filterwarnings("error::UserWarning")
def test_the_model_and_the_ops_on_the_meta_device(options):
    batch = [x.to("meta") for x in model_batch([3, 2], [1, 1])]
    with torch.device("meta"):
        model = fused.Seq2Seq(20, 8, 6, 5, **options, word_tags=torch.empty(20, 3) if "cell" in options else None)
        assert ops.additive_attention(*map(torch.empty, [(2, 3, 4), (2, 5, 4), (2, 5, 6), (4,)])).shape == (2, 3, 6)
        assert ops.beam_topk(torch.empty(2, 3, 9), torch.empty(2, 3), 4)[2].shape == (2, 4)
    model(*batch).backward()
    assert all(parameter.grad.is_meta for parameter in model.parameters())
    assert model.generate(*batch[:2], 3, 1, 2).tokens.shape == (2, 3, 2)
