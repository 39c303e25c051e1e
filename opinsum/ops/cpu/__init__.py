"""The CPU backend: the SIMD kernels of csrc/cpu, in the fastest instruction set that this processor has."""

from torch import Tensor

from opinsum._cpu import (
    attention_backward,
    attention_forward,
    decoder_backward,
    decoder_forward,
    instruction_set,
    instruction_sets,
    loss_backward,
    loss_forward,
    lstm_backward,
    lstm_forward,
    product,
    scores_backward,
    thread_count,
    topk,
    use_instruction_set,
)
from opinsum.ops.cpu.search import BeamDecoder, WordChooser

__all__ = [
    "PROJECTS_VALUES",
    "BeamDecoder",
    "WordChooser",
    "attention_backward",
    "attention_forward",
    "decoder_backward",
    "decoder_fits",
    "decoder_forward",
    "describe",
    "instruction_set",
    "instruction_sets",
    "loss_backward",
    "loss_forward",
    "lstm_backward",
    "lstm_forward",
    "product",
    "scores_backward",
    "topk",
    "use_instruction_set",
]

# A CPU is bound by arithmetic, and sources are longer than targets: it projects each step's context instead.
PROJECTS_VALUES = False


def decoder_fits(keys: Tensor, hidden: int) -> bool:
    return True


def describe() -> dict[str, str]:
    kernel = f"C++ {instruction_set()}, threads: {thread_count()}"
    return dict.fromkeys(("linear", "lstm", "attention", "decoder", "loss", "topk", "search"), kernel)
