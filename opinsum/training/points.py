"""Teach the writer for any subject its jobs, each a list of examples."""

import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence

from opinsum.special_ids import UNKNOWN
from opinsum.text.words import STOP_WORDS
from opinsum.writing.from_points.network import PointNetwork
from opinsum.writing.from_points.sources import Source

_FORGETTING = 0.3  # the share of its words that the network must copy as strange ones in any step
_NEIGHBOURS = 600  # a batch is drawn from so many examples on either side of one, in order of length
_WARM_UP = 100  # steps, or a tenth of a short run


class Example(NamedTuple):
    source: Source
    target: list[str]
    subject: str


def loss(network: PointNetwork, batch: Sequence[Example], forgotten: frozenset[str] = frozenset()) -> torch.Tensor:
    ids, lengths, features, slots = network.encode([example.source for example in batch], forgotten)
    targets = [
        torch.tensor([own.get(word) or network.ids.get(word, UNKNOWN) for word in example.target])
        for example, own in zip(batch, slots, strict=True)
    ]
    return network.model(ids, lengths, pad_sequence(targets, True), torch.tensor([*map(len, targets)]), features)


def train(
    network: PointNetwork,
    jobs: Mapping[str, Sequence[Example]],
    batch_sizes: Mapping[str, int],
    steps: int,
    learning_rate: float,
    after_step: Callable[[int], None],
    seed: int = 0,
    deadline: float = math.inf,
) -> int:
    """Every step takes a batch of each job. Returns the steps taken: fewer, if `time.monotonic` reaches `deadline`."""
    model, chance, began = network.model, random.Random(seed), time.monotonic()

    def share_of_rate(step: int) -> float:
        """Up, level, and down to zero at the last step or the deadline."""
        done = max(step / steps, (time.monotonic() - began) / max(deadline - began, 1e-9))
        return max(0, min(step / min(_WARM_UP, steps / 10), 1, 1.5 * (1 - done)))

    optimizer = torch.optim.AdamW(model.parameters(), learning_rate, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, share_of_rate)
    forgettable = [word for word in network.words if word.isalpha() and word not in STOP_WORDS]
    by_length = {job: sorted(own, key=lambda e: len(e.source.words) + 3 * chance.random()) for job, own in jobs.items()}
    for step in range(1, steps + 1):
        model.train()
        for job, own in by_length.items():
            middle = chance.randrange(len(own))
            near = own[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS]
            forgotten = frozenset(chance.sample(forgettable, int(_FORGETTING * len(forgettable))))
            loss(network, chance.sample(near, min(len(near), batch_sizes[job])), forgotten).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.5)
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
        model.eval()
        after_step(step)
        if time.monotonic() >= deadline:
            return step
    return steps
