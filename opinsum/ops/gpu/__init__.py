"""The GPU backend: Triton on any card from Ampere on, and CUDA for the recurrences on Hopper."""

from opinsum.kernels.adagrad import adagrad_dense, adagrad_rows
from opinsum.kernels.attention import attention_forward
from opinsum.kernels.attention_gradients import attention_backward, scores_backward
from opinsum.kernels.topk import topk
from opinsum.ops.gpu.products import loss_backward, loss_forward, product
from opinsum.ops.gpu.recurrence import (
    decoder_backward,
    decoder_forward,
    lstm_backward,
    lstm_forward,
)
from opinsum.ops.gpu.search import BeamDecoder, WordChooser

__all__ = [
    "BeamDecoder",
    "WordChooser",
    "adagrad_dense",
    "adagrad_rows",
    "attention_backward",
    "attention_forward",
    "decoder_backward",
    "decoder_forward",
    "loss_backward",
    "loss_forward",
    "lstm_backward",
    "lstm_forward",
    "product",
    "scores_backward",
    "topk",
]
