"""The CPU backend: the SIMD kernels of csrc/cpu, in the fastest instruction set that this processor has."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad

from opinsum import _cpu
from opinsum.ops.cpu import layer, reader, search
from opinsum.ops.cpu.memory import recycling_last_output

product = _cpu.product
lstm_forward = recycling_last_output(_cpu.lstm_forward)
lstm_backward = _cpu.lstm_backward
attention_forward = _cpu.attention_forward
attention_backward = _cpu.attention_backward
scores_backward = _cpu.scores_backward
decoder_forward = _cpu.decoder_forward
decoder_backward = _cpu.decoder_backward
loss_forward = recycling_last_output(_cpu.loss_forward)
loss_backward = _cpu.loss_backward
topk = _cpu.topk
adagrad_rows = _cpu.adagrad_rows
Layer = layer.Layer
fingerprint = layer.fingerprint
Reader = reader.Reader
BeamDecoder = search.BeamDecoder
WordChooser = search.WordChooser
Search = search.Search

instruction_sets = _cpu.instruction_sets
instruction_set = _cpu.instruction_set
use_instruction_set = _cpu.use_instruction_set


def adagrad_dense(
    parameters: Sequence[Tensor], squares: Sequence[Tensor], grads: Sequence[Tensor], rate: Tensor, eps: float
) -> None:
    """Torch's own kernel is already bound by memory."""
    steps = torch.zeros(len(parameters))  # only a decaying rate would read these
    tensors = map(list, (parameters, grads, squares, steps))
    adagrad(*tensors, fused=True, lr=float(rate), weight_decay=0, lr_decay=0, eps=eps, maximize=False)  # type: ignore[misc, arg-type]


def describe() -> dict[str, str]:
    kernel = f"C++ {instruction_set()}, threads: {_cpu.thread_count()}"
    return dict.fromkeys(("linear", "lstm", "attention", "decoder", "loss", "beam_topk", "search"), kernel)
