"""Wang and Ling's attentive encoder-decoder, the options that the default model adds, and Rossiello et al.'s."""

from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, ClassVar, NamedTuple, Self

import torch
from torch import Tensor, nn

from opinsum.model import beam_search
from opinsum.model.beam_search import DetailedHypotheses, Hypotheses, Limits
from opinsum.model.cells import Cell, PlainCell, PlainEncoder
from opinsum.model.compiled_search import MODELS, search_as_op
from opinsum.model.layers import PeepholeLSTM, PeepholeLSTMCell
from opinsum.model.network import Network
from opinsum.model.output import Output
from opinsum.model.prefix import checked_prefix, force_words
from opinsum.model.replay import Progress, replay_search, run_search
from opinsum.model.source import FeatureTables, Source, check_ids, embedding
from opinsum.model.submodules import is_plain
from opinsum.ops.checks import check_shapes
from opinsum.ops.modes import is_exporting, is_symbolic, is_transformed, runs_kernels
from opinsum.ops.search import Copying, Rules
from opinsum.special_ids import FIRST_WORD, PAD


class TokenScores(NamedTuple):
    """For each word of a target and then its end: log_probs [B,T+1] and attention [B,T+1,S]. Zero after the end."""

    log_probs: Tensor
    attention: Tensor


