"""Rebuild the bundled reader: python tools/reader/build.py DATA SPACY_MODEL WORK

DATA holds reviews/, aspects/, points/, idebate/ and movies/, which docs/model-card.md describes. WORK keeps the
teachers' labels and the first stage for a later run, and receives the reader as WORK/reader. Needs the extras `dev`,
`evaluation` and `spacy`.
"""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import safetensors.torch
import sources
import tasks
import teachers
import torch
import torch.nn.functional as F
from scipy.sparse import csr_array, diags_array
from sklearn.linear_model import LogisticRegression
from torch.nn import Parameter

from opinsum.reading.network import TOPIC_SIZE, ReaderNetwork, Scores
from opinsum.reading.pieces import Pieces
from opinsum.reading.reader import Reader
from opinsum.reading.second_opinion import COLUMNS, word_features
from opinsum.text.clauses import Clauses
from opinsum.training.cache import digest

DROPOUT, WORD_DROPOUT = 0.15, 0.04
LEARNING_RATE, PIECE_LEARNING_RATE = 3e-3, 2e-3
WARM_UP, REPORT_EVERY = 100, 250
ENGLISH_WORDS, WORD_VOTE_WEIGHT = 7000, 0.7


def kept(path: Path, compute: Callable[[], np.ndarray]) -> np.ndarray:
    if not path.exists():
        np.save(path, compute())
    return np.load(path)


def read(network: ReaderNetwork, all_clauses: Clauses, bags: csr_array, drawn: np.ndarray) -> tuple[Scores, Clauses]:
    """Run the network on the `drawn` sentences, with a few word pieces dropped. `bags` has each word's pieces."""
    clauses = all_clauses.select(drawn)
    bag = bags[clauses.tokens]
    indices, starts = (torch.tensor(part, dtype=torch.long) for part in (bag.indices, bag.indptr[:-1]))
    weights = torch.tensor(bag.data) * (torch.rand(bag.nnz) > WORD_DROPOUT)
    vectors = F.embedding_bag(indices, network.pieces, starts, mode="sum", sparse=True, per_sample_weights=weights)
    return network(vectors, clauses), clauses


def train(network: ReaderNetwork, pieces: Pieces, taught: Sequence[tasks.Task], steps: int, *extra: Parameter) -> None:
    readers = [partial(read, network, task.clauses, pieces.of(task.clauses.words)) for task in taught]
    dense = [*extra, *(weight for weight in network.parameters() if weight is not network.pieces)]
    optimizers = [
        torch.optim.AdamW(dense, LEARNING_RATE, weight_decay=0.05, fused=True),
        torch.optim.SparseAdam([network.pieces], PIECE_LEARNING_RATE, eps=1e-4),  # so that rare pieces barely move
    ]

    def share_of_rate(step: int) -> float:
        """Up, level, and then down to zero."""
        return min(step / WARM_UP, 1, 1.6 * (1 - step / steps))

    schedules = [torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_rate) for optimizer in optimizers]
    random, totals, began = np.random.default_rng(0), Counter[str](), time.monotonic()
    for step in range(1, steps + 1):
        losses: tasks.Losses = {}
        for task, reader in zip(taught, readers, strict=True):
            losses |= task.losses(reader, random)
        torch.stack(list(losses.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(dense, 3.0)
        for optimizer, schedule in zip(optimizers, schedules, strict=True):
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
        totals.update({name: loss.item() / REPORT_EVERY for name, loss in losses.items()})
        if step % REPORT_EVERY == 0:
            figures = ", ".join(f"{name} {loss:.3f}" for name, loss in totals.items())
            print(f"step {step}, {time.monotonic() - began:.0f} s: {figures}", flush=True)
            totals.clear()


def english_words(clauses: Clauses, pieces: Pieces) -> list[str]:
    """The commonest words. Each is a piece, so none can be a private person's name or number."""
    uses, names = Counter[str](), set(pieces.names)
    for word, count in zip(clauses.words, np.bincount(clauses.tokens, minlength=len(clauses.words)), strict=True):
        if word.islower() and word.isalpha() and word.isascii() and word in names:
            uses[word] += count
    return sorted(word for word, _ in uses.most_common(ENGLISH_WORDS))


def word_votes(stars: tasks.Stars) -> np.ndarray:
    """Logistic regression on the good and bad reviews, in which rare words may weigh more."""
    features = word_features(stars.clauses, np.diff(stars.clauses.sentence_starts[stars.starts]))
    features.sum_duplicates()
    rarity = np.log(len(stars.sides) / (1 + np.bincount(features.indices, minlength=COLUMNS))) / 8
    sided, weights = np.flatnonzero(stars.sides), np.diff(stars.shares, prepend=0) * len(stars.sides)
    model = LogisticRegression(C=3, fit_intercept=False, max_iter=200)
    model.fit(features[sided] @ diags_array(rarity), stars.sides[sided], weights[sided])
    return WORD_VOTE_WEIGHT * model.coef_[0] * rarity


def build(data: Path, spacy_model: str, work: Path, taught_sentences: int, first_steps: int, steps: int) -> None:
    work.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(0)
    reviews, arguments = sources.plain(data, taught_sentences)
    texts = reviews + arguments
    tags = kept(work / f"tags-{digest(texts)}.npy", partial(teachers.tags, texts, spacy_model))
    meanings = kept(work / f"meanings-{digest(texts)}.npy", partial(teachers.meanings, texts))
    names, vectors = teachers.word_pieces()
    network, pieces = ReaderNetwork(len(names), 0, DROPOUT), Pieces(names)
    network.pieces.data = torch.tensor(vectors)
    stars = tasks.Stars(sources.rated(data), size=72)
    imitation = tasks.Imitation(texts, len(arguments), meanings, tags, size=72)

    # The plentiful lessons come first, so that the labelled sentences are not learned by heart.
    first = work / f"first-{first_steps}.safetensors"
    if not first.exists():
        train(network, pieces, [stars, imitation], first_steps)
        safetensors.torch.save_file(network.state_dict(), first)
    network.load_state_dict(safetensors.torch.load_file(first))

    labelled = sources.labelled(data)
    topics = [topic for _, topic in tasks.topics_of(labelled, ours=True)]
    network.topics = Parameter(torch.randn(len(topics), TOPIC_SIZE) / 8)
    opinions = tasks.Opinions(labelled, network, size=144)
    stars.size, imitation.size = 20, 24  # now they are only rehearsed
    taught = [opinions, stars, imitation, tasks.SamePoint(sources.arguments(data), size=20)]
    train(network, pieces, taught, steps, opinions.other_topics)
    Reader(network, pieces, topics, english_words(stars.clauses, pieces), word_votes(stars)).save(work / "reader")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("spacy_model")
    parser.add_argument("work", type=Path)
    parser.add_argument("--taught-sentences", type=int, default=7000, help="of each domain, for the teachers")
    parser.add_argument("--first-steps", type=int, default=3500)
    parser.add_argument("--steps", type=int, default=8500)
    build(**vars(parser.parse_args()))
