import pytest
import torch
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from opinsum.ops import beam_topk


def assert_exact(logits, beam_scores, k):
    """Against a stable sort in float64."""
    log_probs = logits.double().log_softmax(-1).nan_to_num(-torch.inf, neginf=-torch.inf)
    flat = (log_probs + beam_scores.double()[..., None]).flatten(1)
    want, order = (part[:, :k] for part in flat.sort(descending=True, stable=True))
    scores, beams, tokens = beam_topk(logits, beam_scores, k)
    torch.testing.assert_close(scores.double(), want, rtol=1e-6, atol=2e-5)
    chosen = beams * logits.shape[2] + tokens
    # Float32 may swap two candidates that differ by a rounding error, but never two that are equal.
    gaps = (flat.gather(1, chosen) - want).abs()
    assert ((chosen == order) | ((gaps > 0) & (gaps < 5e-6))).all()


@pytest.mark.parametrize("sizes", [(2, 3, 7, 21), (1, 1, 1, 1), (2, 5, 300, 5), (1, 20, 1000, 20), (1, 2, 700, 100)])
def test_awkward_sizes(kernel_device, sizes):
    batch, width, words, k = sizes
    assert_exact(torch.randn(batch, width, words).to(kernel_device), torch.randn(batch, width).to(kernel_device), k)


@pytest.mark.parametrize("sizes", [(8, 20, 20_000, 20), (2, 20, 50_257, 20), (1, 100, 16_384, 300)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_real_sizes_with_frequent_words_first(device, sizes, dtype):
    batch, width, words, k = sizes
    logits = torch.randn(batch, width, words) - torch.arange(1, words + 1).log()
    assert_exact(logits.to(device, dtype), torch.randn(batch, width).to(device), k)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(1, 9), st.integers(2, 900), st.floats(0, 1), st.data())
def test_any_shape_with_ties_and_bans(device, width, words, banned, data):
    logits = torch.randint(3, (2, 1, words)).float().masked_fill(torch.rand(2, 1, words) < banned, -torch.inf)
    k = data.draw(st.integers(1, min(width * words, 150)))
    assert_exact(logits.expand(2, width, words).to(device), torch.zeros(2, width, device=device), k)


def test_equal_logits_go_to_the_lowest_index(kernel_device):
    zeros = torch.zeros(1, 3, 400, device=kernel_device)
    _, beams, tokens = beam_topk(zeros, zeros[..., 0], 5)
    assert beams.tolist() == [[0] * 5] and tokens.tolist() == [[0, 1, 2, 3, 4]]


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_impossible_rows(kernel_device, dtype):
    logits = torch.full((3, 2, 300), -torch.inf, dtype=dtype)
    logits[1, 1, [1, 290]] = 0.5
    logits[2] = torch.randn(2, 300)
    beam_scores = torch.tensor([[0, 0], [0, 0], [-torch.inf, -torch.inf]], dtype=dtype)
    assert_exact(logits.to(kernel_device), beam_scores.to(kernel_device), 6)


def test_large_offsets_cost_no_accuracy(kernel_device):
    assert_exact((torch.randn(1, 3, 500) + 1e4).to(kernel_device), torch.zeros(1, 3, device=kernel_device), 4)


def test_nan_stays_in_bounds_and_in_its_row(kernel_device):
    logits = torch.randn(2, 3, 500)
    logits[0, 1, 7], logits[0, 2] = torch.nan, torch.inf
    scores, beams, tokens = beam_topk(logits.to(kernel_device), torch.zeros(2, 3, device=kernel_device), 8)
    assert beams.min() >= 0 and beams.max() < 3 and tokens.min() >= 0 and tokens.max() < 500
    assert scores[1].isfinite().all()


@pytest.mark.parametrize("k", [0, 13])
def test_k_out_of_range(k):
    with pytest.raises(ValueError, match="between 1 and the 12 candidates"):
        beam_topk(torch.zeros(1, 3, 4), torch.zeros(1, 3), k)
