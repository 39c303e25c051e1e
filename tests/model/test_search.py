from itertools import product

import pytest
import torch
from numerics import DEFAULT_OPTIONS, assert_close, random_ids, sharpen, twins

from opinsum import eager, fused
from opinsum.special_ids import END, TITLE

each_model = pytest.mark.parametrize("options", [{}, DEFAULT_OPTIONS], ids=["paper", "default"])


def sentences(best, row=0):
    found = zip(best.tokens[row].tolist(), best.lengths[row].tolist(), best.scores[row].tolist(), strict=True)
    return [tuple(tokens[:length]) for tokens, length, score in found if score > -torch.inf]


def rescored(model, source, lengths, best):
    width = best.scores.shape[1]
    repeated = source.repeat_interleave(width, 0), lengths.repeat_interleave(width)
    return model.score(*repeated, best.tokens.flatten(0, 1), best.lengths.flatten()).view_as(best.scores)


def random_rules(batch, words, device):
    bonus = torch.randn(batch, words).masked_fill(torch.rand(batch, words) < 0.2, -torch.inf)
    bonus[:, END] = 2
    return {"word_bonus": bonus.to(device), "no_repeat_ngram": 2, "use_once": (torch.rand(words) < 0.5).to(device)}


def assert_same_search(model, reference, *arguments, **rules):
    got, want = model.generate(*arguments, **rules), reference.generate(*arguments, **rules)
    assert torch.equal(got.tokens, want.tokens) and torch.equal(got.lengths, want.lengths)
    assert_close(got.scores, want.scores)


@each_model
def test_agrees_with_the_reference(kernel_device, options):
    pair = [sharpen(model) for model in twins("Seq2Seq", kernel_device, 140, 8, 6, 5, **options)]
    source = random_ids([5, 2], 12, kernel_device, 0.2)
    assert_same_search(*pair, *source, 3, 2, 4, **random_rules(2, 140, kernel_device))


@each_model
@pytest.mark.parametrize("lengths", [[100], [700, 90, 0, 333, 64]])
@pytest.mark.parametrize("ruled", [False, True])
def test_agrees_with_the_reference_at_the_papers_sizes(device, options, lengths, ruled):
    pair = [sharpen(model) for model in twins("Seq2Seq", device, 3001, **options)]
    rules = random_rules(len(lengths), 3001, device) if ruled else {}
    assert_same_search(*pair, *random_ids(lengths, 200, device, 0.05), 20, 3, 7, **rules)


@each_model
@pytest.mark.parametrize("module", [fused, eager])
def test_a_beam_that_holds_every_sequence_is_exhaustive(device, options, module):
    model, (source, length) = sharpen(module.Seq2Seq(8, 8, 6, 5, **options).to(device)), random_ids([5], 8, device)
    everything = [words for size in (1, 2, 3) for words in product([TITLE, 6, 7], repeat=size)]
    best = model.generate(source, length, beam_size=45, max_length=3)
    assert sorted(sentences(best)) == sorted(everything)
    assert_close(best.scores[:, :39], rescored(model, source, length, best)[:, :39])
    assert (best.scores[0, :38] >= best.scores[0, 1:39]).all() and not best.lengths[0, 39:].any()
    assert not (best.tokens * (torch.arange(3, device=device) >= best.lengths[..., None])).any()


@each_model
def test_each_hypothesis_scores_the_same_again(device, options):
    model, source = sharpen(fused.Seq2Seq(300, 24, 16, 8, **options).to(device)), random_ids([30, 8], 300, device, 0.1)
    best = model.generate(*source, 6, 1, 12, **random_rules(2, 300, device))
    assert_close(best.scores, rescored(model, *source, best))


@each_model
def test_a_source_alone_and_in_a_batch(device, options):
    model = sharpen(fused.Seq2Seq(300, 24, 16, 8, **options).to(device))
    source, lengths = random_ids([9, 150, 40], 300, device, 0.1)
    alone, together = model.generate(source[:1, :9], lengths[:1], 5, 2, 9), model.generate(source, lengths, 5, 2, 9)
    assert sentences(alone) == sentences(together)


@pytest.mark.parametrize("n", [1, 2, 3])
def test_no_ngram_twice_and_the_length_limits(device, n):
    model, source = sharpen(fused.Seq2Seq(20, 8, 6, 5).to(device)), random_ids([5], 20, device)

    def repeats(words):
        ngrams = [words[i : i + n] for i in range(len(words) - n + 1)]
        return len(set(ngrams)) < len(ngrams)

    assert any(map(repeats, sentences(model.generate(*source, 4, 10, 12))))
    found = sentences(model.generate(*source, 4, 10, 12, no_repeat_ngram=n))
    assert len(found) == 4 and all(10 <= len(words) <= 12 and not repeats(words) for words in found)


