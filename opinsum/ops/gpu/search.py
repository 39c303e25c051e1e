"""A search step on the GPU, in few launches and with no wait for the device."""

import torch
import torch.nn.functional as F
from torch import Tensor

from opinsum.kernels.attention import attention_forward
from opinsum.kernels.beam_cell import advance_cell
from opinsum.kernels.choose_words import apply_rules, extend_beams, sort_source
from opinsum.kernels.common import ceil_div
from opinsum.kernels.product import TileStatistics, multiply, split
from opinsum.kernels.topk import RowScores, choice_scratch
from opinsum.ops import search
from opinsum.ops.decoder import DecoderWeights, Memory
from opinsum.ops.gpu.products import needs_float32
from opinsum.ops.search import Beams, Copying, DecoderState, Rules, WordInput


class BeamDecoder(search.BeamDecoder):
    """Keeps h, c and the context side by side, so that one product gives their whole share of the gates."""

    def __init__(self, words: WordInput, memory: Memory, weights: DecoderWeights, exact: bool) -> None:
        exact, self.hidden = needs_float32(exact), weights.hh.shape[1]
        self.memory = Memory(*(part.contiguous() for part in memory))
        self.bias, self.score_weight = words.bias.contiguous(), weights.score.contiguous()
        table = self.bias.new_empty(len(words.embedding), 4 * self.hidden)
        self.word_gates = multiply(split(words.embedding, exact), split(words.weight, exact), table)
        early_peepholes, self.output_peephole = weights.ch.contiguous().split(2 * self.hidden)
        from_state = torch.cat([weights.hh, F.pad(early_peepholes, (0, 0, 0, 2 * self.hidden)), weights.context], 1)
        self.state_weight, self.query_weight = split(from_state, exact), split(weights.query, exact)
        self.pitch = from_state.shape[1]

    def start(self) -> DecoderState:
        return self._attend(self.bias.new_zeros(len(self.bias), 1, self.pitch))

    def advance(self, state: DecoderState, beams: Beams) -> DecoderState:
        (batch, width, held), previous_width = beams.tokens.shape, state.h.shape[1]
        previous = state.h.as_strided((batch * previous_width, self.pitch), (self.pitch, 1))
        state_gates = multiply(previous, self.state_weight, previous.new_empty(len(previous), 4 * self.hidden))
        packed = previous.new_empty(batch, width, self.pitch)
        advance_cell[(ceil_div(batch * width, 16), ceil_div(self.hidden, 64))](
            state_gates, self.word_gates, self.bias, previous, beams.tokens, beams.parents, self.output_peephole,
            packed, batch * width, width, previous_width, held, self.hidden, self.pitch, 64, 64, num_warps=8,
        )  # fmt: skip
        return self._attend(packed)

    def _attend(self, packed: Tensor) -> DecoderState:
        keys, values, lengths = self.memory
        h, c, context = packed.split([self.hidden, self.hidden, values.shape[2]], 2)
        query, weights = (packed.new_empty(*packed.shape[:2], size) for size in (keys.shape[2], keys.shape[1]))
        multiply(h.flatten(0, 1), self.query_weight, query)
        attention_forward(query, keys, values, self.score_weight, lengths, None, context, weights)
        return DecoderState(h, c, context, weights)


class WordChooser(search.WordChooser):
    def __init__(self, weight: Tensor, bias: Tensor, source: Tensor, rules: Rules, width: int, exact: bool) -> None:
        once = None if rules.use_once is None else rules.use_once.contiguous()
        super().__init__(weight, bias.contiguous(), source, rules._replace(use_once=once), width, exact)
        self.split_weight = split(weight, needs_float32(exact))
        self.sorted_source: tuple[Tensor, ...] = ()

    def extend(self, beams: Beams, features: Tensor, copying: Copying | None) -> Beams:
        (batch, width, held), words, rules = beams.tokens.shape, len(self.bias), self.rules
        logits = self.bias.new_empty(batch * width, words)
        statistics = TileStatistics.empty(batch * width, words, logits.device)
        multiply(features.flatten(0, 1), self.split_weight, logits, self.bias, statistics, rules.bonus)

        copies = None
        if copying is not None and self.source.numel():
            self.sorted_source = self.sorted_source or sort_source(self.source)
            copies = (copying.gate.contiguous(), copying.attention, *self.sorted_source)
        row_scores = (*RowScores.over(statistics.peaks),)
        apply_rules[(batch * width,)](
            logits, (*statistics,), row_scores, beams.tokens, beams.scores, rules.bonus, rules.use_once, copies,
            width, words, self.source.shape[1], held - 1, rules.min_length, rules.max_length, rules.no_repeat_ngram,
            words if len(rules.bonus) > 1 else 0,
        )  # fmt: skip

        k = self.next_width(beams)
        grown = Beams(
            beams.tokens.new_empty(batch, k, held + 1), logits.new_empty(batch, k), beams.parents.new_empty(batch, k)
        )
        scratch = choice_scratch(batch, width, words, k, logits.device)
        extend_beams[(batch,)](logits, row_scores, scratch, beams.tokens, *grown, width, words, k, held, num_warps=8)
        return grown
