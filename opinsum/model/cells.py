"""Elman and GRU recurrences in plain PyTorch, around the model's own attention and products."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from opinsum.model.op_sets import FUSED, REFERENCE, OpSet
from opinsum.model.submodules import is_plain
from opinsum.ops.decoder import DecoderWeights, Memory, decoder_shapes
from opinsum.ops.loops import Loop
from opinsum.ops.search import BeamDecoder, Beams, DecoderState, WordInput

Cell = Literal["lstm", "gru", "elman"]
Update = Callable[[Tensor, Tensor, Tensor], Tensor]  # the input's share of the gates, the state's share, the state


def _elman(from_input: Tensor, from_state: Tensor, _: Tensor) -> Tensor:
    """Rossiello et al., Eq. 5."""
    return (from_input + from_state).sigmoid()


def _gru(from_input: Tensor, from_state: Tensor, h: Tensor) -> Tensor:
    """As `torch.nn.GRUCell` with `bias_hh` at zero."""
    size = h.shape[-1]
    reset, keep = (from_input[..., :-size] + from_state[..., :-size]).sigmoid().chunk(2, -1)
    new = (from_input[..., -size:] + reset * from_state[..., -size:]).tanh()
    return new + keep * (h - new)


_KINDS: dict[str, tuple[Update, int]] = {"elman": (_elman, 1), "gru": (_gru, 3)}


def _attend(ops: OpSet, h: Tensor, memory: Memory, weights: DecoderWeights) -> tuple[Tensor, Tensor]:
    return ops.attention(ops.linear(h, weights.query), memory.keys, memory.values, weights.score, memory.lengths, None)


def _step(ops: OpSet, update: Update, gates: Tensor, context: Tensor, h: Tensor, weights: DecoderWeights) -> Tensor:
    return update(gates + ops.linear(context, weights.context), ops.linear(h, weights.hh), h)


def _decode(ops: OpSet, update: Update, word_gates: Tensor, *inputs: Tensor) -> tuple[Tensor, Tensor]:
    memory, weights = Memory(*inputs[:3]), DecoderWeights(*inputs[3:])
    h, states, attentions = word_gates.new_zeros(word_gates.shape[0], 1, weights.hh.shape[1]), [], []
    for gates in word_gates.split(1, 1):
        context, attention = _attend(ops, h, memory, weights)
        h = _step(ops, update, gates, context, h, weights)
        states.append(h)
        attentions.append(attention)
    return torch.cat(states, 1), torch.cat(attentions, 1)


def _walk(advance: Callable[[Tensor, Tensor], Tensor], inputs: Tensor, kept: Tensor, hidden: int) -> Tensor:
    """Both directions' inputs [2,B,S,...] -> their states [2,B,S,H], which are zero where not `kept`."""
    states = [inputs.new_zeros(2, inputs.shape[1], hidden)]
    for step_inputs, keep in zip(inputs.unbind(2), kept.unbind(2), strict=True):
        states.append(advance(step_inputs, states[-1]) * keep)
    return torch.stack(states, 2)[:, :, 1:]


def _encode(update: Update, gates: Tensor, kept: Tensor, weight: Tensor) -> tuple[Tensor]:
    return (_walk(lambda from_input, h: update(from_input, h @ weight, h), gates, kept, weight.shape[1]),)


def _encoder_shapes(gates: Tensor, _: Tensor, weight: Tensor) -> list[Any]:
    return [(*gates.shape[:3], weight.shape[1])]


_ENCODERS = {kind: Loop(f"{kind} encoder", partial(_encode, _KINDS[kind][0]), _encoder_shapes) for kind in _KINDS}
_DECODERS = {
    (kind, ops.name): Loop(f"{ops.name} {kind} decoder", partial(_decode, ops, _KINDS[kind][0]), decoder_shapes)
    for kind in _KINDS
    for ops in (REFERENCE, FUSED)
}


