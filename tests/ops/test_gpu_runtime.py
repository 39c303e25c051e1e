"""Streams, graphs, devices, sizes and untrusted lengths on a real GPU."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from numerics import DEFAULT_OPTIONS, assert_close, random_ids, sharpen, twins

from opinsum import fused
from opinsum.ops import additive_attention, beam_topk

pytestmark = pytest.mark.gpu


def all_ops(device):
    """A function of one tensor [4,S,20] that runs each public op, forward and backward."""
    layer = fused.PeepholeLSTM(20, 10, batch_first=True, bidirectional=True).to(device)

    def run(x, lengths=None):
        x = x.detach().requires_grad_()
        states = layer(x, lengths=lengths)[0]
        context = additive_attention(states[:, :3], states, x, x[0, 0], lengths)
        gradient = torch.autograd.grad(context.square().sum(), x)[0]
        return torch.cat([gradient.flatten(), beam_topk(context, context[..., 0], 2)[0].flatten()])

    return run


def test_a_graph_captured_on_a_side_stream_sees_new_inputs():
    run, x = all_ops("cuda"), torch.randn(4, 9, 20, device="cuda")
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        first = run(x)
    side.synchronize()
    assert_close(first, run(x))
    with torch.cuda.graph(graph):
        result = run(x)
    x.normal_()
    graph.replay()
    assert_close(result, run(x))
    assert not torch.allclose(result, first)


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_a_device_that_is_not_the_current_one():
    x, results = torch.randn(4, 9, 20), []
    for device in ("cuda:0", "cuda:1"):
        torch.manual_seed(0)
        results.append(all_ops(device)(x.to(device)))
    assert results[1].device.index == 1
    assert_close(*results)


def test_lengths_on_the_gpu_are_clamped():
    run, x = all_ops("cuda"), torch.randn(4, 9, 20, device="cuda")
    wild, tame = torch.tensor([[2**40, -5, 10, 3], [9, 0, 9, 3]], device="cuda")
    assert_close(run(x, wild), run(x, tame))


def test_new_lengths_compile_nothing(monkeypatch):
    import triton

    run = all_ops("cuda")
    for steps in (9, 200):
        run(torch.randn(4, steps, 20, device="cuda"))
    compiled = []
    monkeypatch.setattr(triton.knobs.runtime, "jit_post_compile_hook", lambda **kernel: compiled.append(kernel["repr"]))
    for steps in range(3, 303, 3):
        run(torch.randn(4, steps, 20, device="cuda"))
    assert not compiled


def test_more_than_two_to_the_31_elements():
    if torch.cuda.mem_get_info()[0] < 45e9:
        pytest.skip("needs 45 GB of free GPU memory")
    logits = torch.randn(5400, 20, 20_000, device="cuda", dtype=torch.float16)
    scores = torch.randn(5400, 20, device="cuda")
    assert torch.equal(beam_topk(logits, scores, 20)[2][-1:], beam_topk(logits[-1:], scores[-1:], 20)[2])

    values, weight = logits.view(72, 100_000, 300), torch.randn(4, device="cuda").half()
    query, keys = values[:, :1, :4], values[..., :4]
    last = additive_attention(query[-1:], keys[-1:], values[-1:], weight)
    assert_close(additive_attention(query, keys, values, weight)[-1:], last, 2e-3)
    del logits, values, query, keys

    layer, x = fused.PeepholeLSTM(4, 150, batch_first=True).cuda(), torch.randn(36_000, 100, 4, device="cuda")
    with torch.no_grad():
        assert_close(layer(x)[0][-1:], layer(x[-1:])[0])
    torch.cuda.empty_cache()


def test_tf32_is_off_until_torch_asks_for_it(monkeypatch):
    layer, reference = twins("PeepholeLSTM", "cuda", 300, 150)
    x = torch.randn(64, 32, 300, device="cuda")
    want = reference(x.double())[0]
    assert_close(layer(x)[0], want, 1e-6)
    monkeypatch.setattr(torch.backends.cuda.matmul, "allow_tf32", True)
    assert 1e-5 < (layer(x)[0] - want).norm() / want.norm() < 2e-3


@pytest.mark.parametrize("options", [{}, DEFAULT_OPTIONS])
def test_replayed_searches_see_new_sources_and_new_weights(options):
    model, reference = twins("Seq2Seq", "cuda", 300, 24, 16, 8, **options)
    for longest in (40, 33, 21, 40):
        source = random_ids([longest, 7], 300, "cuda", separators=0.1)
        for twin in (model, reference):
            sharpen(twin, 1.4).output_bias.data[3] += 4
        got, want = (twin.generate(*source, 4, 2, 20) for twin in (model, reference))
        assert torch.equal(got.tokens, want.tokens)
        assert_close(got.scores, want.scores)


def test_threads_share_a_model():
    model = sharpen(fused.Seq2Seq(300, 24, 16, 8, **DEFAULT_OPTIONS).cuda())
    sources = [random_ids([40, 7], 300, "cuda", separators=0.1) for _ in range(12)]

    def search(source):
        return model.generate(*source, 4, 2, 9).tokens.tolist()

    alone = list(map(search, sources))
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(search, sources)) == alone
