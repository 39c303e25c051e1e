"""What the reader is taught. A task draws `size` of its items for a step, and gives its losses on them."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Protocol

import alignment
import numpy as np
import torch
import torch.nn.functional as F
from sources import Labelled
from torch import Tensor

from opinsum.reading.network import TOPIC_SHARPNESS, TOPIC_SIZE, ReaderNetwork, Scores, review_scores, span_ends
from opinsum.text.arrays import offsets, ranges
from opinsum.text.clauses import Clauses
from opinsum.text.reviews import sentences_of

Read = Callable[[np.ndarray], tuple[Scores, Clauses]]  # runs the network on some of a task's sentences
Losses = dict[str, Tensor]
_LEAST_TOPIC_USES = 25
_IGNORED = -100  # cross_entropy's label for an example that has none


class Task(Protocol):
    clauses: Clauses

    def losses(self, read: Read, random: np.random.Generator) -> Losses: ...


def topics_of(items: Sequence[Labelled], ours: bool) -> list[tuple[str, str]]:
    """The common topics of our own labels, or else of the public sets, each after its scheme."""
    uses = Counter((item.scheme, opinion.topic) for item in items for opinion in item.opinions)
    return sorted(key for key, count in uses.items() if count >= _LEAST_TOPIC_USES and ours == (key[0] == ""))


class Opinions:
    """Each clause's stance, topic, target and opinion words. The public sets' topics are taught but not kept."""

    def __init__(self, items: Sequence[Labelled], network: ReaderNetwork, size: int) -> None:
        self.network, self.size = network, size
        self.clauses = Clauses.of([item.text for item in items])
        ours, others = topics_of(items, True), topics_of(items, False)
        self.other_topics = torch.nn.Parameter(torch.randn(len(others), TOPIC_SIZE) / 8)
        schemes = np.array([scheme for scheme, _ in ours + others])
        self.rivals = torch.tensor(schemes[:, None] == schemes)  # a topic competes only with those of its own set
        numbers = {key: number for number, key in enumerate(ours + others)}
        self.lessons, self.counts = alignment.lessons(items, self.clauses, numbers)
        self.starts = offsets(self.counts)
        sides = [{opinion.side for opinion in item.opinions} for item in items]
        self.sides = np.array([next(iter(found)) if len(found) == 1 else 0 for found in sides])  # 0 if they differ
        # Ours are drawn more often: they are labelled in one way, on text as people write it.
        weights = np.array([1.0 if item.scheme else 1.6 for item in items]) * (self.counts > 0)
        self.shares = np.cumsum(weights / weights.sum())

    def losses(self, read: Read, random: np.random.Generator) -> Losses:
        drawn = np.searchsorted(self.shares[:-1], random.random(self.size))
        scores, clauses = read(drawn)
        lessons = self.lessons[ranges(self.starts[drawn], self.counts[drawn])]
        sentence = np.repeat(np.arange(len(drawn)), self.counts[drawn])
        clause, base = lessons["clause"] + clauses.first_clauses[sentence], clauses.sentence_starts[sentence]
        sides = torch.tensor(self.sides[drawn])
        sentence_scores = review_scores(scores.vote, torch.tensor(clauses.sentence), len(drawn))
        said, known = lessons["side"] != 0, lessons["topic"] >= 0
        topic = torch.tensor(lessons["topic"][known])
        centres = F.normalize(torch.cat([self.network.topics, self.other_topics]))
        logits = (TOPIC_SHARPNESS * scores.topic[clause[known]] @ centres.T).where(self.rivals[topic], -1e4)
        verdicts = torch.tensor(lessons["verdict"][said], dtype=torch.float)
        stances = torch.tensor(lessons["side"] % 3)  # none, praise or blame
        return {
            "stance": 2 * F.cross_entropy(scores.stance[clause], stances),
            "side": 0.5 * (F.softplus(-sides * sentence_scores) * sides.abs()).mean(),
            "topic": 0.7 * F.cross_entropy(logits, topic),
            "verdict": 0.5 * F.binary_cross_entropy_with_logits(scores.verdict[clause[said]], verdicts),
            **_span_losses(scores, clauses, clause[said], lessons[said], base[said]),
        }


def _span_losses(scores: Scores, clauses: Clauses, clause: np.ndarray, lessons: np.ndarray, base: np.ndarray) -> Losses:
    """Where each span ends, and how far back it reaches. `base` is the first token of each lesson's sentence."""
    places, logits = span_ends(scores, clauses, clause)
    first, last = (np.where(lessons[end] >= 0, lessons[end] + base[:, None], lessons[end]) for end in ("first", "last"))
    is_end = places[..., None] == torch.tensor(last)[:, None]
    ends = F.cross_entropy(logits, is_end.int().argmax(1).where(is_end.any(1), _IGNORED))

    # Every token of a span but the last joins the next one, and the token before the span does not.
    row, kind = np.nonzero(first >= 0)
    start = np.maximum(first[row, kind] - 1, base[row])
    lengths = last[row, kind] - start
    tokens = ranges(start, lengths)
    joined = torch.tensor(tokens >= np.repeat(first[row, kind], lengths), dtype=torch.float)
    joins = F.binary_cross_entropy_with_logits(scores.joins[tokens, np.repeat(kind, lengths)], joined)
    return {"ends": 0.6 * ends, "joins": 0.8 * joins}


