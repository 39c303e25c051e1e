"""Choosing kernels for a card, with children that pass, are wrong, crash and hang. The CPU stands in for the card."""

import copy
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch
from numerics import assert_close

from opinsum import card_trials, devices, fused
from opinsum.ops import additive_attention, card, dispatch
from opinsum.ops.card import check, machine
from opinsum.ops.card.verdict import KERNELS
from opinsum.training.step import TrainStep

CPU, GPU = torch.device("cpu"), torch.device("cuda", 0)
TRIALS = sum(map(len, KERNELS.values())) + 1
# It reads each kernel's fate from a file, and logs its visit.
CHILD = """
import json, os, sys, time
folder, _, op, kernel, _ = sys.argv[1:]
open(folder + "/visits", "a").write(op + "\\n")
fate = json.load(open(folder + "/fates")).get(op + " " + kernel, 1.0)
if fate == "crash":
    os.abort()
if fate == "hang":
    time.sleep(60)
if fate == "busy":
    sys.exit("the card is busy")
print("a library's chatter")
print(json.dumps([op, kernel, "was wrong", None] if fate == "wrong" else [op, kernel, None, fate]))
"""


class Card:
    def __init__(self, folder):
        self.folder = folder
        (folder / "visits").touch()
        self.set_fates({})

    def set_fates(self, fates):
        (self.folder / "fates").write_text(json.dumps(fates))

    def visits(self):
        return (self.folder / "visits").read_text().split()

    def in_a_new_process(self, device=GPU):
        check._verdicts.pop(device, None)
        return card.verdict_on(device)


@pytest.fixture
def hopper(monkeypatch, tmp_path):
    monkeypatch.setattr(check, "CHILD", [sys.executable, "-S", "-c", CHILD, str(tmp_path)])
    monkeypatch.setattr(check, "_verdicts", {})
    monkeypatch.setenv("TRITON_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)  # for a crash's core file
    for name, answer in {"obstacle": None, "has_cuda_kernels": True, "identity": "a", "cache_folder": tmp_path}.items():
        monkeypatch.setattr(machine, name, lambda *_, answer=answer: answer)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    return Card(tmp_path)


def test_the_fastest_kernel_that_passed_is_chosen(hopper):
    hopper.set_fates({"lstm CUDA": 0.5, "decoder CUDA": 2.0, "linear Triton": "wrong"})
    chosen = card.verdict_on(GPU).describe()
    assert chosen["lstm"] == "CUDA up to 256 units, else Triton"
    assert (chosen["decoder"], chosen["linear"], chosen["replay"]) == ("Triton", "cuBLAS", "CUDA graphs")
    assert devices.resolve_device("auto") == GPU


def test_kernels_that_are_wrong_crash_or_hang_are_not_used(hopper, monkeypatch, caplog):
    monkeypatch.setattr(check, "SECONDS_A_TRIAL", 1.5)
    hopper.set_fates({"lstm Triton": "wrong", "loss Triton": "crash", "search Triton": "hang"})
    card.verdict_on(GPU)
    verdict = hopper.in_a_new_process()
    assert len(hopper.visits()) == TRIALS - 1  # once, and nothing is replayed
    failures = {result.op: result.failure for result in verdict.results if result.failure}
    assert failures == {"lstm": "was wrong", "loss": "crashed: Aborted", "search": "did not finish in 1.5 s"}
    assert verdict.describe()["lstm"] == "CUDA up to 256 units, else plain PyTorch"
    assert verdict.describe()["attention"] == "Triton"
    caplog.clear()
    assert devices.resolve_device("auto") == CPU
    assert caplog.messages == ["Using the CPU: lstm in Triton was wrong, and 2 more failed; see `opinsum info`"]


def test_a_verdict_is_kept_until_something_changes(hopper, monkeypatch):
    with ThreadPoolExecutor(3) as ranks:
        assert all(verdict.is_complete for verdict in ranks.map(lambda _: check._find(GPU, False), range(3)))
    assert len(hopper.visits()) == TRIALS
    hopper.set_fates({"loss Triton": "wrong"})
    assert hopper.in_a_new_process().is_complete
    assert not card.recheck(GPU).is_complete and not hopper.in_a_new_process().is_complete
    hopper.set_fates({})
    monkeypatch.setattr(machine, "identity", lambda device: "another driver")
    assert hopper.in_a_new_process().is_complete


def test_a_busy_card_and_a_damaged_cache_are_tried_again(hopper):
    (hopper.folder / "card-a.json").write_text("[{")
    hopper.set_fates({"loss Triton": "busy"})
    assert "the card is busy" in card.verdict_on(GPU).reason()
    hopper.set_fates({})
    assert hopper.in_a_new_process().is_complete
    assert hopper.visits()[TRIALS - 1 :] == ["loss", "replay"]


def test_info_shows_and_renews_the_verdict(hopper, monkeypatch, run):
    h100 = SimpleNamespace(name="H100", major=9, minor=0, total_memory=2**36)
    for name, answer in {"device_count": 1, "get_device_name": "H100", "get_device_properties": h100}.items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    hopper.set_fates({"lstm CUDA": "wrong"})
    assert "lstm CUDA was wrong" in " ".join(run("info")[1].split())
    hopper.set_fates({"lstm CUDA": 0.002})
    shown = " ".join(run("info", "--recheck")[1].split())
    assert "lstm CUDA passed, 2.00 ms" in shown and "lstm cuda CUDA up to 256 units, else Triton" in shown


def test_another_card_or_driver_has_another_verdict(monkeypatch):
    pytest.importorskip("triton")
    identities = set()
    for name, driver in [("H100", "580"), ("H100", "580"), ("H100", "590"), ("H200", "580")]:
        gpu = SimpleNamespace(name=name, multi_processor_count=132)
        monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _, gpu=gpu: gpu)
        monkeypatch.setattr(machine, "driver_version", lambda driver=driver: driver)
        identities.add(machine.identity(GPU))
    assert len(identities) == 3


