"""From the decoder's state to the next word: the softmax, its forms with prior knowledge, and copying."""

from collections.abc import Callable
from typing import ClassVar, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from opinsum.model.op_sets import OpSet
from opinsum.model.submodules import is_matrix, is_plain, table
from opinsum.ops.checks import check_shapes
from opinsum.ops.dispatch import is_exact
from opinsum.ops.loss import IGNORED, picked
from opinsum.ops.modes import is_symbolic
from opinsum.ops.search import Copying, Rules, WordChooser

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

    def forward(self, ops: OpSet) -> Tensor:
        """What the tags add to each word's weights and, in the last column, to its bias."""
        return ops.linear(self.tags, self.weight.T)


class _CalledChooser(WordChooser):
    """Gets the logits from a function, and assumes nothing of them."""

    def __init__(
        self, logits: Callable[[Tensor], Tensor], bias: Tensor, source: Tensor, rules: Rules, width: int
    ) -> None:
        self._logits, self.bias, self.source, self.rules, self.width = logits, bias, source, rules, width

    def logits(self, features: Tensor) -> Tensor:
        return self._logits(features)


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
        self._output_width, self.tag_factors = width, None
        if word_tags is not None:
            check_shapes(model=(self.output_bias, "V"), word_tags=(word_tags, "V T"))
            if not is_symbolic(word_tags) and not (word_tags.abs() <= 1).all():  # the search kernels rely on it
                raise ValueError("word_tags must lie between -1 and 1")
            self.tag_factors = TagFactors(word_tags, width, transitions=kind == "factor-graph")

    def _project(self, layer: nn.Module, inputs: Tensor) -> Tensor:
        """Applies a linear layer, or what took its place."""
        if is_plain(layer, nn.Linear):
            return self.ops.linear(inputs, layer.weight, layer.bias)
        return layer(inputs.to(self.output_bias.dtype)).to(inputs.dtype)

    def _dropped(self, values: Tensor, dropout: bool) -> Tensor:
        return self.dropout(values) if dropout else values

    def _word_vectors(self) -> Tensor:
        return table(self.target_embedding, self.output_bias.shape[0], self.output_bias.device)

    def _read_out(
        self, states: Tensor, context: Tensor | None, attention: Tensor, previous: Tensor, dropout: bool
    ) -> tuple[Tensor, Copying | None]:
        """-> the features, and what to copy by. Each state was fed `previous`."""
        features, copying = states, None
        if context is not None and self._reads_source:
            both = torch.cat([states, context], -1)
            if (gate := self.copy_gate) is not None:
                copying = Copying(self._project(gate, both)[..., 0], attention)
            if (readout := self.readout) is not None:
                features = self._project(readout, both).tanh()
            elif self._context_output:
                features = both
        features = self._dropped(features, dropout)
        return features if self.tag_factors is None else self.tag_factors.extend(features, previous), copying

    def _log_probs(
        self, features: Tensor, copying: Copying | None, source: Tensor, words: Tensor, counted: Tensor
    ) -> Tensor:
        """The log-probability of each of words [B,T], and zero where it is not counted."""
        targets = words.where(counted, IGNORED).flatten()
        if self._output_is_plain():
            log_probs = self.ops.target_log_probs(features.flatten(0, 1), *self._weight_and_bias(), targets)
        else:
            log_probs = picked(self._logits()(features).flatten(0, 1), targets)
        log_probs = log_probs.view_as(words)
        if copying is None:
            return log_probs
        gate, attention = copying
        copied = (attention * (source[:, None] == words[..., None])).sum(-1, dtype=log_probs.dtype)
        log_copied = copied.clamp_min(torch.finfo(copied.dtype).tiny).log()
        return (F.logsigmoid(gate) + torch.logaddexp(log_probs, log_copied - gate)) * counted

    def _word_chooser(self, source: Tensor, rules: Rules, width: int, bounded: bool) -> WordChooser:
        """The kernels need features that are `bounded` by -1 and 1, which a hook need not leave them."""
        if bounded and self._output_is_plain():
            return self.ops.word_chooser(*self._weight_and_bias(), source, rules, width, is_exact(self.output_bias))
        return _CalledChooser(self._logits(), self.output_bias, source, rules, width)

    def _output_is_plain(self) -> bool:
        return self.output is None or is_matrix(self.output)

    def _weight_and_bias(self) -> tuple[Tensor, Tensor]:
        weight = self._word_vectors() if self.output is None else self.output.weight
        if self.tag_factors is None:
            return weight, self.output_bias
        added = self.tag_factors(self.ops)
        return F.pad(weight, (0, added.shape[1] - 1 - weight.shape[1])) + added[:, :-1], self.output_bias + added[:, -1]

    def _logits(self) -> Callable[[Tensor], Tensor]:
        """The function from features to logits, for where the kernels cannot keep those to themselves."""
        output = self.output
        if output is None or is_matrix(output):
            weight, bias = self._weight_and_bias()
            return lambda features: self.ops.linear(features, weight, bias)
        added = None if self.tag_factors is None else self.tag_factors(self.ops)

        def logits(features: Tensor) -> Tensor:
            plain = self._project(output, features[..., : self._output_width]) + self.output_bias
            return plain if added is None else plain + self.ops.linear(features, added[:, :-1]) + added[:, -1]

        return logits
