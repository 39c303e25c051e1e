from itertools import pairwise

import pytest
import torch
from numerics import DEFAULT_OPTIONS, assert_close, assert_twins_agree, leaf, random_ids, sharpen, twins

from opinsum import fused
from opinsum.special_ids import END, SEG, START

each_model = pytest.mark.parametrize("options", [{}, DEFAULT_OPTIONS], ids=["paper", "default"])


def sharp_twins(device, *sizes, **options):
    return [sharpen(model) for model in twins("Seq2Seq", device, *sizes, **options)]


@each_model
def test_loss_and_gradients(recurrence_device, options):
    source, target = random_ids([6, 0, 4], 20, recurrence_device, 0.3), random_ids([2, 1, 0], 20, recurrence_device)
    features = leaf(3, 6, 2, device=recurrence_device)
    assert_twins_agree(
        *sharp_twins(recurrence_device, 20, 8, 6, 5, feature_size=2, **options), *source, *target, features
    )


@each_model
def test_loss_and_gradients_at_the_papers_sizes(device, options):
    source = random_ids([128, 70, 101, 9] * 2, 2000, device, 0.05)
    assert_twins_agree(*sharp_twins(device, 2000, **options), *source, *random_ids([25, 3, 17, 20] * 2, 2000, device))


@pytest.mark.parametrize("option", DEFAULT_OPTIONS)
def test_each_option_alone(device, option):
    batch = *random_ids([9, 4], 20, device, 0.2), *random_ids([2, 3], 20, device)
    assert_twins_agree(*sharp_twins(device, 20, 8, 6, 5, **{option: True}), *batch)


def test_the_loss_is_the_mean_over_words_and_ends():
    model, batch = fused.Seq2Seq(20, 8, 6, 5), (*random_ids([9, 4], 20, "cpu"), *random_ids([2, 5], 20, "cpu"))
    assert_close(model(*batch), -model.score(*batch).sum() / 9)


def test_separate_units_make_their_order_irrelevant(device):
    model, target = sharpen(fused.Seq2Seq(20, 8, 6, 5, **DEFAULT_OPTIONS).to(device)), random_ids([4], 20, device)
    sources = torch.tensor([[6, 7, 8, SEG, 9, 10], [9, 10, SEG, 6, 7, 8], [6, 7, SEG, 8, 9, 10]], device=device)
    first, swapped, regrouped = (model.score(source[None], torch.tensor([6]), *target) for source in sources)
    assert_close(swapped, first)
    assert not torch.allclose(regrouped, first)


@each_model
def test_padding_may_hold_anything(device, options):
    model = sharpen(fused.Seq2Seq(20, 8, 6, 5, **options).to(device))
    (source, source_lengths), (target, target_lengths) = random_ids([9, 4], 20, device), random_ids([2, 5], 20, device)
    dirty = source.masked_fill(source == 0, 999), source_lengths, target.masked_fill(target == 0, -100), target_lengths
    assert_close(model(*dirty), model(source, source_lengths, target, target_lengths), 1e-7)


@each_model
def test_sources_and_targets_of_width_zero(device, options):
    model, reference = sharp_twins(device, 20, 8, 6, 5, **options)
    nothing = random_ids([0, 0], 20, device)
    assert_close(model(*nothing, *nothing), reference(*nothing, *nothing))
    assert_close(model.generate(*nothing, 2, 1, 3).scores, reference.generate(*nothing, 2, 1, 3).scores)


@each_model
def test_autocast(device, options):
    model, reference = twins("Seq2Seq", device, 200, 32, 16, 8, **options)
    source, target = random_ids([30, 11], 200, device, 0.1), random_ids([5, 8], 200, device)
    with torch.autocast(device.type, torch.bfloat16):
        loss, best = model(*source, *target), model.generate(*source, 3, 1, 5)
    loss.backward()
    reference(*source, *target).backward()
    assert_close(model.encoder.weight_hh_l0.grad, reference.encoder.weight_hh_l0.grad, 5e-2)
    assert_close(best.scores[:, 0], reference.score(*source, best.tokens[:, 0], best.lengths[:, 0]), 2e-2)


@each_model
@pytest.mark.gpu
def test_torch_compile_with_inductor(options):
    device = torch.device("cuda")  # on a CPU it takes a minute
    model = sharpen(fused.Seq2Seq(20, 8, 6, 5, **options).to(device))
    batch = *random_ids([9, 4], 20, device, 0.2), *random_ids([1, 3], 20, device)
    losses = [run(*batch) for run in (torch.compile(model, fullgraph=True), model)]
    assert_close(*losses)
    for pair in zip(*(torch.autograd.grad(loss, model.parameters()) for loss in losses), strict=True):
        assert_close(*pair)


def test_dropout_applies_to_training_only():
    model, source = fused.Seq2Seq(20, 8, 6, 5, dropout=0.5), random_ids([9], 20, "cpu")
    assert model(*source, *source) != model(*source, *source)
    assert torch.equal(model.generate(*source).scores, model.eval().generate(*source).scores)


@pytest.mark.parametrize(
    ("position", "replacement", "error", "message"),
    [
        (0, torch.full((2, 9), 20), ValueError, "source must lie between 0 and 19"),
        (0, torch.zeros(2, 9), TypeError, "source must have dtype int64"),
        (1, torch.tensor([10, 1]), ValueError, "source_lengths must lie between 0 and 9"),
        (2, torch.full((2, 3), -1), ValueError, "target must lie between"),
        (2, torch.full((3, 3), 7), ValueError, "target must have shape"),
        (3, torch.tensor([1]), ValueError, "target_lengths must have shape"),
    ],
)
def test_bad_arguments(position, replacement, error, message):
    batch = [*random_ids([9, 4], 20, "cpu"), *random_ids([1, 3], 20, "cpu")]
    batch[position] = replacement
    with pytest.raises(error, match=message):
        fused.Seq2Seq(20, 8, 6, 5)(*batch)


@pytest.mark.parametrize("reads_source", [False, True])
def test_each_tokens_score_and_attention_are_the_equations(reads_source):
    model = sharpen(fused.Seq2Seq(20, 8, 6, 5, context_output=reads_source))
    (source, source_lengths), (target, target_lengths) = random_ids([4, 7], 20, "cpu"), random_ids([2, 3], 20, "cpu")
    got = model.score_tokens(source, source_lengths, target, target_lengths)

    values = model.encoder(model.source_embedding(source[0, :4]))[0]

    def attention(h):
        return ((model.key(values) + model.query(h)).tanh() @ model.score_weight).softmax(0)

    words, state = [START, *target[0, :2].tolist(), END], (torch.zeros(6),) * 2
    for step, (fed, expected) in enumerate(pairwise(words)):
        weights = attention(state[0])
        state = model.decoder(torch.cat([model.target_embedding.weight[fed], weights @ values]), state)
        weights = attention(state[0]) if reads_source else weights
        features = torch.cat([state[0], weights @ values]) if reads_source else state[0]
        assert_close(got.log_probs[0, step], (model.output(features) + model.output_bias).log_softmax(0)[expected])
        assert_close(got.attention[0, step, :4], weights)
    assert not (got.log_probs[0, 3:].any() or got.attention[0, 3:].any() or got.attention[0, :, 4:].any())
