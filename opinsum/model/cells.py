"""Elman and GRU recurrences in plain PyTorch, around the model's own attention and products."""

from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from opinsum.model.op_sets import OpSet
from opinsum.ops.decoder import DecoderWeights, Memory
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


class PlainCell(nn.Module):
    """As a decoder, it offers the `decode` and `beam_decoder` that an `OpSet` has for the LSTM."""

    weight_ch: Tensor

    def __init__(self, ops: OpSet, kind: str, input_size: int, hidden_size: int) -> None:
        super().__init__()
        if kind not in _KINDS:
            raise ValueError(f'cell must be "lstm", "gru" or "elman", not {kind!r}')
        self.ops, self.hidden_size = ops, hidden_size
        self.update, gates = _KINDS[kind]
        self.weight_ih = nn.Parameter(torch.empty(gates * hidden_size, input_size))
        self.weight_hh = nn.Parameter(torch.empty(gates * hidden_size, hidden_size))
        self.gate_bias = nn.Parameter(torch.empty(gates * hidden_size))
        self.register_parameter("weight_ch", None)  # no peepholes
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -(hidden_size**-0.5), hidden_size**-0.5)

    def decode(self, word_gates: Tensor, memory: Memory, weights: DecoderWeights, exact: bool) -> tuple[Tensor, Tensor]:
        h, states, attentions = word_gates.new_zeros(len(word_gates), 1, self.hidden_size), [], []
        for gates in word_gates.split(1, 1):
            context, attention = self.attend(h, memory, weights)
            h = self.step(gates, context, h, weights)
            states.append(h)
            attentions.append(attention)
        return torch.cat(states, 1), torch.cat(attentions, 1)

    def beam_decoder(self, words: WordInput, memory: Memory, weights: DecoderWeights, exact: bool) -> "_BeamDecoder":
        return _BeamDecoder(self, words, memory, weights)

    def attend(self, h: Tensor, memory: Memory, weights: DecoderWeights) -> tuple[Tensor, Tensor]:
        query = self.ops.linear(h, weights.query)
        return self.ops.attention(query, memory.keys, memory.values, weights.score, memory.lengths, None)

    def step(self, word_gates: Tensor, context: Tensor, h: Tensor, weights: DecoderWeights) -> Tensor:
        return self.update(word_gates + self.ops.linear(context, weights.context), self.ops.linear(h, weights.hh), h)


class _BeamDecoder(BeamDecoder):
    """These cells have no memory c, so the state holds h twice."""

    def __init__(self, cell: PlainCell, words: WordInput, memory: Memory, weights: DecoderWeights) -> None:
        self.cell, self.words, self.memory, self.weights = cell, words, memory, weights

    def start(self) -> DecoderState:
        return self._state(self.memory.keys.new_zeros(len(self.words.bias), 1, self.cell.hidden_size))

    def advance(self, state: DecoderState, beams: Beams) -> DecoderState:
        embedding, weight, bias = self.words
        h, context = (part.take_along_dim(beams.parents[..., None], 1) for part in (state.h, state.context))
        word_gates = self.cell.ops.linear(F.embedding(beams.tokens[..., -1], embedding), weight) + bias[:, None]
        return self._state(self.cell.step(word_gates, context, h, self.weights))

    def _state(self, h: Tensor) -> DecoderState:
        return DecoderState(h, h, *self.cell.attend(h, self.memory, self.weights))


class PlainEncoder(nn.Module):
    """Bidirectional. It walks every position, so it never asks the device for a length."""

    def __init__(self, ops: OpSet, kind: str, input_size: int, hidden_size: int) -> None:
        super().__init__()
        self.ops = ops
        self.ahead, self.back = (PlainCell(ops, kind, input_size, hidden_size) for _ in range(2))

    def forward(self, vectors: Tensor, is_word: Tensor) -> Tensor:
        """vectors [B,S,I] -> [B,S,2H]. Wherever is_word [B,S] is false the state is zero, and so starts afresh."""
        cells = self.ahead, self.back
        ahead, back = (self.ops.linear(vectors, cell.weight_ih, cell.gate_bias) for cell in cells)
        gates, kept = torch.stack([ahead, back.flip(1)]), torch.stack([is_word, is_word.flip(1)])[..., None]
        weight = torch.stack([cell.weight_hh.T for cell in cells]).to(gates.dtype)
        states = [gates.new_zeros(2, len(vectors), self.ahead.hidden_size)]
        for from_input, keep in zip(gates.unbind(2), kept.unbind(2), strict=True):
            states.append(self.ahead.update(from_input, states[-1] @ weight, states[-1]) * keep)
        ahead, back = torch.stack(states, 2)[:, :, 1:]
        return torch.cat([ahead, back.flip(1)], -1)
