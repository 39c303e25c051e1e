import numpy as np
import pytest
import torch

from opinsum.special_ids import PAD, SEG
from opinsum.text.arrays import offsets
from opinsum.training import batches
from opinsum.training.batches import Pool
from opinsum.training.history import Check
from opinsum.training.recipe import Recipe
from opinsum.training.stage import PRETRAINING, SUMMARIES, Stage

DEVICES = ["cpu", *["cuda"] * torch.cuda.is_available()]


def examples(sizes, importance=None, first=100):
    """Unit u repeats the id `first + u`. Cluster c has one target, which repeats `first + c`."""
    rng = np.random.default_rng(0)
    unit_lengths, target_lengths = rng.integers(1, 30, sum(sizes)), rng.integers(1, 30, len(sizes))
    ids = np.repeat(first + np.arange(sum(sizes)), unit_lengths).astype(np.int32)
    return {
        "ids": ids,
        "features": ids[:, None].astype(np.float16),
        "unit_starts": offsets(unit_lengths),
        "cluster_starts": offsets(np.array(sizes)),
        "importance": rng.random(sum(sizes)) if importance is None else np.array(importance),
        "target_ids": np.repeat(first + np.arange(len(sizes)), target_lengths).astype(np.int32),
        "target_starts": offsets(target_lengths),
        "target_cluster": np.arange(len(sizes)),
        "controls": first + np.arange(len(sizes), dtype=np.float32)[:, None],
    }


def draws(pool, sampling, count=20_000):
    targets = torch.zeros(count, dtype=torch.long, device=pool.device)
    return pool.sample_units(targets, sampling, torch.Generator(pool.device).manual_seed(0)).cpu().numpy()


@pytest.mark.parametrize("device", DEVICES)
def test_importance_sampling_is_without_replacement_in_proportion_to_clipped_importance(device):
    units = draws(Pool([examples([4], [-3, 0.2, 0.5, 7])], 2, torch.device(device)), "importance")
    p = np.array([0.01, 0.2, 0.5, 1]) / 1.71
    expected = p[:, None] * p / (1 - p[:, None]) * (1 - np.eye(4))
    assert np.histogram2d(*units.T, bins=range(5))[0] / len(units) == pytest.approx(expected, abs=0.01)


def test_the_two_controls():
    pool = Pool([examples([4], [0.1, 0.9, 0.0, 0.5])], 2, torch.device("cpu"))
    assert (draws(pool, "top") == [1, 3]).all()
    assert np.bincount(draws(pool, "uniform").ravel()) / 20_000 == pytest.approx([0.5] * 4, abs=0.02)


def test_every_unit_of_a_very_large_cluster_can_be_drawn(monkeypatch):
    monkeypatch.setattr(batches, "MOST_CANDIDATES", 8)
    units = draws(Pool([examples([30])], 3, torch.device("cpu")), "uniform")
    assert np.bincount(units.ravel()) / 20_000 == pytest.approx([0.1] * 30, abs=0.015)
    assert all(len(set(row)) == 3 for row in units.tolist())


@pytest.mark.parametrize("device", DEVICES)
def test_processes_share_out_every_target_beside_whole_units_of_its_own_cluster(device):
    parts = {100: examples([1, 2, 9, 4] * 5), 1000: examples([7, 3] * 14, first=1000)}
    pool = Pool(list(parts.values()), 4, torch.device(device))
    shares = [pool.draw(np.arange(48).reshape(6, 2, 4), "importance", seed=1, rank=rank) for rank in range(2)]
    shapes = [[(batch.source.shape, batch.target.shape) for batch in share] for share in shares]
    assert shapes[0] == shapes[1]

    seen = []
    for batch in shares[0] + shares[1]:
        assert batch.source.shape[1] in batches.SOURCE_WIDTHS and batch.target.shape[1] in batches.TARGET_WIDTHS
        for source, length, target, target_length, features in zip(*(c.tolist() for c in batch), strict=True):
            first = 100 if target[0] < 1000 else 1000
            part, cluster = parts[first], target[0] - first
            own = range(*part["cluster_starts"][cluster : cluster + 2])
            units = [token - first for token in dict.fromkeys(source) if token >= first]
            assert len(units) == min(4, len(own)) and set(units) <= set(own)
            joined = [token for u in units for token in [SEG] + [first + u] * np.diff(part["unit_starts"])[u]][1:]
            assert (source, length) == (joined + [PAD] * (len(source) - len(joined)), len(joined))
            assert features == [[token * (token != SEG), target[0]] for token in source]
            assert target_length == np.diff(part["target_starts"])[cluster] == np.count_nonzero(target)
            seen.append(target[0])
    assert sorted(seen) == [*range(100, 120), *range(1000, 1028)]


def rounds(stage, losses):
    checks = []
    for loss in losses:
        if (plan := stage.next_round(checks)) is None:
            return
        yield plan
        checks.append(Check(stage.name, plan.first_step + len(plan.targets), 0, 0, 0, 0, loss, None))


def test_a_long_epoch_is_cut_into_rounds_that_cover_it_once():
    stage = Stage(PRETRAINING, {PRETRAINING: np.arange(20_000)}, Recipe(epochs=1), seed=0, processes=1)
    plans = list(rounds(stage, range(9, 0, -1)))
    assert len(plans) == len({plan.seed for plan in plans}) == 3
    assert sorted(np.concatenate([plan.targets.ravel() for plan in plans])) == list(range(20_000))


def test_summaries_are_mixed_with_held_out_sentences_and_stop_when_patience_runs_out():
    targets = {PRETRAINING: np.arange(1000), SUMMARIES: np.arange(1000, 1064)}
    stage = Stage(SUMMARIES, targets, Recipe(epochs=8, patience=2, held_out_mix=0.5), seed=0, processes=1)
    plans = list(rounds(stage, [5, 4, 4.5, 3, 3.1, 3.2, 1, 1]))
    assert len(plans) == 6
    assert all(((plan.targets >= 1000).sum(), plan.targets.size) == (64, 96) for plan in plans)
    assert set(plans[0].targets.ravel()) != set(plans[1].targets.ravel())


def test_the_rate_warms_up_and_then_falls_towards_zero():
    stage = Stage(PRETRAINING, {PRETRAINING: np.arange(3200)}, Recipe(epochs=1), seed=0, processes=1)
    rates = np.array([stage.learning_rate(step) for step in range(stage.steps)]) / stage.peak_rate
    assert rates[:4] == pytest.approx([0.25, 0.5, 0.75, 1])
    assert (np.diff(rates[3:]) < 0).all() and 0 < rates[-1] < 0.02
