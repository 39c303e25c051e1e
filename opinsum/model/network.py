"""From a source and the words so far to the decoder's states, on the kernels wherever the submodules allow."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from opinsum.model.called_decoder import CalledDecoder
from opinsum.model.cells import PlainCell, PlainEncoder
from opinsum.model.layers import PeepholeLSTM, PeepholeLSTMCell
from opinsum.model.op_sets import OpSet
from opinsum.model.output import OutputLayer, TagFactors
from opinsum.model.source import FeatureTables, Source
from opinsum.model.submodules import is_matrix, is_plain
from opinsum.model.units import unit_spans
from opinsum.ops.checks import within
from opinsum.ops.decoder import DecoderWeights, Memory
from opinsum.ops.dispatch import is_exact
from opinsum.ops.lstm import Spans
from opinsum.ops.search import BeamDecoder, WordInput
from opinsum.special_ids import END, PAD, SEG, START


class Encoded(NamedTuple):
    """A source's ids, what the decoder attends to and, with separate units, its own bias of the decoder's gates."""

    ids: Tensor
    memory: Memory
    shift: Tensor | None


class Network(OutputLayer):
    """The encoder and decoder of `Seq2Seq`, which inherits them."""

    embed_size: int
    hidden_size: int
    source_embedding: nn.Embedding
    feature_tables: FeatureTables
    encoder: PeepholeLSTM | PlainEncoder
    key: nn.Linear
    query: nn.Linear
    score_weight: nn.Parameter
    decoder: PeepholeLSTMCell | PlainCell
    overview: nn.Linear | None
    _is_lstm: bool

    def _encode(self, source: Source, dropout: bool) -> Encoded:
        vectors = self._dropped(self.source_embedding(source.ids), dropout)
        if source.features is not None:
            vectors = torch.cat([vectors, self.feature_tables(source.features).to(vectors.dtype)], -1)
        values, is_word = self._run_encoder(vectors, source)
        shift = None
        if self.overview is not None and is_word is not None:
            shift = self._project(self.overview, values.sum(1) / is_word.sum(1, keepdim=True).clamp_min(1))
        return Encoded(source.ids, Memory(self._project(self.key, values), values, source.lengths), shift)

    def _run_encoder(self, vectors: Tensor, source: Source) -> tuple[Tensor, Tensor | None]:
        """-> values [B,S,2H] and, for separate units, which positions [B,S] are words."""
        batch, steps = source.ids.shape
        encoder: Any = self.encoder
        if not self._is_lstm:
            live = within(source.lengths, steps)
            read = live if self.overview is None else live & (source.ids != SEG)
            return encoder(vectors, read), read
        if self.overview is None:
            spans, is_word = Spans.of_padded(batch, steps, source.lengths, vectors.device), None
        else:
            spans, is_word = unit_spans(source.ids, within(source.lengths, steps))
        if is_plain(encoder, PeepholeLSTM):
            return encoder.over_spans(vectors.flatten(0, 1), spans)[0].unflatten(0, (batch, steps)), is_word
        if is_word is None:
            return encoder(vectors, lengths=source.lengths)[0], None
        return encoder(vectors, _units=spans)[0] * is_word[..., None], is_word  # their sum must hold words only

    def _force(self, source: Encoded, target: Tensor, lengths: Tensor, dropout: bool) -> tuple[Tensor, Tensor, Tensor]:
        """-> for each target word and end [B,T+1]: its log-probability, whether it is one, and its attention."""
        target = target.long().where(within(lengths, target.shape[1]), PAD)
        steps = target.shape[1] + 1
        positions, ends = torch.arange(steps, device=target.device), lengths.clamp(0, steps - 1)[:, None]
        counted, expected = positions <= ends, F.pad(target, (0, 1)).masked_fill(positions == ends, END)

        # An output that reads the source uses what the new state reads, which is the attention of one step later.
        fed = F.pad(F.pad(target, (1, 0), value=START), (0, int(self._reads_source)))
        states, attention = self._decode(source, self._dropped(self.target_embedding(fed), dropout))
        context = None
        if self._reads_source:
            states, attention = states[:, :-1], attention[:, 1:]
            context = attention @ source.memory.values.to(attention.dtype)
        features, copying = self._read_out(states, context, attention, fed[:, :steps], dropout)
        return self._log_probs(features, copying, source.ids, expected, counted), counted, attention

    def _decode(self, source: Encoded, vectors: Tensor) -> tuple[Tensor, Tensor]:
        if not self._decoder_is_plain():
            return self._called_decoder(source).decode(vectors)
        word_weight, bias, weights = self._decoder_weights(source)
        word_gates = self.ops.linear(vectors, word_weight) + bias[:, None]
        return self._recurrence().decode(word_gates, source.memory, weights, is_exact(word_weight))

    def _beam_decoder(self, source: Encoded) -> BeamDecoder:
        if not self._decoder_is_plain():
            return self._called_decoder(source)
        word_weight, bias, weights = self._decoder_weights(source)
        words = WordInput(self._word_vectors(), word_weight, bias.expand(source.ids.shape[0], -1))
        return self._recurrence().beam_decoder(words, source.memory, weights, is_exact(word_weight))

    def _called_decoder(self, source: Encoded) -> CalledDecoder:
        keys, values, lengths = source.memory

        def attend(h: Tensor) -> tuple[Tensor, Tensor]:
            return self.ops.attention(self._project(self.query, h), keys, values, self.score_weight, lengths, None)

        zeros = self.output_bias.new_zeros(keys.shape[0], 1, self.hidden_size)
        return CalledDecoder(self.target_embedding, attend, self.decoder, self._is_lstm, zeros, source.shift)

    def _recurrence(self) -> OpSet | PlainCell:
        return self.decoder if isinstance(self.decoder, PlainCell) else self.ops

    def _decoder_weights(self, source: Encoded) -> tuple[Tensor, Tensor, DecoderWeights]:
        """-> the words' weight, the gates' bias as a single row or one for each source, and the other weights."""
        cell = self.decoder
        words, context = cell.weight_ih.split([self.embed_size, 2 * self.hidden_size], 1)
        bias = cell.gate_bias[None] if source.shift is None else cell.gate_bias + source.shift
        weights = DecoderWeights(self.query.weight, self.score_weight, context, cell.weight_hh, cell.weight_ch)
        return words, bias, weights

    def _decoder_is_plain(self) -> bool:
        cell = self.decoder
        if not (is_matrix(self.query) and is_plain(cell, PeepholeLSTMCell, PlainCell)):
            return False
        return isinstance(cell, PlainCell) or (cell.peephole == "full" and cell.bias)

    def is_as_built(self) -> bool:
        """Whether no submodule has a hook, a parametrization or a wrapper."""
        ours = PeepholeLSTM, PeepholeLSTMCell, PlainCell, PlainEncoder, FeatureTables, TagFactors
        return all(is_plain(m, nn.Linear, nn.Embedding, nn.Dropout, *ours) for m in self.modules() if m is not self)
