"""A beam search in one native call or, where Python has a part in each step, in two calls a step."""

from collections.abc import Sequence

import torch
from torch import Tensor

from opinsum import _cpu
from opinsum.ops import search
from opinsum.ops.cpu.layer import floats
from opinsum.ops.decoder import DecoderWeights, FusedStepper, Memory
from opinsum.ops.search import Beams, Copying, DecoderState, Rules, WordInput
from opinsum.special_ids import END, PAD, START


def _dense(*tensors: Tensor) -> list[Tensor]:
    return [(x.float() if x.is_floating_point() else x).contiguous() for x in tensors]


class BeamDecoder(search.BeamDecoder):
    stepper_class = FusedStepper

    def __init__(self, words: WordInput, memory: Memory, weights: DecoderWeights, exact: bool) -> None:
        super().__init__(words, memory, weights, exact)
        # The native object keeps pointers into these.
        self._borrowed = embedding, bias, *attention = _dense(words.embedding, words.bias, *memory, *weights[:2])
        cell = _dense(weights.hh, weights.ch)
        self._native = _cpu.beam_decoder(
            embedding, words.weight, bias, *attention, weights.context, *cell, exact, PAD, END
        )

    def advance(self, state: DecoderState, beams: Beams) -> DecoderState:
        batch, width = beams.parents.shape
        following = DecoderState(*(part.new_empty(batch, width, part.shape[2]) for part in state))
        self._native.advance(*_dense(*state[:3], beams.tokens, beams.parents), *following)
        return following


class WordChooser(search.WordChooser):
    def __init__(self, weight: Tensor, bias: Tensor, source: Tensor, rules: Rules, width: int, exact: bool) -> None:
        super().__init__(weight, bias, source, rules, width, exact)
        # The native object keeps pointers into these.
        self._borrowed = _dense(weight, bias, source, rules.bonus)
        self._use_once = None if rules.use_once is None else rules.use_once.contiguous()
        limits = rules.min_length, rules.max_length, rules.no_repeat_ngram
        self._native = _cpu.word_chooser(*self._borrowed, *limits, self._use_once, PAD, END)

    def extend(self, beams: Beams, features: Tensor, copying: Copying | None) -> Beams:
        batch, _, length = beams.tokens.shape
        width = self.next_width(beams)
        tokens, scores, features = _dense(beams.tokens, beams.scores, features)
        following = Beams(
            tokens.new_empty(batch, width, length + 1), scores.new_empty(batch, width), tokens.new_empty(batch, width)
        )
        self._native.extend(tokens, scores, features, *(_dense(*copying) if copying else (None, None)), *following)
        return following


class Search:
    """A whole search in one native call. `readout` and `gate` are a weight and a bias each, or None."""

    def __init__(
        self,
        words: WordInput,
        weights: DecoderWeights,
        readout: Sequence[Tensor | None],
        gate: Sequence[Tensor | None],
        output: Sequence[Tensor],
        exact: bool,
        quantized: bool,
    ) -> None:
        # The native object keeps pointers into these.
        self._borrowed = [
            floats(words.embedding),
            words.weight.float(),
            *_dense(weights.query, weights.score),
            weights.context.float(),
            *map(floats, [weights.hh, weights.ch, *readout, *gate, *output]),
        ]
        self._native = _cpu.search(_cpu.SearchParameters(*self._borrowed), exact, quantized)

    def __call__(self, gate_bias: Tensor, memory: Memory, source: Tensor, rules: Rules, width: int) -> Beams:
        """The beams once all have ended. They keep no parents."""
        tokens = source.new_empty(len(source), width, rules.max_length + 2)
        scores = source.new_empty(len(source), width, dtype=torch.float32)
        limits = rules.min_length, rules.max_length, rules.no_repeat_ngram
        use_once = None if rules.use_once is None else rules.use_once.contiguous()
        inputs = _dense(gate_bias, *memory, source, rules.bonus)
        self._native.run(*inputs, *limits, use_once, PAD, START, END, tokens, scores)
        return Beams(tokens, scores, torch.zeros_like(tokens[..., 0]))