def test_a_short_job_stays_on_the_cpu(hopper):
    assert [devices.resolve_device("auto", size) for size in (None, 1e4, 5e7)] == [CPU] * 3
    assert not hopper.visits()
    assert [devices.resolve_device("auto", size) for size in (1e9, 5e7, None, 1e4)] == [GPU, GPU, GPU, CPU]


@pytest.mark.parametrize(
    ("lack", "reason"), [("card", "this is a Tesla T4"), ("triton", "Triton cannot"), ("compiler", "C compiler")]
)
def test_a_machine_that_cannot_run_triton_says_why(monkeypatch, caplog, lack, reason):
    pytest.importorskip("triton")
    monkeypatch.setattr(check, "_verdicts", {})
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    answers = {"is_available": True, "current_device": 0, "get_device_name": "Tesla T4"}
    for name, answer in (answers | {"get_device_capability": (7, 5) if lack == "card" else (8, 0)}).items():
        monkeypatch.setattr(torch.cuda, name, lambda *_, answer=answer: answer)
    if lack == "triton":
        monkeypatch.setitem(sys.modules, "triton", None)
    if lack == "compiler":
        monkeypatch.setenv("PATH", "")
        monkeypatch.delenv("CC", raising=False)
    assert devices.resolve_device("auto") == CPU
    assert len(caplog.messages) == 1 and reason in caplog.text


def test_a_home_that_cannot_be_written(monkeypatch, tmp_path):
    (tmp_path / "home").touch()  # unlike a folder's mode, this stops root too
    monkeypatch.setattr(os, "environ", {"HOME": str(tmp_path / "home")})
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(machine, "cache_folder", machine.cache_folder.__wrapped__)
    spare = machine.cache_folder()
    assert spare.parent == tmp_path and spare == machine.cache_folder()
    machine.relocate_cache("TRITON_CACHE_DIR", ".triton/cache")
    assert os.environ["TRITON_CACHE_DIR"].startswith(str(spare))
    spare.chmod(0o777)
    assert machine.cache_folder() != spare


def test_without_a_kernel_the_reference_runs_and_says_so_once(monkeypatch, caplog):
    inputs = [torch.randn(shape) for shape in [(2, 3, 4), (2, 5, 4), (2, 5, 6), (4,)]]
    model, ids, lengths = fused.Seq2Seq(20, 8, 6, 5), torch.randint(6, 20, (2, 5)), torch.tensor([5, 3])
    batch = ids, lengths, ids, lengths

    def results(attention):
        step = TrainStep(copy.deepcopy(model))
        return attention(*inputs), model.generate(ids, lengths, 2, 1, 3).scores, step(*batch), step(*batch)

    want = results(additive_attention)
    for device in ("cpu", "cuda"):
        monkeypatch.setitem(dispatch.BACKENDS, device, "a backend that cannot be imported")
    monkeypatch.setitem(check._verdicts, CPU, card.Verdict(obstacle="no Triton"))
    for pair in zip(results(torch.compile(additive_attention, fullgraph=True, backend="eager")), want, strict=True):
        assert_close(*pair, 1e-4)
    assert caplog.messages.count("Falling back on plain PyTorch on cpu: no Triton") == 1


def test_only_the_op_that_failed_leaves_its_kernel_when_interpreted(interpreter, monkeypatch):
    model, ids, lengths = fused.Seq2Seq(20, 8, 6, 5), torch.randint(6, 20, (2, 2)), torch.tensor([2, 1])
    want = copy.deepcopy(model).double()(ids, lengths, ids, lengths)
    passed = [result for result in card.Verdict.trusting().results if result.op not in ("lstm", "decoder")]
    monkeypatch.setitem(check._verdicts, CPU, card.Verdict(passed))
    monkeypatch.delattr("opinsum.ops.gpu.lstm_forward")
    monkeypatch.delattr("opinsum.ops.gpu.decoder_forward")
    assert_close(model(ids, lengths, ids, lengths), want)
    monkeypatch.delattr("opinsum.ops.gpu.loss_forward")
    with pytest.raises(AttributeError, match="loss_forward"):
        model(ids, lengths, ids, lengths)


def test_the_real_child_passes_a_right_kernel():
    assert check._try(CPU, "beam_topk", "Triton", card.Verdict.trusting()) == card.Result("beam_topk", "Triton")


@pytest.mark.parametrize("op", KERNELS)
def test_each_trial_fails_kernels_that_do_nothing_when_interpreted(interpreter, monkeypatch, op):
    launches = []
    monkeypatch.setattr("triton.runtime.interpreter.InterpretedFunction.run", lambda *_, **__: launches.append(1))
    assert card_trials.run_trial(CPU, op, "Triton").failure and launches


def test_a_kernel_that_is_wrong_only_now_and_then_fails():
    calls = iter(range(10))
    case = card_trials.Case(lambda x: [x + (next(calls) == card_trials.REPEATS)], [torch.randn(9)])
    assert "was wrong" in card_trials.mistake(case, CPU)


@pytest.mark.gpu
def test_every_kernel_passes_the_check_on_this_gpu():
    assert [result for result in check._find(GPU, False).results if result.failure] == []