class Stars:
    """A review's side, from its clauses' votes. Good and bad are drawn equally, and small domains often."""

    MIDDLE = 0.7  # half the width, in log-odds, of the three-star band
    LONGEST = 700  # characters

    def __init__(self, reviews: Sequence[tuple[str, str, int]], size: int) -> None:
        kept = [(domain, sentences_of(text), side) for domain, text, side in reviews if len(text) <= self.LONGEST]
        kept = [review for review in kept if review[1]]
        self.size, self.clauses = size, Clauses.of([sentence for _, sentences, _ in kept for sentence in sentences])
        self.counts = np.array([len(sentences) for _, sentences, _ in kept])
        self.starts, self.sides = offsets(self.counts), np.array([side for *_, side in kept])
        alike = Counter((domain, side) for domain, _, side in kept)
        weights = np.array([alike[domain, side] ** -0.4 for domain, _, side in kept])
        for side, share in ((1, 0.44), (0, 0.12), (-1, 0.44)):
            weights[self.sides == side] *= share / weights[self.sides == side].sum()
        self.shares = np.cumsum(weights)

    def losses(self, read: Read, random: np.random.Generator) -> Losses:
        drawn = np.searchsorted(self.shares[:-1], random.random(self.size))
        scores, clauses = read(ranges(self.starts[drawn], self.counts[drawn]))
        review = np.repeat(np.arange(len(drawn)), self.counts[drawn])[clauses.sentence]
        score, sides = review_scores(scores.vote, torch.tensor(review), len(drawn)), torch.tensor(self.sides[drawn])
        middling = F.softplus(score - self.MIDDLE) + F.softplus(-score - self.MIDDLE)
        return {"stars": 1.2 * middling.where(sides == 0, F.softplus(self.MIDDLE - sides * score)).mean()}


class Imitation:
    """The teachers' vector for each sentence, and their tag for each word. The last `arguments` are no reviews."""

    def __init__(self, texts: list[str], arguments: int, meanings: np.ndarray, tags: np.ndarray, size: int) -> None:
        self.clauses, self.meanings, self.tags, self.size = Clauses.of(texts), meanings, tags, size
        self.argues = (torch.arange(len(texts)) >= len(texts) - arguments).float()

    def losses(self, read: Read, random: np.random.Generator) -> Losses:
        drawn = random.integers(len(self.meanings), size=self.size)
        scores, clauses = read(drawn)
        tags = self.tags[ranges(self.clauses.sentence_starts[drawn], np.diff(clauses.sentence_starts))]
        likeness = F.cosine_similarity(_meanings(scores, clauses), torch.tensor(self.meanings[drawn]))
        return {
            "meaning": 3 * (1 - likeness).mean(),
            "tags": 0.5 * F.cross_entropy(scores.tags, torch.tensor(tags)),
            "argues": 0.2 * F.binary_cross_entropy_with_logits(scores.argues, self.argues[drawn[clauses.sentence]]),
        }


class SamePoint:
    """Within a debate, the arguments for one point lie closer together than the others."""

    def __init__(self, debates: list[list[list[str]]], size: int) -> None:
        debates = [debate for debate in debates if len(debate) > 1]
        self.size, self.clauses = size, Clauses.of([text for debate in debates for point in debate for text in point])
        self.points = [np.repeat(np.arange(len(debate)), [len(point) for point in debate]) for debate in debates]
        counts = np.array([len(points) for points in self.points])
        self.starts, self.shares = offsets(counts), np.cumsum(counts**2 / (counts**2).sum())

    def losses(self, read: Read, random: np.random.Generator) -> Losses:
        debate = np.searchsorted(self.shares[:-1], random.random())
        drawn = random.permutation(len(self.points[debate]))[: self.size]
        vectors = F.normalize(_meanings(*read(self.starts[debate] + drawn)))
        vectors, points = F.normalize(vectors - vectors.mean(0)), torch.tensor(self.points[debate][drawn])
        others = ~torch.eye(len(drawn), dtype=torch.bool)
        same = (points[:, None] == points) & others
        log_shares = (5 * vectors @ vectors.T).where(others, -1e4).log_softmax(1)
        return {"same point": -0.25 * ((log_shares * same).sum(1) / same.sum(1).clamp(min=1)).mean()}


def _meanings(scores: Scores, clauses: Clauses) -> Tensor:
    total = scores.meaning.new_zeros(len(clauses.sizes), scores.meaning.shape[1])
    return total.index_add(0, torch.tensor(clauses.sentence), scores.meaning)