class PlainCell(nn.Module):
    """As a decoder, it offers the `decode` and `beam_decoder` that an `OpSet` has for the LSTM."""

    weight_ch: Tensor

    def __init__(self, ops: OpSet, kind: str, input_size: int, hidden_size: int) -> None:
        super().__init__()
        if kind not in _KINDS:
            raise ValueError(f'cell must be "lstm", "gru" or "elman", not {kind!r}')
        self.ops, self.kind, self.hidden_size = ops, kind, hidden_size
        self.update, gates = _KINDS[kind]
        self.weight_ih = nn.Parameter(torch.empty(gates * hidden_size, input_size))
        self.weight_hh = nn.Parameter(torch.empty(gates * hidden_size, hidden_size))
        self.gate_bias = nn.Parameter(torch.empty(gates * hidden_size))
        self.register_parameter("weight_ch", None)  # no peepholes
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -(hidden_size**-0.5), hidden_size**-0.5)

    def forward(self, input: Tensor, h: Tensor, *, _shift: Tensor | None = None) -> Tensor:
        """One step, as `torch.nn.GRUCell`. `Seq2Seq` passes `_shift`, a further bias of the gates for each row."""
        gates = self.ops.linear(input, self.weight_ih, self.gate_bias)
        return self.update(gates if _shift is None else gates + _shift, self.ops.linear(h, self.weight_hh), h)

    def decode(self, word_gates: Tensor, memory: Memory, weights: DecoderWeights, exact: bool) -> tuple[Tensor, Tensor]:
        states, attention = _DECODERS[self.kind, self.ops.name](word_gates.shape[1], word_gates, *memory, *weights)
        return states, attention

    def beam_decoder(self, words: WordInput, memory: Memory, weights: DecoderWeights, exact: bool) -> "_BeamDecoder":
        return _BeamDecoder(self, words, memory, weights)


class _BeamDecoder(BeamDecoder):
    """These cells have no memory c, so the state holds h twice."""

    def __init__(self, cell: PlainCell, words: WordInput, memory: Memory, weights: DecoderWeights) -> None:
        self.cell, self.words, self.memory, self.weights = cell, words, memory, weights

    def start(self) -> DecoderState:
        return self._state(self.memory.keys.new_zeros(self.words.bias.shape[0], 1, self.cell.hidden_size))

    def advance(self, state: DecoderState, beams: Beams) -> DecoderState:
        embedding, weight, bias = self.words
        h, context = (part.take_along_dim(beams.parents[..., None], 1) for part in (state.h, state.context))
        word_gates = self.cell.ops.linear(F.embedding(beams.tokens[..., -1], embedding), weight) + bias[:, None]
        return self._state(_step(self.cell.ops, self.cell.update, word_gates, context, h, self.weights))

    def _state(self, h: Tensor) -> DecoderState:
        return DecoderState(h, h, *_attend(self.cell.ops, h, self.memory, self.weights))


class PlainEncoder(nn.Module):
    """Bidirectional. It walks every position, so it never asks the device for a length."""

    def __init__(self, ops: OpSet, kind: str, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.ops, self.kind, self.hidden_size = ops, kind, hidden_size
        self.ahead, self.back = (PlainCell(ops, kind, input_size, hidden_size) for _ in range(2))

    def forward(self, vectors: Tensor, is_word: Tensor) -> Tensor:
        """vectors [B,S,I] -> [B,S,2H]. Wherever is_word [B,S] is false the state is zero, and so starts afresh."""
        cells, kept = (self.ahead, self.back), torch.stack([is_word, is_word.flip(1)])[..., None]
        if all(is_plain(cell, PlainCell) for cell in cells):
            ahead, back = (self.ops.linear(vectors, cell.weight_ih, cell.gate_bias) for cell in cells)
            weight = torch.stack([cell.weight_hh.T for cell in cells]).to(ahead.dtype)
            (states,) = _ENCODERS[self.kind](vectors.shape[1], torch.stack([ahead, back.flip(1)]), kept, weight)
        else:
            states = _walk(self._call_cells, torch.stack([vectors, vectors.flip(1)]), kept, self.hidden_size)
        return torch.cat([states[0], states[1].flip(1)], -1)

    def _call_cells(self, inputs: Tensor, states: Tensor) -> Tensor:
        return torch.stack([self.ahead(inputs[0], states[0]), self.back(inputs[1], states[1])])
