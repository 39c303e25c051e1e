"""What a PyTorch user gets without opinsum: lean plain code, on the same weights, that can be compiled and graphed.

Input products are hoisted, both directions are batched, and keys are projected once. The search keeps no record of its
words and handles no ended beams, and `nn.LSTM` has no peepholes and reads its padding. All this flatters the rivals.
"""

from functools import cache

import torch
import torch.nn.functional as F
from torch import nn

from opinsum.ops.lstm import Recurrent, reference_cell
from opinsum.special_ids import END, SEG, START


@cache
def compiled(function):
    return torch.compile(function, dynamic=False)


def tuned(function, contender):
    return compiled(function) if "compile" in contender else function


def attention(query, keys, values, weight, bias=None):
    scores = (torch.tanh(keys[:, None] + query[:, :, None]) * weight).sum(-1)
    weights = (scores if bias is None else scores + bias[:, None]).softmax(-1)
    return weights @ values, weights


def beam_topk(logits, beam_scores, k):
    return (logits.log_softmax(-1) + beam_scores[..., None]).flatten(1).topk(k)


def bidirectional(layer, x, cell, mirror=None):
    """x [B,S,E] through a PeepholeLSTM's weights. For ragged rows, `mirror` [B*S] reverses each within its length."""

    def both(name):
        return torch.stack([getattr(layer, f"{name}_l0"), getattr(layer, f"{name}_l0_reverse")])

    def reverse(rows):
        return rows.flip(1) if mirror is None else rows.flatten(0, 1).index_select(0, mirror).view_as(rows)

    bias = (both("bias_ih") + both("bias_hh"))[:, None]
    gates = torch.baddbmm(bias, torch.stack([x, reverse(x)]).flatten(1, 2), both("weight_ih").mT)
    operands = [weight.contiguous() for weight in Recurrent(both("weight_hh"), both("weight_ch")).transposed()]
    h, c, outputs = x.new_zeros(2, len(x), layer.hidden_size), x.new_zeros(2, len(x), layer.hidden_size), []
    for step_gates in gates.unflatten(1, x.shape[:2]).permute(2, 0, 1, 3).contiguous():
        h, c = cell(step_gates, h, c, *operands)
        outputs.append(h)
    forward, backward = torch.stack(outputs, 2)
    return torch.cat([forward, reverse(backward)], -1)


class Batch:
    """A source batch, with the indices that a rival's data loader would prepare to encode its units apart."""

    def __init__(self, source, lengths, features):
        self.source, self.lengths, self.features = source, lengths, features
        live = torch.arange(source.shape[1], device=source.device) < lengths[:, None]
        self.bias = None if live.all() else torch.zeros_like(source, dtype=torch.float32).masked_fill(~live, -torch.inf)
        self.is_word = live & (source != SEG)
        edges = F.pad(self.is_word.int(), (1, 1)).diff()
        starts, ends = ((edges == edge).nonzero() for edge in (1, -1))
        sizes = (ends - starts)[:, 1:]
        steps = torch.arange(int(sizes.max()), device=source.device)
        self.positions = (starts[:, :1] * source.shape[1] + starts[:, 1:] + steps).clamp_max(source.numel() - 1)
        slots = torch.arange(self.positions.numel(), device=source.device).view_as(self.positions)
        self.mirror = slots.where(steps >= sizes, slots + sizes - 1 - 2 * steps).flatten()
        self.slots = (
            torch.zeros_like(source).flatten().index_put_([self.positions[steps < sizes]], slots[steps < sizes])
        )


def _step(word_gates, h, c, context, keys, values, bias, from_context, from_h, query_weight, score_weight, *peepholes):
    gates = word_gates + context @ from_context
    h, c = reference_cell(gates.flatten(0, 1)[None], h, c, from_h, *peepholes)
    query = (h[0] @ query_weight).view(*context.shape[:2], -1)
    return h, c, *attention(query, keys, values, score_weight, bias)


def _predict(model, h, context):
    if model.readout is None:
        return F.linear(h, model.output.weight, model.output_bias), None
    both = torch.cat([h, context], -1)
    return F.linear(model.readout(both).tanh(), model.target_embedding.weight, model.output_bias), model.copy_gate(both)


def _loss(model, states, contexts, weights, source, expected):
    logits, gate = _predict(model, states, contexts)
    losses = F.cross_entropy(logits.flatten(0, 1), expected.flatten(), reduction="none").view_as(expected)
    if gate is None:
        return losses.mean()
    copied = (weights * (source[:, None] == expected[..., None])).sum(-1)
    return -torch.lerp(copied, (-losses).exp().to(copied), gate[..., 0].sigmoid().to(copied)).log().mean()


