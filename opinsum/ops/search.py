"""The two halves of a beam-search step: advance the decoder by the chosen words, then choose the next ones.

Each is an object that lives for one search, so that a backend can prepare weights and keys once for all steps. The
classes here are the references; a backend offers subclasses of the same names.
"""

from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from opinsum.ops.decoder import DecoderWeights, Memory, Stepper
from opinsum.ops.dispatch import backend
from opinsum.ops.modes import is_symbolic, runs_kernels
from opinsum.ops.topk import select
from opinsum.special_ids import END, PAD


class Beams(NamedTuple):
    """tokens [B,W,1+t], from START on; scores [B,W]; parents [B,W], the beam that each one grew from.

    A beam whose last token is END or PAD has ended. One that scores -inf always has.
    """

    tokens: Tensor
    scores: Tensor
    parents: Tensor


class Rules(NamedTuple):
    """What may follow a hypothesis. bonus [B,V] or [1,V] is added to the log-probabilities; use_once is bool [V]."""

    bonus: Tensor
    min_length: int
    max_length: int
    no_repeat_ngram: int
    use_once: Tensor | None


class WordInput(NamedTuple):
    """A word's share of the gates is embedding[word] @ weight.T + bias, with weight [4H,E] and bias [B,4H]."""

    embedding: Tensor
    weight: Tensor
    bias: Tensor


class DecoderState(NamedTuple):
    """h and c [B,W,H], and what h reads in the source: context [B,W,D] and attention [B,W,S]."""

    h: Tensor
    c: Tensor
    context: Tensor
    attention: Tensor


class Copying(NamedTuple):
    """A word's probability is sigmoid(gate [B,W]) of the softmax's, and the rest of the attention [B,W,S] on it."""

    gate: Tensor
    attention: Tensor


class BeamDecoder:
    stepper_class = Stepper

    def __init__(self, words: WordInput, memory: Memory, weights: DecoderWeights, exact: bool) -> None:
        self.words, self.stepper = words, self.stepper_class(memory, weights, exact)

    def start(self) -> DecoderState:
        """The state before any word, with W = 1."""
        zeros = self.words.bias.new_zeros(self.words.bias.shape[0], 1, self.words.bias.shape[1] // 4)
        return DecoderState(zeros, zeros, *self.stepper.attend(zeros))

    def advance(self, state: DecoderState, beams: Beams) -> DecoderState:
        """Feed each beam's last token to the state of its parent."""
        embedding, weight, bias = self.words
        rows = torch.arange(bias.shape[0], device=bias.device)[:, None]
        h, c, context = (part[rows, beams.parents] for part in state[:3])
        word_gates = self.stepper.linear(F.embedding(beams.tokens[..., -1], embedding), weight) + bias[:, None]
        h, c = self.stepper.advance(word_gates, context, (h, c))
        return DecoderState(h, c, *self.stepper.attend(h))

    def looking_ahead(self, state: DecoderState, context_needed: bool) -> AbstractContextManager[None]:
        """Surrounds the choice of words after each `advance`, during which a backend may prepare the next step.

        Such a backend fills in the state's context and attention on entry if they are needed, or else by the exit.
        """
        return nullcontext()


class WordChooser:
    """The output layer, weight [V,F] and bias [V], with the search's rules. `source` [B,S] is what may be copied."""

    def __init__(self, weight: Tensor, bias: Tensor, source: Tensor, rules: Rules, width: int, exact: bool) -> None:
        self.weight, self.bias, self.source, self.rules = weight, bias, source, rules
        self.width, self.exact = width, exact

    def next_width(self, beams: Beams) -> int:
        """Searches start from one beam, so a tiny vocabulary may not fill the width at first."""
        return min(self.width, beams.scores.shape[1] * len(self.bias))

    def logits(self, features: Tensor) -> Tensor:
        return F.linear(features, self.weight, self.bias)

    def extend(self, beams: Beams, features: Tensor, copying: Copying | None) -> Beams:
        """The best continuations, given features [B,W,F] within [-1, 1]. An ended beam has one: PAD, at no cost."""
        log_probs = self.logits(features).log_softmax(-1, dtype=beams.scores.dtype)
        if copying is not None:
            gate, attention = copying.gate[..., None].to(log_probs.dtype), copying.attention
            copied = attention * (-gate).sigmoid()
            probs = (log_probs.exp() * gate.sigmoid()).scatter_add_(2, self.source[:, None].expand_as(copied), copied)
            log_probs = probs.log()
        log_probs = log_probs + self.rules.bonus[:, None]
        self._ban(log_probs, beams.tokens[..., 1:])
        ended = has_ended(beams)
        log_probs.masked_fill_(ended[..., None], -torch.inf)[..., PAD].masked_fill_(ended, 0)

        scores, parents, words = select(log_probs + beams.scores[..., None], self.next_width(beams))
        history = beams.tokens.take_along_dim(parents[..., None], 1)
        return Beams(torch.cat([history, words.masked_fill(scores.isneginf(), PAD)[..., None]], 2), scores, parents)

    def _ban(self, log_probs: Tensor, said: Tensor) -> None:
        rules, length, n = self.rules, said.shape[2], self.rules.no_repeat_ngram
        if length < rules.min_length:
            log_probs[..., END] = -torch.inf
        if length >= rules.max_length:
            log_probs[..., :END] = log_probs[..., END + 1 :] = -torch.inf
        if rules.use_once is not None:
            log_probs.scatter_(2, said.where(rules.use_once[said], PAD), -torch.inf)
        if 0 < n <= length:
            ngrams = said.unfold(2, n, 1)
            repeats = (ngrams[..., :-1] == said[:, :, None, length - n + 1 :]).all(-1)
            log_probs.scatter_(2, ngrams[..., -1].where(repeats, PAD), -torch.inf)


def has_ended(beams: Beams) -> Tensor:
    last = beams.tokens[..., -1]
    return (last == END) | (last == PAD)


def fused_beam_decoder(words: WordInput, memory: Memory, weights: DecoderWeights, exact: bool) -> BeamDecoder:
    if is_symbolic(memory.keys) or not runs_kernels(words.weight, "search"):
        return BeamDecoder(words, memory, weights, exact)
    words, weights = WordInput(*(x.float() for x in words)), DecoderWeights(*(x.float() for x in weights))
    return backend(words.weight).BeamDecoder(words, memory, weights, exact)


def fused_word_chooser(
    weight: Tensor, bias: Tensor, source: Tensor, rules: Rules, width: int, exact: bool
) -> WordChooser:
    if is_symbolic(source) or not runs_kernels(weight, "search"):
        return WordChooser(weight, bias, source, rules, width, exact)
    return backend(weight).WordChooser(weight.float(), bias.float(), source, rules, width, exact)
