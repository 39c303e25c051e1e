"""Words that every hypothesis of a search must start with."""

import torch
import torch.nn.functional as F
from torch import Tensor

from opinsum.model.source import check_ids
from opinsum.ops.checks import check_integers, check_shapes, within
from opinsum.ops.modes import extremes, is_symbolic
from opinsum.ops.search import Beams
from opinsum.special_ids import END, PAD, START


def checked_prefix(
    prefix: Tensor | None, lengths: Tensor | None, source: Tensor, vocab_size: int, max_length: int
) -> Tensor | None:
    """-> the prefix, at most `max_length` wide, with PAD past each length."""
    if prefix is None:
        if lengths is not None:
            raise ValueError("prefix_lengths needs a prefix")
        return None
    sizes = check_shapes(source=(source, "B S"), prefix=(prefix, "B P"))
    lengths = torch.full((sizes["B"],), sizes["P"], device="cpu") if lengths is None else lengths
    placed = check_ids("prefix", prefix, lengths, vocab_size)
    check_integers("the prefix's length, which counts towards max_length,", lengths, max_length)
    given = within(placed, prefix.shape[1])
    if prefix.is_cpu and not is_symbolic(prefix):
        reserved = given & ((prefix == PAD) | (prefix == START) | (prefix == END))
        if extremes(reserved.sum())[1]:
            raise ValueError(
                "prefix must hold words only, not padding, start or end: give prefix_lengths if it is padded"
            )
    return prefix.long().where(given, PAD)[:, :max_length]


def force_words(beams: Beams, grown: Beams, words: Tensor, log_probs: Tensor) -> Beams:
    """`grown`, except that a source whose word [B,1] is not PAD keeps only its first beam, extended by that word."""
    width = grown.scores.shape[1]
    history = beams.tokens[:, :1].expand(-1, width, -1)
    tokens = torch.cat([history, F.pad(words, (0, width - 1), value=PAD)[..., None]], 2)
    scores = F.pad(beams.scores[:, :1] + log_probs, (0, width - 1), value=-torch.inf)
    free = words == PAD
    tokens[..., -1].masked_fill_(scores.isneginf(), PAD)
    return Beams(grown.tokens.where(free[..., None], tokens), grown.scores.where(free, scores), grown.parents * free)
