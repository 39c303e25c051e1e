"""Fit the rater of names to the model-labelled ratings, on the names that a network offers now."""

import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from rated_groups import checksum, offers
from torch.nn.utils.rnn import pad_sequence

from examples import records
from opinsum.writing.from_points.network import PointNetwork
from opinsum.writing.from_points.rating import FILE, Rater

HIDDEN, STEPS, WEIGHT_DECAY = 24, 400, 4e-3
SAME_GROUP = 0.75  # the overlap of reviews at which a group is still the one that was rated
WRONG, RIGHT, BEST = range(3)
Labelled = list[tuple[list[float], int]]


def labelled(data: Path, network: PointNetwork) -> list[Labelled]:
    """For each group, its rated names' measures and labels."""
    rated = defaultdict(list)
    for record in records("ratings"):
        rated[record["subject"], record["side"]].append((set(record["units"]), dict(record["names"])))
    groups = []
    for number, naming, measured in offers(data, network):
        units, labels = set(naming.group.units), {}
        for others, own in rated[number, naming.group.side]:
            if len(units & others) >= SAME_GROUP * len(units | others):
                labels |= own
        marks = [checksum(f"{name.form} {name.text}") for name, _ in measured]
        groups.append(
            [(own.measures, labels[mark]) for own, mark in zip(measured, marks, strict=True) if mark in labels]
        )
    return [group for group in groups if group]


def fitted(groups: list[Labelled]) -> Rater:
    torch.manual_seed(0)
    measures = pad_sequence([torch.tensor(np.array([row for row, _ in own], np.float32)) for own in groups], True)
    labels = pad_sequence([torch.tensor([label for _, label in own]) for own in groups], True, padding_value=-1)
    real, has_best = labels >= WRONG, (labels == BEST).any(1)
    mean, spread = measures[real].mean(0), measures[real].std(0) + 0.05
    first, second = torch.nn.Linear(len(mean), HIDDEN), torch.nn.Linear(HIDDEN, 2)
    optimizer = torch.optim.Adam([*first.parameters(), *second.parameters()], 0.01, weight_decay=WEIGHT_DECAY)
    for _ in range(STEPS):
        right, best = second(first((measures - mean) / spread).tanh()).unbind(2)
        loss = F.binary_cross_entropy_with_logits(right[real], (labels[real] > WRONG).float())
        loss += 0.5 * F.cross_entropy(best.where(labels > WRONG, -1e4)[has_best], labels.argmax(1)[has_best])
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    scaled = first.weight / spread
    weights = scaled.T, first.bias - scaled @ mean, second.weight.T, second.bias
    return Rater(*(weight.detach().double().numpy().round(4) for weight in weights))


def fit(data: Path, network: PointNetwork, output: Path) -> None:
    rater = fitted(labelled(data, network))
    (output / FILE).write_text(json.dumps({name: own.tolist() for name, own in rater._asdict().items()}))