class Seq2Seq(Network):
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

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        model = super().__new__(cls)  # copies and unpickled models pass here too, but not through __init__
        MODELS[id(model)] = model
        return model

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
        self.hidden_size, self._is_lstm = hidden_size, cell == "lstm"
        context_size = 2 * hidden_size
        self.source_embedding = embedding(vocab_size, embed_size)
        self.target_embedding = self.source_embedding if share_embeddings else embedding(vocab_size, embed_size)
        self.feature_tables = FeatureTables(lookup_sizes, feature_size)
        sizes = embed_size + self.feature_tables.output_size, hidden_size
        self.encoder = (
            self.encoder_class(*sizes, batch_first=True, bidirectional=True)
            if cell == "lstm"
            else PlainEncoder(self.ops, cell, *sizes)
        )
        self.key = nn.Linear(context_size, attention_size, bias=False)
        self.query = nn.Linear(hidden_size, attention_size, bias=False)
        self.score_weight = nn.Parameter(torch.randn(attention_size) * attention_size**-0.5)
        sizes = embed_size + context_size, hidden_size
        self.decoder = self.decoder_class(*sizes) if cell == "lstm" else PlainCell(self.ops, cell, *sizes)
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
        log_probs, counted, _ = self._read(source, source_lengths, target, target_lengths, source_features)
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
        return self._read(source, source_lengths, target, target_lengths, source_features)[0].sum(1)

    def score_tokens(
        self,
        source: Tensor,
        source_lengths: Tensor,
        target: Tensor,
        target_lengths: Tensor,
        source_features: Tensor | None = None,
    ) -> TokenScores:
        """The log-probability of each word and end, and the attention that it was predicted with. Differentiable."""
        log_probs, counted, attention = self._read(source, source_lengths, target, target_lengths, source_features)
        return TokenScores(log_probs, attention * counted[..., None])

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
        prefix: Tensor | None = None,
        prefix_lengths: Tensor | None = None,
        return_details: bool = False,
    ) -> Any:
        """The `beam_size` best hypotheses for each source, best first, as `Hypotheses`. Dropout never applies.

        word_bonus [V] or [B,V] is added to a word's log-probability in the search, but not in the scores; -inf bans it.
        No n-gram of `no_repeat_ngram` words occurs twice, nor does a word marked in `use_once`, bool [V].
        With a `length_penalty` the final order is by score / length ** length_penalty, the end counted.
        Hypotheses start with `prefix` [B,P], or its first `prefix_lengths` [B] words, which count as any others do.
        With `return_details` the result is `DetailedHypotheses`, which adds each word's score and attention.
        """
        limits = Limits(beam_size, min_length, max_length, no_repeat_ngram, length_penalty)
        inputs = source, source_lengths, source_features, word_bonus, use_once, prefix, prefix_lengths
        if torch.compiler.is_dynamo_compiling() and not (is_exporting() or is_transformed()):
            parts = search_as_op(self, limits, return_details, *inputs)
            return DetailedHypotheses(*parts) if return_details else Hypotheses(*parts)
        return self._generate(limits, return_details, *inputs)

    def _generate(
        self,
        limits: Limits,
        details: bool,
        ids: Tensor,
        lengths: Tensor,
        features: Tensor | None,
        word_bonus: Tensor | None,
        use_once: Tensor | None,
        prefix: Tensor | None,
        prefix_lengths: Tensor | None,
    ) -> Hypotheses | DetailedHypotheses:
        source = Source.checked(ids, lengths, features, self.output_bias, self.feature_size)
        beam_search.check_rules(word_bonus, use_once, ids, self.output_bias)
        rules = word_bonus, use_once, checked_prefix(prefix, prefix_lengths, ids, self.vocab_size, limits.max_length)
        if is_symbolic(ids) or is_transformed():  # nothing can tell that every beam has ended
            beams, rank = deque(self._search(limits, *source, *rules), maxlen=1)[0]
            best = rank(beams)
        elif self.ops.capturable and ids.is_cuda and runs_kernels(self.output_bias) and self.is_as_built():
            with torch.cuda.device_of(ids):
                best = replay_search(self, self._search, limits, *source.bucketed(), *rules)
        else:
            best = run_search(self._search, limits, *source, *rules)
        return self._with_details(best, source) if details else best

    def _search(
        self,
        limits: Limits,
        ids: Tensor,
        lengths: Tensor,
        features: Tensor | None,
        word_bonus: Tensor | None,
        use_once: Tensor | None,
        prefix: Tensor | None = None,
    ) -> Iterator[Progress]:
        source = self._encode(Source(ids, lengths, features).cleared(), dropout=False)
        decoder = self._beam_decoder(source)
        bonus = beam_search.full_bonus(word_bonus, self.output_bias)
        rules = Rules(bonus, limits.min_length, limits.max_length, limits.no_repeat_ngram, use_once)
        bounded = self._decoder_is_plain() and is_plain(self.encoder, PeepholeLSTM, PlainEncoder)
        chooser = self._word_chooser(source.ids, rules, limits.beam_size, bounded)
        state, beams = decoder.start(), beam_search.first_beams(source.ids, bonus.dtype)
        for step in range(limits.max_length + 1):
            state = decoder.advance(state, beams)
            with decoder.looking_ahead(state, self._reads_source):
                features, copying = self._read_out(
                    state.h, state.context, state.attention, beams.tokens[..., -1], False
                )
                grown = chooser.extend(beams, features, copying)
                if prefix is not None and step < prefix.shape[1]:
                    words, first = prefix[:, step, None], copying and Copying(*(part[:, :1] for part in copying))
                    log_probs = self._log_probs(features[:, :1], first, source.ids, words, words != PAD)
                    grown = force_words(beams, grown, words, log_probs)
            beams = grown
            yield beams, partial(beam_search.ranked, bonus=bonus, limits=limits, prefix=prefix)

    def _with_details(self, best: Hypotheses, source: Source) -> DetailedHypotheses:
        """Reads the hypotheses again, a rank at a time so that only one's logits are held."""
        encoded = self._encode(source.cleared(), dropout=False)
        ranks = zip(best.tokens.unbind(1), best.lengths.unbind(1), strict=True)
        read = [self._force(encoded, tokens, lengths, dropout=False) for tokens, lengths in ranks]
        log_probs, counted, attention = (torch.stack(parts, 1) for parts in zip(*read, strict=True))
        empty, dtype = best.scores.isneginf()[..., None], best.scores.dtype
        attention = attention * (counted & ~empty)[..., None]
        return DetailedHypotheses(
            *best, log_probs.masked_fill(counted & empty, -torch.inf).to(dtype), attention.to(dtype)
        )

    def _read(
        self, source: Tensor, source_lengths: Tensor, target: Tensor, target_lengths: Tensor, features: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        checked = Source.checked(source, source_lengths, features, self.output_bias, self.feature_size).cleared()
        check_shapes(source=(source, "B S"), target=(target, "B T"))
        target_lengths = check_ids("target", target, target_lengths, self.vocab_size)
        return self._force(self._encode(checked, dropout=True), target, target_lengths, dropout=True)
