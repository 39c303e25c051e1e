"""Wang and Ling's attentive encoder-decoder, the options that the default model adds, and Rossiello et al.'s."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import ClassVar

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from opinsum.model import beam_search
from opinsum.model.beam_search import Hypotheses, Limits
from opinsum.model.cells import Cell, PlainCell, PlainEncoder
from opinsum.model.layers import PeepholeLSTM, PeepholeLSTMCell
from opinsum.model.op_sets import OpSet
from opinsum.model.output import Output, OutputLayer
from opinsum.model.replay import Progress, replay_search, run_search
from opinsum.model.source import FeatureTables, Source, check_ids, embedding
from opinsum.model.units import unit_spans
from opinsum.ops.checks import check_shapes, within
from opinsum.ops.decoder import DecoderWeights, Memory
from opinsum.ops.dispatch import has_kernels, is_exact
from opinsum.ops.loss import IGNORED
from opinsum.ops.lstm import Spans
from opinsum.ops.search import Copying, Rules, WordInput
from opinsum.special_ids import END, FIRST_WORD, PAD, SEG, START


class Seq2Seq(OutputLayer):
    """The defaults are the paper's model. Sources, targets and results hold words only: the model adds START and END.

    separate_units: encode each SEG-separated unit on its own, so that their order does not matter, and feed their mean
        vector to the decoder at every step.
    copy: mix the softmax with the attention over the source's words, by a learned gate.
    tied_output: predict from the state and the context, through the target embedding.
    share_embeddings: one embedding for source and target.
    feature_size: the number of features appended to each source word's vector.
    lookup_sizes: the first features are ids below these sizes, and go through lookup tables.
    cell: the recurrence of encoder and decoder.
    context_output: predict from the state and the context, as a tied output always does.
    output_layer, word_tags: the log-linear and factor-graph outputs also score each word's tags, [V,T] within [-1, 1].
    """

    encoder_class: ClassVar[type[PeepholeLSTM]]
    decoder_class: ClassVar[type[PeepholeLSTMCell]]

    def __init__(
        self,
        vocab_size: int,
        embed_size: int = 300,
        hidden_size: int = 150,
        attention_size: int = 100,
        *,
        separate_units: bool = False,
        copy: bool = False,
        tied_output: bool = False,
        share_embeddings: bool = False,
        dropout: float = 0.0,
        feature_size: int = 0,
        lookup_sizes: Sequence[int] = (),
        cell: Cell = "lstm",
        context_output: bool = False,
        output_layer: Output = "softmax",
        word_tags: Tensor | None = None,
    ) -> None:
        super().__init__()
        if vocab_size < FIRST_WORD:
            raise ValueError(f"vocab_size must include the {FIRST_WORD} reserved ids, but is {vocab_size}")
        self.vocab_size, self.embed_size, self.feature_size = vocab_size, embed_size, feature_size
        context_size = 2 * hidden_size
        self.source_embedding = embedding(vocab_size, embed_size)
        self.target_embedding = self.source_embedding if share_embeddings else embedding(vocab_size, embed_size)
        self.feature_tables = FeatureTables(lookup_sizes, feature_size)
        sizes = embed_size + self.feature_tables.output_size, hidden_size
        self.encoder: PeepholeLSTM | PlainEncoder = (
            self.encoder_class(*sizes, batch_first=True, bidirectional=True)
            if cell == "lstm"
            else PlainEncoder(self.ops, cell, *sizes)
        )
        self.key = nn.Linear(context_size, attention_size, bias=False)
        self.query = nn.Linear(hidden_size, attention_size, bias=False)
        self.score_weight = nn.Parameter(torch.randn(attention_size) * attention_size**-0.5)
        sizes = embed_size + context_size, hidden_size
        self.decoder: PeepholeLSTMCell | PlainCell = (
            self.decoder_class(*sizes) if cell == "lstm" else PlainCell(self.ops, cell, *sizes)
        )
        self.overview = nn.Linear(context_size, len(self.decoder.weight_hh), bias=False) if separate_units else None
        self._add_output_layer(hidden_size, copy, tied_output, context_output, output_layer, word_tags)
        self.dropout = nn.Dropout(dropout)

    def forward(
        self,
        source: Tensor,
        source_lengths: Tensor,
        target: Tensor,
        target_lengths: Tensor,
        source_features: Tensor | None = None,
    ) -> Tensor:
        """The mean negative log-probability of the words and ends of target [B,T], given source [B,S]."""
        log_probs, counted = self._log_probs(source, source_lengths, target, target_lengths, source_features)
        return -log_probs.sum() / counted.sum()

    def score(
        self,
        source: Tensor,
        source_lengths: Tensor,
        target: Tensor,
        target_lengths: Tensor,
        source_features: Tensor | None = None,
    ) -> Tensor:
        """Each target's total log-probability [B], its end included."""
        return self._log_probs(source, source_lengths, target, target_lengths, source_features)[0].sum(1)

    @torch.no_grad()
    def generate(
        self,
        source: Tensor,
        source_lengths: Tensor,
        beam_size: int = 20,
        min_length: int = 1,
        max_length: int = 40,
        *,
        source_features: Tensor | None = None,
        word_bonus: Tensor | None = None,
        no_repeat_ngram: int = 0,
        use_once: Tensor | None = None,
        length_penalty: float = 0.0,
    ) -> Hypotheses:
        """The `beam_size` best hypotheses for each source, best first. Dropout never applies.

        word_bonus [V] or [B,V] is added to a word's log-probability in the search, but not in the scores; -inf bans it.
        No n-gram of `no_repeat_ngram` words occurs twice, nor does a word marked in `use_once`, bool [V].
        With a `length_penalty` the final order is by score / length ** length_penalty, the end counted.
        """
        limits = Limits(beam_size, min_length, max_length, no_repeat_ngram, length_penalty)
        checked = Source.checked(source, source_lengths, source_features, self.output_bias, self.feature_size)
        beam_search.check_rules(word_bonus, use_once, source, self.output_bias)
        if not (self.ops.capturable and source.is_cuda and has_kernels(self.output_bias)):
            return run_search(self._search, limits, *checked, word_bonus, use_once)
        with torch.cuda.device_of(source):
            return replay_search(self, self._search, limits, *checked.bucketed(), word_bonus, use_once)

    def _search(
        self,
        limits: Limits,
        ids: Tensor,
        lengths: Tensor,
        features: Tensor | None,
        word_bonus: Tensor | None,
        use_once: Tensor | None,
    ) -> Iterator[Progress]:
        source = Source(ids, lengths, features).cleared()
        memory, gate_bias = self._encode(source, training=False)
        word_weight, weights = self._decoder_weights()
        exact = is_exact(word_weight)
        words = WordInput(self.target_embedding.weight, word_weight, gate_bias.expand(len(ids), -1))
        decoder = self._recurrence().beam_decoder(words, memory, weights, exact)
        bonus = beam_search.full_bonus(word_bonus, self.output_bias)
        rules = Rules(bonus, limits.min_length, limits.max_length, limits.no_repeat_ngram, use_once)
        chooser = self.ops.word_chooser(*self._weight_and_bias(), source.ids, rules, limits.beam_size, exact)
        state, beams = decoder.start(), beam_search.first_beams(source.ids, bonus.dtype)
        for _ in range(limits.max_length + 1):
            state = decoder.advance(state, beams)
            with decoder.looking_ahead(state, self._reads_source):
                features, gate = self._read_out(state.h, state.context, beams.tokens[..., -1], training=False)
                beams = chooser.extend(beams, features, None if gate is None else Copying(gate, state.attention))
            yield beams, partial(beam_search.ranked, bonus=bonus, limits=limits)

    def _log_probs(
        self, source: Tensor, source_lengths: Tensor, target: Tensor, target_lengths: Tensor, features: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """-> the log-probability of each target word and end [B,T+1], zero after the end, and which those are."""
        checked = Source.checked(source, source_lengths, features, self.output_bias, self.feature_size).cleared()
        check_shapes(source=(source, "B S"), target=(target, "B T"))
        target_lengths = check_ids("target", target, target_lengths, self.vocab_size)
        target = target.long().where(within(target_lengths, target.shape[1]), PAD)
        memory, gate_bias = self._encode(checked, self.training)
        steps = target.shape[1] + 1
        positions, ends = torch.arange(steps, device=target.device), target_lengths.clamp(0, steps - 1)[:, None]
        counted, expected = positions <= ends, F.pad(target, (0, 1)).masked_fill(positions == ends, END)

        # An output that reads the source uses what the new state reads, which is the attention of one step later.
        fed = F.pad(F.pad(target, (1, 0), value=START), (0, int(self._reads_source)))
        word_weight, weights = self._decoder_weights()
        word_gates = self.ops.linear(self.dropout(self.target_embedding(fed)), word_weight) + gate_bias[:, None]
        states, attention = self._recurrence().decode(word_gates, memory, weights, is_exact(word_weight))
        context = None
        if self._reads_source:
            states, attention = states[:, :-1], attention[:, 1:]
            context = attention @ memory.values
        readout, gate = self._read_out(states, context, fed[:, :steps], self.training)
        log_probs = self.ops.target_log_probs(
            readout.flatten(0, 1), *self._weight_and_bias(), expected.where(counted, IGNORED).flatten()
        ).view_as(expected)
        if gate is not None:
            copied = (attention * (checked.ids[:, None] == expected[..., None])).sum(-1, dtype=log_probs.dtype)
            log_copied = copied.clamp_min(torch.finfo(copied.dtype).tiny).log()
            log_probs = (F.logsigmoid(gate) + torch.logaddexp(log_probs, log_copied - gate)) * counted
        return log_probs, counted

    def _encode(self, source: Source, training: bool) -> tuple[Memory, Tensor]:
        """-> what the decoder attends to, and its gates' bias, a single row or one for each source."""
        vectors = F.dropout(self.source_embedding(source.ids), self.dropout.p, training)
        if source.features is not None:
            vectors = torch.cat([vectors, self.feature_tables(source.features).to(vectors.dtype)], -1)
        values, is_word = self._run_encoder(vectors, source)
        gate_bias = self.decoder.gate_bias[None]
        if self.overview is not None and is_word is not None:
            mean = values.sum(1) / is_word.sum(1, keepdim=True).clamp_min(1)
            gate_bias = gate_bias + self.ops.linear(mean, self.overview.weight)
        return Memory(self.ops.linear(values, self.key.weight), values, source.lengths), gate_bias

    def _run_encoder(self, vectors: Tensor, source: Source) -> tuple[Tensor, Tensor | None]:
        """-> values [B,S,2H] and, for separate units, which positions [B,S] are words."""
        batch, steps = source.ids.shape
        if isinstance(self.encoder, PlainEncoder):
            live = within(source.lengths, steps)
            read = live if self.overview is None else live & (source.ids != SEG)
            return self.encoder(vectors, read), read
        if self.overview is None:
            spans, is_word = Spans.of_padded(batch, steps, source.lengths, vectors.device), None
        else:
            spans, is_word = unit_spans(source.ids, within(source.lengths, steps))
        return self.encoder.over_spans(vectors.flatten(0, 1), spans)[0].unflatten(0, (batch, steps)), is_word

    def _recurrence(self) -> OpSet | PlainCell:
        return self.decoder if isinstance(self.decoder, PlainCell) else self.ops

    def _decoder_weights(self) -> tuple[Tensor, DecoderWeights]:
        cell = self.decoder
        words, context = cell.weight_ih.split([self.embed_size, 2 * cell.hidden_size], 1)
        return words, DecoderWeights(self.query.weight, self.score_weight, context, cell.weight_hh, cell.weight_ch)
