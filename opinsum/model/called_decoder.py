"""The decoder for a model whose cell or query layer has hooks or a wrapper: it calls them for each word."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from opinsum.ops.search import BeamDecoder, Beams, DecoderState


@dataclass
class CalledDecoder(BeamDecoder):
    embed: Callable[[Tensor], Tensor]
    attend: Callable[[Tensor], tuple[Tensor, Tensor]]
    cell: nn.Module
    is_lstm: bool
    zeros: Tensor
    """The first state [B,1,H], in the cell's dtype."""
    shift: Tensor | None
    """Each source's own bias of the gates."""

    def start(self) -> DecoderState:
        return DecoderState(self.zeros, self.zeros, *self.attend(self.zeros))

    def advance(self, state: DecoderState, beams: Beams) -> DecoderState:
        h, c, context = (part.take_along_dim(beams.parents[..., None], 1) for part in state[:3])
        h, c = self._step(self.embed(beams.tokens[..., -1]), context, h, c)
        return DecoderState(h, c, *self.attend(h))

    def decode(self, vectors: Tensor) -> tuple[Tensor, Tensor]:
        """The fed words' vectors [B,T,E] -> states [B,T,H], attention weights [B,T,S]."""
        h, c, states, attentions = self.zeros, self.zeros, [], []
        for word in vectors.split(1, 1):
            context, attention = self.attend(h)
            h, c = self._step(word, context, h, c)
            states.append(h)
            attentions.append(attention)
        return torch.cat(states, 1), torch.cat(attentions, 1)

    def _step(self, words: Tensor, context: Tensor, h: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
        shape = h.shape
        inputs, h, c = (x.flatten(0, 1).to(self.zeros.dtype) for x in (torch.cat([words, context], -1), h, c))
        extra = {} if self.shift is None else {"_shift": self.shift.repeat_interleave(shape[1], 0)}
        h, c = self.cell(inputs, (h, c), **extra) if self.is_lstm else (self.cell(inputs, h, **extra),) * 2
        return h.reshape(shape), c.reshape(shape)
