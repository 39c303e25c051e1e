"""From the decoder's state to the next word: the softmax, its forms with prior knowledge, and copying."""

from typing import ClassVar, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from opinsum.model.op_sets import OpSet
from opinsum.ops.checks import check_shapes

Output = Literal["softmax", "log-linear", "factor-graph"]


class TagFactors(nn.Module):
    """Rossiello et al.'s scores for the tags φ(y) of a word y, folded into a softmax's matrix and bias.

    The log-linear output adds (A x + a) · φ(y) to the logit. The factor graph also adds φ(previous word) · U φ(y),
    for which φ(previous word) joins the features x. `weight` is [A U a], and starts at zero: the plain softmax.
    """

    tags: Tensor

    def __init__(self, tags: Tensor, feature_size: int, transitions: bool) -> None:
        super().__init__()
        self.transitions, count = transitions, tags.shape[1]
        self.register_buffer("tags", tags.to(torch.get_default_dtype()), persistent=False)
        self.weight = nn.Parameter(torch.zeros(count, feature_size + count * transitions + 1))

    def extend(self, features: Tensor, previous: Tensor) -> Tensor:
        return torch.cat([features, F.embedding(previous, self.tags)], -1) if self.transitions else features

    def fold(self, ops: OpSet, weight: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        added = ops.linear(self.tags, self.weight.T)
        return F.pad(weight, (0, added.shape[1] - 1 - weight.shape[1])) + added[:, :-1], bias + added[:, -1]


class OutputLayer(nn.Module):
    """The last part of `Seq2Seq`, which inherits it. Every form of it is softmax(features @ weight.T + bias)."""

    ops: ClassVar[OpSet]
    target_embedding: nn.Embedding
    dropout: nn.Dropout

    def _add_output_layer(
        self, hidden_size: int, copy: bool, tied: bool, with_context: bool, kind: Output, word_tags: Tensor | None
    ) -> None:
        vocab_size, embed_size = self.target_embedding.weight.shape
        if kind not in ("softmax", "log-linear", "factor-graph"):
            raise ValueError(f'output_layer must be "softmax", "log-linear" or "factor-graph", not {kind!r}')
        if (kind == "softmax") != (word_tags is None):
            raise ValueError("the log-linear and factor-graph outputs need word_tags, and the softmax takes none")
        both = 3 * hidden_size  # the state and the context
        width = embed_size if tied else both if with_context else hidden_size
        self._context_output, self._reads_source = with_context, copy or tied or with_context
        self.copy_gate = nn.Linear(both, 1) if copy else None
        self.readout = nn.Linear(both, embed_size) if tied else None
        self.output = None if tied else nn.Linear(width, vocab_size, bias=False)
        self.output_bias = nn.Parameter(torch.zeros(vocab_size))
        self.tag_factors = None
        if word_tags is not None:
            check_shapes(model=(self.output_bias, "V"), word_tags=(word_tags, "V T"))
            if not (word_tags.abs() <= 1).all():  # the search kernels rely on it
                raise ValueError("word_tags must lie between -1 and 1")
            self.tag_factors = TagFactors(word_tags, width, transitions=kind == "factor-graph")

    def _read_out(
        self, states: Tensor, context: Tensor | None, previous: Tensor, training: bool
    ) -> tuple[Tensor, Tensor | None]:
        """-> the features, and the logit of generating rather than copying. Each state was fed `previous`."""
        features, gate = states, None
        if context is not None and self._reads_source:
            both = torch.cat([states, context], -1)
            if self.copy_gate is not None:
                gate = self.ops.linear(both, self.copy_gate.weight, self.copy_gate.bias)[..., 0]
            if self.readout is not None:
                features = self.ops.linear(both, self.readout.weight, self.readout.bias).tanh()
            elif self._context_output:
                features = both
        features = F.dropout(features, self.dropout.p, training)
        return features if self.tag_factors is None else self.tag_factors.extend(features, previous), gate

    def _weight_and_bias(self) -> tuple[Tensor, Tensor]:
        plain = (self.target_embedding if self.output is None else self.output).weight, self.output_bias
        return plain if self.tag_factors is None else self.tag_factors.fold(self.ops, *plain)
