"""A search step on the GPU, in few launches and with no wait for the device."""

from contextlib import AbstractContextManager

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
from opinsum.ops.graphs import beside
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
        state = self._unpack(self.bias.new_zeros(len(self.bias), 1, self.pitch))
        self._attend(state)
        self._project(state)
        return state

    def advance(self, state: DecoderState, beams: Beams) -> DecoderState:
        batch, width, held = beams.tokens.shape
        packed = self.bias.new_empty(batch, width, self.pitch)
        advance_cell[(ceil_div(batch * width, 16), ceil_div(self.hidden, 64))](
            self.state_gates, self.word_gates, self.bias, state.c, beams.tokens, beams.parents, self.output_peephole,
            packed, batch * width, width, state.c.shape[1], held, self.hidden, self.pitch, 64, 64, num_warps=8,
        )  # fmt: skip
        return self._unpack(packed)

    def looking_ahead(self, state: DecoderState, context_needed: bool) -> AbstractContextManager[None]:
        """Choosing words leaves most of the card idle, so the next step's products run beside it."""

        def prepare() -> None:
            if not context_needed:
                self._attend(state)
            self._project(state)

        if context_needed:
            self._attend(state)
        return beside(prepare)

    def _unpack(self, packed: Tensor) -> DecoderState:
        h, c, context = packed.split([self.hidden, self.hidden, self.memory.values.shape[2]], 2)
        return DecoderState(h, c, context, packed.new_empty(*packed.shape[:2], self.memory.keys.shape[1]))

    def _attend(self, state: DecoderState) -> None:
        keys, values, lengths = self.memory
        query = multiply(state.h.flatten(0, 1), self.query_weight, state.h.new_empty(*state.h.shape[:2], keys.shape[2]))
        attention_forward(query, keys, values, self.score_weight, lengths, None, state.context, state.attention)

    def _project(self, state: DecoderState) -> None:
        rows = state.h.shape[0] * state.h.shape[1]
        packed = state.h.as_strided((rows, self.pitch), (self.pitch, 1))
        self.state_gates = multiply(packed, self.state_weight, packed.new_empty(rows, 4 * self.hidden))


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
        extend_beams[(batch,)](logits, row_scores, scratch, beams.tokens, *grown, width, words, k, held, num_warps=16)
        return grown