def _log_probs(model, h, context, weights, source, is_word):
    logits, gate = _predict(model, h, context)
    if gate is None:
        return logits.log_softmax(-1)
    copied = weights * is_word[:, None] * (-gate).sigmoid()
    return (logits.softmax(-1) * gate.sigmoid()).scatter_add(2, source[:, None].expand_as(copied), copied).log()


def _best(scores, k, *arguments):
    return (_log_probs(*arguments) + scores[..., None]).flatten(1).topk(k)


class Model(nn.Module):
    """Runs on the weights of a Seq2Seq with either no options or all of them."""

    def __init__(self, model, contender):
        super().__init__()
        self.model, self.contender, self.library_encoder = model, contender, None
        if "nn.LSTM" in contender:
            sizes = model.encoder.input_size, model.encoder.hidden_size
            self.library_encoder = nn.LSTM(*sizes, batch_first=True, bidirectional=True).to(model.output_bias.device)

    def optimizer(self, rate):
        """Fused Adagrad. On a CPU, embeddings that are only looked up take sparse gradients, which it cannot fuse.

        A GPU updates the whole of them quickly, and could not record a sparse step in a graph.
        """
        model = self.model
        is_sparse = model.output is not None and model.output_bias.is_cpu
        embeddings = {model.source_embedding, model.target_embedding} if is_sparse else set()
        for embedding in embeddings:
            embedding.sparse = True
        sparse = {embedding.weight for embedding in embeddings}
        unused = set(model.encoder.parameters()) if self.library_encoder else set()
        dense = [parameter for parameter in self.parameters() if parameter not in sparse | unused]
        return torch.optim.Adagrad([{"params": dense, "fused": True}, {"params": list(sparse)}], rate)

    def loss(self, batch, target):
        word_gates, step, state = self._start(batch, 1)
        outputs = []
        for gates in word_gates(F.pad(target, (1, 0), value=START)).split(1, 1):
            *state, weights = step(gates, *state)
            outputs.append((state[0][0, :, None], state[2], weights))
        stacked = (torch.cat(parts, 1) for parts in zip(*outputs, strict=True))
        return tuned(_loss, self.contender)(self.model, *stacked, batch.source, F.pad(target, (0, 1), value=END))

    @torch.no_grad()
    def search(self, batch, width, length):
        """-> the scores of `width` sentences of exactly `length` words."""
        word_gates, step, (h, c, context) = self._start(batch, width)
        words, scores = batch.source.new_full((len(context), width), START), torch.zeros_like(context[..., 0])
        scores[:, 1:].fill_(-torch.inf)
        first_rows = torch.arange(len(words), device=words.device)[:, None] * width
        for said in range(length + 1):
            h, c, context, weights = step(word_gates(words), h, c, context)
            reading = self.model, h.view(*words.shape, -1), context, weights, batch.source, batch.is_word
            if said < length:
                scores, flat = tuned(_best, self.contender)(scores, width, *reading)
                words, parents = flat % self.model.vocab_size, (flat // self.model.vocab_size + first_rows).flatten()
                h, c, context = h[:, parents], c[:, parents], context.flatten(0, 1)[parents].view_as(context)
        return scores + _log_probs(*reading)[..., END]

    def _encode(self, batch):
        model, mirror = self.model, None
        x = model.source_embedding(batch.source)
        x = x if batch.features is None else torch.cat([x, batch.features], -1)
        if model.overview is not None:
            x, mirror = F.embedding(batch.positions, x.flatten(0, 1)), batch.mirror
        if self.library_encoder:
            values = self.library_encoder(x)[0].contiguous()
        else:
            values = bidirectional(model.encoder, x, tuned(reference_cell, self.contender), mirror)
        if model.overview is None:
            return values
        return (
            values.flatten(0, 1).index_select(0, batch.slots).unflatten(0, batch.source.shape)
            * batch.is_word[..., None]
        )

    def _start(self, batch, width):
        model, cell = self.model, self.model.decoder
        values, bias = self._encode(batch), cell.bias_ih + cell.bias_hh
        if model.overview is not None:
            bias = bias + model.overview(values.sum(1) / batch.is_word.sum(1, keepdim=True))[:, None]
        from_word, from_context = cell.weight_ih.T.split([model.embed_size, values.shape[2]])
        from_h, *peepholes = Recurrent(cell.weight_hh[None], cell.weight_ch[None]).transposed()
        memory = model.key(values), values
        fixed = *memory, batch.bias, from_context, from_h, model.query.weight.T, model.score_weight, *peepholes
        h, c = (values.new_zeros(1, len(values) * width, cell.hidden_size) for _ in "hc")
        context, _ = attention(model.query(h[0, : len(values), None]), *memory, model.score_weight, batch.bias)
        return (
            lambda words: model.target_embedding(words) @ from_word + bias,
            lambda *state: tuned(_step, self.contender)(*state, *fixed),
            (h, c, context.repeat(1, width, 1)),
        )