def test_bans_and_words_used_once(device):
    model, source = fused.Seq2Seq(20, 8, 6, 5).to(device), random_ids([5], 20, device)
    bonus, once = torch.zeros(20, device=device), torch.arange(20, device=device) == 7
    bonus[7], bonus[8:] = 9, -torch.inf
    for words in sentences(model.generate(*source, 4, 5, 5, word_bonus=bonus, use_once=once)):
        assert words.count(7) == 1 and set(words) <= {TITLE, 6, 7}


def test_a_length_penalty_only_reorders():
    model, source = fused.Seq2Seq(8, 8, 6, 5), random_ids([5], 8, "cpu")
    plain, best = (model.generate(*source, 39, 1, 3, length_penalty=penalty) for penalty in (0.0, 1.0))
    per_word = (best.scores / (best.lengths + 1))[0]
    assert (per_word[:-1] >= per_word[1:]).all()
    assert sentences(best) != sentences(plain) and sorted(sentences(best)) == sorted(sentences(plain))


@pytest.mark.parametrize(
    "limits", [{"beam_size": 0}, {"min_length": 9, "max_length": 8}, {"word_bonus": torch.zeros(7)}]
)
def test_bad_arguments(limits):
    with pytest.raises(ValueError, match=next(iter(limits))):
        fused.Seq2Seq(8, 8, 6, 5).generate(*random_ids([5], 8, "cpu"), **limits)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"beam_size": 10**9}, "beam_size must lie between 1 and 1024"),
        ({"max_length": 10**12}, "max_length must lie between 0 and 4096"),
        ({"length_penalty": torch.nan}, "length_penalty must be finite"),
        ({"prefix": torch.tensor([[6, END]])}, "words only"),
        ({"prefix": torch.tensor([[8]])}, "prefix must lie between 0 and 7"),
        ({"prefix": torch.tensor([[6], [6]])}, "prefix must have shape"),
        ({"prefix": torch.tensor([[6, 6]]), "max_length": 1}, "counts towards max_length"),
        ({"prefix_lengths": torch.tensor([1])}, "needs a prefix"),
    ],
)
def test_absurd_sizes_and_bad_prefixes(options, message):
    with pytest.raises(ValueError, match=message):
        fused.Seq2Seq(8, 8, 6, 5).generate(*random_ids([5], 8, "cpu"), **options)


@each_model
@pytest.mark.parametrize("module", [fused, eager])
def test_a_prefix_gives_the_best_sentences_that_start_with_it(device, options, module):
    model, source = sharpen(module.Seq2Seq(8, 8, 6, 5, **options).to(device)), random_ids([5, 3, 4, 2], 8, device)
    prefix, lengths = torch.tensor([[7, 6, 99, 0], [0, 0, 0, 0], [6, 6, 7, 0], [6, 7, 7, 7]]), [2, 0, 3, 1]
    everything = model.generate(*source, 39, max_length=3)
    best = model.generate(*source, 39, max_length=3, prefix=prefix.to(device), prefix_lengths=torch.tensor(lengths))
    for row, length in enumerate(lengths):
        start = tuple(prefix[row, :length].tolist())
        assert sentences(best, row) == [words for words in sentences(everything, row) if words[:length] == start]
    found = best.scores.isfinite()
    assert_close(best.scores[found], rescored(model, *source, best)[found])


def test_a_prefix_may_hold_banned_words_and_counts_for_the_rules(kernel_device):
    model, source = sharpen(fused.Seq2Seq(12, 8, 6, 5).to(kernel_device)), random_ids([5], 12, kernel_device)
    bonus = torch.tensor([0] * 6 + [-torch.inf, 50, 0, 0, 0, 0], device=kernel_device)
    prefix = torch.tensor([[6, 7]], device=kernel_device)
    best = model.generate(*source, 2, 3, 3, word_bonus=bonus, no_repeat_ngram=1, prefix=prefix)
    assert [(words[:2], words[2] in (6, 7)) for words in sentences(best)] == [((6, 7), False)] * 2
    assert_close(best.scores, rescored(model, *source, best))


@each_model
def test_details_are_those_of_each_hypothesis(device, options):
    model = sharpen(fused.Seq2Seq(8, 8, 6, 5, dropout=0.5, **options).to(device))
    source = random_ids([5, 3], 8, device)
    best = model.generate(*source, 14, 1, 2, return_details=True)  # only 12 sentences exist
    assert_close(best.log_probs.sum(-1)[:, :12], best.scores[:, :12])
    assert best.log_probs.sum(-1)[:, 12:].isneginf().all() and not best.attention[:, 12:].any()
    want = model.eval().score_tokens(*source, best.tokens[:, 5], best.lengths[:, 5])
    assert_close(best.log_probs[:, 5], want.log_probs)
    assert_close(best.attention[:, 5], want.attention)
