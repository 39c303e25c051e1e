import copy
from unittest.mock import Mock

import pytest
import torch
from numerics import DEFAULT_OPTIONS, assert_close, random_ids, sharpen, twins

from opinsum import fused
from opinsum.training.step import TrainStep


def batches(device, count=7):
    """Two shapes in turn, so that a GPU runs, records and replays each."""
    for index in range(count):
        yield *random_ids([60, 35 + index], 30, device, 0.1), *random_ids([3 + index % 2, 2], 30, device)


@pytest.mark.parametrize("options", [{}, {"share_embeddings": True}, DEFAULT_OPTIONS])
@pytest.mark.parametrize("optimizer", ["adagrad", "adamw"])
def test_follows_torchs_optimizers(device, options, optimizer):
    model, reference = (sharpen(twin) for twin in twins("Seq2Seq", device, 40, 8, 6, 5, **options))
    if optimizer == "adagrad":
        step, rival = TrainStep(model, optimizer, 0.01), torch.optim.Adagrad(reference.parameters(), 0.01)
    else:
        step, rival = (
            TrainStep(model, optimizer, 0.01, 0.1, 0.5),
            torch.optim.AdamW(reference.parameters(), weight_decay=0.1),
        )
    for index, batch in enumerate(batches(device)):
        rival.param_groups[0]["lr"] = 0.02 / (index + 1)
        step.set_learning_rate(0.02 / (index + 1))
        rival.zero_grad()
        loss = reference(*batch)
        loss.backward()
        if optimizer == "adamw":
            torch.nn.utils.clip_grad_norm_(reference.parameters(), 0.5)
        rival.step()
        assert_close(step(*batch), loss)
    for (name, got), want in zip(model.named_parameters(), reference.parameters(), strict=True):
        assert_close(got, want, 1e-3, name)


@pytest.mark.parametrize("optimizer", ["adagrad", "adamw"])
def test_its_state_resumes_training(device, optimizer):
    models = [fused.Seq2Seq(40, 8, 6, 5).to(device) for _ in range(2)]
    steps = [TrainStep(model, optimizer) for model in models]
    *earlier, last = batches(device, 3)
    for batch in earlier:
        steps[0](*batch)
    models[1].load_state_dict(models[0].state_dict())
    steps[1].load_state_dict(steps[0].state_dict())
    for step in steps:
        step(*last)
    for pair in zip(*(model.parameters() for model in models), strict=True):
        assert_close(*pair, 1e-6)


@pytest.mark.parametrize("optimizer", ["adagrad", "adamw"])
def test_a_batch_too_large_for_memory_is_taken_in_parts(optimizer):
    def at_most(rows):
        def refuse(model, arguments):
            if len(arguments[0]) > rows:
                raise torch.OutOfMemoryError

        return refuse

    whole = sharpen(fused.Seq2Seq(40, 8, 6, 5))
    parted = copy.deepcopy(whole)
    parted.register_forward_pre_hook(at_most(2))
    batch = *random_ids([9, 4, 7, 1, 5], 30, "cpu"), *random_ids([1, 6, 2, 2, 4], 30, "cpu")
    steps = [TrainStep(model, optimizer) for model in (parted, whole)]
    assert_close(*(step(*batch) for step in steps))
    # A first step moves each weight by its gradient's sign, which is noise near zero; the state holds the gradients.
    assert_close(*(torch.cat([tensor.flatten() for tensor in step.state_dict().values()]) for step in steps))

    parted.register_forward_pre_hook(at_most(0))
    with pytest.raises(torch.OutOfMemoryError):
        TrainStep(parted, optimizer)(*batch)


@pytest.mark.parametrize("name", ["", "source_embedding"])
def test_a_hook_added_later_takes_effect(device, name):
    model, sparse, calls = fused.Seq2Seq(40, 8, 6, 5).to(device), [], []
    step, batch = TrainStep(model), next(batches(device))
    model.source_embedding.weight.register_hook(lambda grad: sparse.append(grad.is_sparse))
    for _ in range(3):
        step(*batch)
    assert sparse[-1]

    step._graphs = step._graphs or Mock()  # stands for a replay on a CPU
    with model.get_submodule(name).register_forward_hook(lambda *_: calls.append(name)):
        step(*batch)
    assert calls
    assert not sparse[-1]
    sparse.clear()
    step(*batch)
    assert not sparse  # replayed again, which runs no Python


@pytest.mark.gpu
@pytest.mark.parametrize(("optimizer", "options"), [("adagrad", {}), ("adamw", DEFAULT_OPTIONS)])
def test_never_waits_for_the_gpu(optimizer, options):
    step = TrainStep(fused.Seq2Seq(40, 8, 6, 5, dropout=0.5, **options).cuda(), optimizer, 0.0)
    batch = next(batches("cuda"))
    torch.cuda.set_sync_debug_mode("error")
    try:
        losses = torch.stack([step(*batch) for _ in range(4)])
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert len(losses.unique()) == 4  # each replay draws new dropout
