"""The reader's network: one BiLSTM over each sentence, and small heads on its words and clauses."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from opinsum.fused import PeepholeLSTM
from opinsum.ops.dispatch import backend
from opinsum.ops.lstm import Spans
from opinsum.text.clauses import LONGEST_CLAUSE, Clauses

SIZE, TOPIC_SIZE = 128, 64
REACH = 3  # a clause's target and opinion words lie within this many clauses of it
TOPIC_SHARPNESS = 14.0
_WINDOW = 2 * REACH + 1

Heads = tuple[Tensor, Tensor, Tensor]  # the outputs of `on_token`, `on_clause` and `meaning`


class Tag(IntEnum):
    """Parts of speech, as far as naming a point needs them."""

    OTHER = 0
    NOUN = 1
    PLURAL = 2
    NAME = 3
    ADJECTIVE = 4
    PARTICIPLE = 5
    VERB = 6
    ADVERB = 7


class Scores(NamedTuple):
    """Logits and vectors for N tokens and C clauses. An axis of 2 is for the target and the opinion words."""

    tags: Tensor  # [N,tags]
    joins: Tensor  # [N,2]: the token is in the same span as the next
    ends: Tensor  # [N,2,window]: it ends the span of the clause that is this far before or after its own
    absent: Tensor  # [C,2]: there is no such span
    stance: Tensor  # [C,3]: no opinion, positive, negative
    verdict: Tensor  # [C]: an opinion of the whole subject, with no reason
    argues: Tensor  # [C]: it is part of an argument, and not of a review
    vote: Tensor  # [C,2]: how good the clause makes its review seem, and its weight
    topic: Tensor  # [C,TOPIC_SIZE], of length 1
    meaning: Tensor  # [C,SIZE]; a sentence's is the sum of its clauses'


class ReaderNetwork(nn.Module):
    def __init__(self, pieces: int, topics: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.pieces = nn.Parameter(torch.empty(pieces, SIZE))
        self.topics = nn.Parameter(torch.randn(topics, TOPIC_SIZE) / 8)
        self.lstm = PeepholeLSTM(SIZE, SIZE, bidirectional=True, peephole="none")
        self._token_sizes = [len(Tag), 2, 2 * _WINDOW, 2]  # the last two weigh a token within its clause
        self.on_token = nn.Sequential(nn.Linear(2 * SIZE, 64), nn.ReLU(), nn.Linear(64, sum(self._token_sizes)))
        self._clause_sizes = [2, 3, 2, 2, TOPIC_SIZE]
        self.on_clause = nn.Sequential(
            nn.Linear(3 * SIZE, 256), nn.ReLU(), nn.Dropout(dropout / 2), nn.Linear(256, sum(self._clause_sizes))
        )
        self.meaning = nn.Linear(3 * SIZE, SIZE, bias=False)
        self.dropout = nn.Dropout(dropout)

    def forward(self, vectors: Tensor, clauses: Clauses) -> Scores:
        """`vectors` [N,SIZE] are those of the clauses' tokens."""
        return self.scores(*self.heads(vectors, clauses))

    def heads(self, vectors: Tensor, clauses: Clauses) -> Heads:
        starts, sentences = (
            torch.as_tensor(at, device=vectors.device) for at in (clauses.starts, clauses.sentence_starts)
        )
        states = self.lstm.over_spans(self.dropout(vectors), Spans(sentences[:-1], sentences.diff(), True))[0]
        of_tokens = self.on_token(states)
        tokens = torch.arange(len(vectors), device=vectors.device)

        def pooled(rows: Tensor, weights: Tensor) -> Tensor:
            return F.embedding_bag(tokens, rows, starts[:-1], mode="sum", per_sample_weights=weights.contiguous())

        attention, weight = of_tokens[:, -2].clamp(-15, 15).exp(), F.softplus(of_tokens[:, -1])
        total = pooled(torch.ones_like(attention)[:, None], attention)
        focus = torch.cat([pooled(states, attention), pooled(vectors, attention)], 1) / total
        content = torch.cat([pooled(states, weight), pooled(vectors, weight)], 1)
        return of_tokens, self.on_clause(self.dropout(focus)), self.meaning(content)

    def pack(self, quantized: bool) -> Callable[..., Heads]:
        """`heads` as one native call, for inference on the CPU, on a copy of the weights."""
        cells = self.lstm.cell_weights(["_l0", "_l0_reverse"])
        heads = list(self.on_token.parameters()), list(self.on_clause.parameters())
        return backend(self.pieces).Reader(cells, *heads, self.meaning.weight, quantized)

    def scores(self, of_tokens: Tensor, of_clauses: Tensor, meaning: Tensor) -> Scores:
        tags, joins, ends, _ = of_tokens.split(self._token_sizes, 1)
        absent, stance, kind, vote, topic = of_clauses.split(self._clause_sizes, 1)
        # Tied to the stance, so that reviews' stars teach it too.
        side = stance.softmax(1)
        vote = torch.stack([vote[:, 0] + 2 * (side[:, 1] - side[:, 2]), F.softplus(vote[:, 1])], 1)
        ends = ends.unflatten(1, (2, _WINDOW))
        return Scores(tags, joins, ends, absent, stance, kind[:, 0], kind[:, 1], vote, F.normalize(topic), meaning)


def span_ends(scores: Scores, clauses: Clauses, chosen: np.ndarray) -> tuple[Tensor, Tensor]:
    """For some clauses: the tokens [K,T] at which a span may end, with -1 for no span, and their logits [K,T,2]."""
    first, last = (clauses.first_clauses[clauses.sentence[chosen] + step] for step in (0, 1))
    start, end = (
        clauses.starts[at] for at in (np.maximum(chosen - REACH, first), np.minimum(chosen + REACH + 1, last))
    )
    start = np.maximum(start, clauses.starts[chosen] - LONGEST_CLAUSE)
    end = np.minimum(end, start + 2 * LONGEST_CLAUSE)
    tokens = start[:, None] + np.arange((end - start).max(initial=0))
    within = tokens < end[:, None]
    tokens = np.where(within, tokens, start[:, None])
    distance = np.repeat(np.arange(len(clauses)), clauses.lengths)[tokens] - chosen[:, None] + REACH
    places, distances, inside = (
        torch.as_tensor(part, device=scores.ends.device) for part in (tokens, distance, within)
    )
    logits = scores.ends[places, :, distances].where(inside[..., None], -1e4)
    return F.pad(places, (1, 0), value=-1), torch.cat([scores.absent[chosen][:, None], logits], 1)


def review_scores(vote: Tensor, review: Tensor, count: int) -> Tensor:
    """The log-odds that each review is good rather than bad, from its clauses' votes."""
    votes = torch.stack([vote[:, 0] * vote[:, 1], vote[:, 1]], 1)
    total, weight = votes.new_zeros(count, 2).index_add(0, review, votes).unbind(1)
    return total / (weight + 0.5) ** 0.75
