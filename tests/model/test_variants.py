"""The cells, output layers and discrete features."""

import pytest
import torch
from numerics import DEFAULT_OPTIONS, assert_close, assert_twins_agree, random_ids, sharpen, twins
from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from opinsum import eager, fused
from opinsum.special_ids import END, SEG, START
from opinsum.training.step import TrainStep

WORDS, SIZES = 40, (8, 6, 5)
TAGS = torch.rand(WORDS, 7, generator=torch.Generator().manual_seed(0))
LOG_LINEAR, FACTOR_GRAPH = ({"output_layer": kind, "word_tags": TAGS} for kind in ("log-linear", "factor-graph"))
LOOKUPS = {"feature_size": 3, "lookup_sizes": (3, 5)}
VARIANTS = {
    "elman": {"cell": "elman"},
    "gru": {"cell": "gru"},
    "context": {"context_output": True},
    "log-linear": LOG_LINEAR,
    "factor-graph": FACTOR_GRAPH,
    "lookups": LOOKUPS,
    "rossiello": {"cell": "elman", "context_output": True, **FACTOR_GRAPH},
    "everything": {"cell": "gru", **FACTOR_GRAPH, **LOOKUPS, **DEFAULT_OPTIONS},
}
each_variant = pytest.mark.parametrize("options", VARIANTS.values(), ids=VARIANTS)


def models(device, options):
    pair = [sharpen(model) for model in twins("Seq2Seq", device, WORDS, *SIZES, **options)]
    for model in pair:
        if options.get("cell") == "elman":  # fresh sigmoids all give about a half, so attention has nothing to go by
            for weight in model.encoder.parameters():
                weight.data *= 4
        if model.tag_factors:
            weight = model.tag_factors.weight
            weight.data.copy_(torch.randn(weight.shape, generator=torch.Generator().manual_seed(2)) / 3)
    return pair


def inputs(device, options, lengths=(7, 0, 4)):
    """-> source, source lengths, target, target lengths, features."""
    source, source_lengths = random_ids(lengths, WORDS, device, 0.2)
    features = (torch.rand(*source.shape, 3) * torch.tensor([3, 5, 1])).to(device)
    target = random_ids([2, 3, 0], WORDS, device)
    return source, source_lengths, *target, features if "lookup_sizes" in options else None


@each_variant
def test_loss_and_gradients(device, options):
    assert_twins_agree(*models(device, options), *inputs(device, options))


@each_variant
def test_search_agrees_with_the_reference_and_with_scoring(device, options):
    model, reference = models(device, options)
    source, lengths, _, _, features = inputs(device, options)
    want = reference.generate(source, lengths, 4, 2, 6, source_features=features)
    for _ in range(3):  # a GPU records a graph, and then replays it
        best = model.generate(source, lengths, 4, 2, 6, source_features=features)
        assert torch.equal(best.tokens, want.tokens)
    for beam in range(4):
        again = reference.score(source, lengths, best.tokens[:, beam], best.lengths[:, beam], features)
        assert_close(best.scores[:, beam], again)


def test_everything_on_each_set_of_kernels(kernel_device):
    model, reference = models(kernel_device, VARIANTS["everything"])
    source, lengths, *_, features = batch = inputs(kernel_device, VARIANTS["everything"], (3, 0, 2))
    assert_close(model(*batch), reference(*batch))
    got, want = (each.generate(source, lengths, 2, 1, 1, source_features=features) for each in (model, reference))
    assert_close(got.scores, want.scores)


@each_variant
def test_steps_lower_the_loss(device, options):
    step, batch = TrainStep(fused.Seq2Seq(WORDS, *SIZES, **options).to(device)), inputs(device, options)
    losses = [step(*batch).item() for _ in range(15)]
    assert losses[-1] < 0.8 * losses[0]


