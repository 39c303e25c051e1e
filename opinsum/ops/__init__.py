"""Fused ops. Each file holds one op's plain PyTorch reference, checks and registration."""

from opinsum.ops.attention import additive_attention
from opinsum.ops.dispatch import kernel_report
from opinsum.ops.topk import beam_topk

__all__ = ["additive_attention", "beam_topk", "kernel_report"]
