import torch
from numerics import assert_close

from opinsum.ops.adagrad import adagrad


def test_dense_and_sparse_updates_are_torchs(kernel_device):
    parameters = [torch.randn(shape).to(kernel_device) for shape in [(9, 130), (3, 500), (1,)]]
    squares, expected = [torch.zeros_like(p) for p in parameters], [p.clone() for p in parameters]
    rival = torch.optim.Adagrad(expected, 0.1)
    for _ in range(2):
        ids = torch.tensor([3] * 70 + [8, 0, 1, 8])[torch.randperm(74)]
        rows = torch.sparse_coo_tensor(ids[None], torch.randn(74, 130), (9, 130), check_invariants=True)
        grads = [rows.to(kernel_device), *map(torch.randn_like, parameters[1:])]
        adagrad(parameters, grads, squares, torch.tensor(0.1, device=kernel_device))
        for parameter, grad in zip(expected, grads, strict=True):
            parameter.grad = grad.to_dense()
        expected[0].grad[0] = 0  # padding
        rival.step()
    for got, want in zip(parameters, expected, strict=True):
        assert_close(got, want, 1e-6)
