"""Finds the SEG-separated units of a source without waiting for the device."""

import torch
import torch.nn.functional as F
from torch import Tensor

from opinsum.ops.lstm import Spans
from opinsum.special_ids import SEG


def unit_spans(source: Tensor, live: Tensor) -> tuple[Spans, Tensor]:
    """-> the units as spans of the flattened source, longest first, and which positions [B,S] are words.

    The number of units is unknown on the host, so there is a span for every position, and most are empty.
    """
    is_word = live & (source != SEG)
    steps = source.shape[1]
    positions = torch.arange(steps, device=source.device)
    ends = positions.where(~is_word, steps).flip(1).cummin(1).values.flip(1)
    words_left = ends - positions
    is_first = F.pad(words_left, (1, 0))[:, :-1] == 0  # inductor cannot pad the bools themselves
    # Narrow keys halve the passes of the GPU's radix sort.
    narrow = not torch.compiler.is_compiling() and steps < 2**15
    lengths = (words_left * is_first).to(torch.int16 if narrow else torch.int32)
    lengths, starts = lengths.flatten().sort(descending=True, stable=True)
    return Spans(starts, lengths.long()), is_word
