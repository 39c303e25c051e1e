import subprocess
import sys

import pytest
import torch
from numerics import DEFAULT_OPTIONS, random_ids
from torch.utils._python_dispatch import TorchDispatchMode

from opinsum import fused, ops
from opinsum.ops import dispatch

DIFFERENTIABLE = {"product", "lstm_forward", "attention_forward", "loss_forward", "decoder_forward"}
OTHERS = {"lstm_backward", "attention_backward", "scores_backward", "loss_backward", "decoder_backward", "topk"}


class Calls(TorchDispatchMode):
    """Keeps the first call of each of our ops."""

    def __init__(self):
        super().__init__()
        self.first = {}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "opinsum":
            self.first.setdefault(op.overloadpacket.__name__, (op, args))
        return op(*args, **(kwargs or {}))


@pytest.mark.parametrize("name", sorted(DIFFERENTIABLE | OTHERS))
def test_opcheck(device, name):
    with Calls() as calls:
        layer = fused.PeepholeLSTM(3, 4, bidirectional=True).to(device)
        layer(torch.randn(5, 2, 3, device=device))[0].sum().backward()
        inputs = [
            torch.randn(*shape, device=device, requires_grad=True) for shape in [(2, 3, 4), (2, 5, 4), (2, 5, 6), (4,)]
        ]
        ops.additive_attention(*inputs, torch.tensor([5, 2])).sum().backward()
        ops.beam_topk(torch.randn(2, 3, 9, device=device), torch.randn(2, 3, device=device), 4)
        model = fused.Seq2Seq(20, 6, 4, 3, **DEFAULT_OPTIONS).to(device)
        model(*random_ids([7, 3], 20, device), *random_ids([3, 3], 20, device)).backward()
    if name.startswith("decoder") and name not in calls.first:
        pytest.skip("this card decodes a word at a time")
    op, arguments = calls.first[name]
    arguments = [
        x.detach().requires_grad_(name in DIFFERENTIABLE and x.is_floating_point()) if torch.is_tensor(x) else x
        for x in arguments
    ]
    assert set(torch.library.opcheck(op, arguments).values()) == {"SUCCESS"}


def test_the_report_names_a_kernel_for_each_op():
    report = {op: kernel for op, device, kernel in ops.kernel_report() if device == "cpu"}
    assert all(report[op] for op in ("lstm", "attention", "beam_topk"))


def test_a_device_without_kernels_is_announced(monkeypatch):
    monkeypatch.delitem(dispatch.BACKENDS, "cpu")
    inputs = [torch.zeros(*shape) for shape in [(2, 3, 4), (2, 5, 4), (2, 5, 6), (4,)]]
    with pytest.warns(UserWarning, match="no kernels for cpu"):
        assert ops.additive_attention(*inputs).shape == (2, 3, 6)


def test_a_plain_training_step_stays_on_the_kernels():
    model = fused.Seq2Seq(20, 6, 4, 3, **DEFAULT_OPTIONS)
    with Calls() as calls:
        model(*random_ids([7, 3], 20, "cpu"), *random_ids([3, 3], 20, "cpu")).backward()
    assert {f"{op}_{way}" for op in ("lstm", "decoder", "loss") for way in ("forward", "backward")} <= set(calls.first)


def test_the_model_loads_no_text_library():
    program = "import sys, opinsum.fused, opinsum.ops; print({'nltk', 'scipy', 'opinsum.text'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