@each_variant
def test_autocast_and_empty_input(device, options):
    (model, reference), batch = models(device, options), inputs(device, options)
    with torch.autocast(device.type, torch.bfloat16):
        assert_close(model(*batch), reference(*batch), 3e-2)
        assert model.generate(*batch[:2], 2, 1, 3, source_features=batch[-1]).scores.isfinite().all()
    nothing = inputs(device, options, (0, 0, 0))
    assert_close(model(*nothing), reference(*nothing))


def test_the_gru_encoder_is_torchs():
    encoder = eager.Seq2Seq(WORDS, *SIZES, cell="gru").encoder
    gru, weights = nn.GRU(8, 6, batch_first=True, bidirectional=True), {}
    for suffix, cell in (("_l0", encoder.ahead), ("_l0_reverse", encoder.back)):
        named = {"weight_ih": cell.weight_ih, "weight_hh": cell.weight_hh, "bias_ih": cell.gate_bias}
        weights |= {name + suffix: value for name, value in (named | {"bias_hh": torch.zeros(18)}).items()}
    gru.load_state_dict(weights)
    vectors, lengths = torch.randn(2, 5, 8), torch.tensor([5, 3])
    want, _ = pad_packed_sequence(gru(pack_padded_sequence(vectors, lengths, True))[0], True)
    assert_close(encoder(vectors, torch.arange(5) < lengths[:, None]), want)


def test_rossiellos_equations_written_out():
    """One source word, so that the context is its encoding whatever the attention."""
    model, _ = models("cpu", VARIANTS["rossiello"])
    vector, cell = model.source_embedding.weight[9], model.decoder
    c = torch.cat([(way.weight_ih @ vector + way.gate_bias).sigmoid() for way in model.encoder.children()])
    from_features, from_previous, tag_bias = model.tag_factors.weight.split([18, 7, 1], 1)
    h, want = torch.zeros(6), 0
    for previous, word in ((START, 7), (7, 11), (11, END)):
        fed = torch.cat([model.target_embedding.weight[previous], c])
        h = (cell.weight_ih @ fed + cell.weight_hh @ h + cell.gate_bias).sigmoid()
        x = torch.cat([h, c])
        tag_scores = from_features @ x + from_previous @ TAGS[previous] + tag_bias[:, 0]
        want = want + (model.output.weight @ x + model.output_bias + TAGS @ tag_scores).log_softmax(0)[word]
    got = model.score(torch.tensor([[9]]), torch.tensor([1]), torch.tensor([[7, 11]]), torch.tensor([2]))
    assert_close(got[0], want)


def test_a_plain_cell_keeps_separate_units_apart():
    model, target = sharpen(fused.Seq2Seq(WORDS, *SIZES, cell="gru", separate_units=True)), random_ids([4], 20, "cpu")
    sources = torch.tensor([[6, 7, 8, SEG, 9, 10], [9, 10, SEG, 6, 7, 8], [6, 7, SEG, 8, 9, 10]])
    first, swapped, regrouped = (model.score(source[None], torch.tensor([6]), *target) for source in sources)
    assert_close(swapped, first)
    assert not torch.allclose(regrouped, first)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cell": "rnn"}, "cell must be"),
        ({"output_layer": "crf"}, "output_layer must be"),
        ({"output_layer": "log-linear"}, "need word_tags"),
        ({"word_tags": TAGS}, "takes none"),
        (LOG_LINEAR | {"word_tags": TAGS[1:]}, "word_tags must have shape"),
        (LOG_LINEAR | {"word_tags": TAGS + 1}, "between -1 and 1"),
        ({"lookup_sizes": (3,)}, "feature_size must count"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        fused.Seq2Seq(WORDS, *SIZES, **options)


def test_a_discrete_feature_outside_its_table():
    *batch, features = inputs("cpu", LOOKUPS)
    with pytest.raises(ValueError, match="discrete source feature must lie between 0 and 2"):
        fused.Seq2Seq(WORDS, *SIZES, **LOOKUPS)(*batch, features + 3)
