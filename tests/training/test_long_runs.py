import errno
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from safetensors.torch import load_file

import opinsum
from opinsum import OpinsumError
from opinsum.cli import main
from opinsum.training import workspace
from opinsum.training.stage import PRETRAINING, SUMMARIES

ALWAYS_SAVING = """
import opinsum.cli, opinsum.training.workspace
opinsum.training.workspace.CHECKPOINT_SECONDS = 0
opinsum.cli.main()
"""
EACH_RANK_SAVES = """
import json, os, sys, opinsum
trained = opinsum.train(sys.argv[1], output="model", device="cpu", **json.loads(sys.argv[2]))
trained.save(f"rank{os.environ['RANK']}")
"""


@pytest.fixture(autouse=True)
def always_saving(monkeypatch):
    monkeypatch.setattr(workspace, "CHECKPOINT_SECONDS", 0)


@pytest.fixture
def environment():
    root = str(Path(opinsum.__file__).parents[1])
    return os.environ | {"OMP_NUM_THREADS": str(torch.get_num_threads()), "PYTHONPATH": root}


def outcome(folder):
    log = [json.loads(line) | {"seconds": 0} for line in (folder / "training-log.jsonl").read_text().splitlines()]
    return log, saved_weights(folder)


def saved_weights(folder):
    files = sorted(folder.glob("*.safetensors"))
    assert files
    return {name: tensor.tolist() for file in files for name, tensor in load_file(file).items()}


def command(*arguments):
    with pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    return ended.value.code


def interrupt(films, output, after, **settings):
    """Press Ctrl-C at the `after`-th report of progress."""
    reports = iter(range(after - 1, -1, -1))

    def progress(**_):
        if next(reports) == 0:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        opinsum.train(films, output=output, device="cpu", progress=progress, **settings)


@pytest.mark.parametrize(("preset", "stops"), [("default", [2, 4, 2, 3, 4]), ("paper", [2, 2])])
def test_a_run_interrupted_again_and_again_ends_as_an_unbroken_one(preset, stops, films, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("opinsum.training.stage.ROUND_EXAMPLES", 48)
    settings = tiny | {"preset": preset, "epochs": 3, "pretrain_steps": 12 if preset == "default" else 0}
    opinsum.train(films, output=tmp_path / "unbroken", device="cpu", **settings)
    for after in stops:
        interrupt(films, tmp_path / "broken", after, **settings)
    steps = []
    opinsum.train(films, output=tmp_path / "broken", device="cpu", progress=lambda **now: steps.append(now), **settings)
    assert len(steps) == 1
    assert outcome(tmp_path / "broken") == outcome(tmp_path / "unbroken")


def test_the_same_command_resumes_after_kill_9(films_file, tiny, tmp_path, environment, capsys):
    settings = [f"--set={name}={value}" for name, value in tiny.items()]
    arguments = ["train", str(films_file), *settings, "--epochs=4", "--device=cpu", "--output"]
    with subprocess.Popen(
        [sys.executable, "-c", ALWAYS_SAVING, *arguments, tmp_path / "killed"], env=environment
    ) as run:
        while run.poll() is None and not (tmp_path / "killed" / ".unfinished" / "checkpoint.safetensors").exists():
            time.sleep(0.005)
        run.kill()
    assert run.returncode == -signal.SIGKILL

    assert command(*arguments, tmp_path / "killed") == 0
    assert "Resuming after" in capsys.readouterr().err
    assert command(*arguments, tmp_path / "unbroken") == 0
    assert outcome(tmp_path / "killed") == outcome(tmp_path / "unbroken")


def test_a_checkpoint_serves_only_its_own_run(films, tiny, tmp_path):
    output, checkpoint = tmp_path / "model", tmp_path / "model" / ".unfinished" / "checkpoint.safetensors"
    interrupt(films, output, 4, **tiny)
    saved = checkpoint.read_bytes()
    changes = {"training data": {"clusters": films[1:]}, "seed": {"seed": 1}, "units": {"units": 2}}
    for name, change in (changes | {"rules": {"rules": "bundled"}}).items():
        with pytest.raises(OpinsumError, match=f"differs in {name};"):
            opinsum.train(**{"clusters": films, "output": output} | tiny | change)
    assert checkpoint.read_bytes() == saved

    checkpoint.write_bytes(saved[:-100])
    with pytest.raises(OpinsumError, match="is damaged"):
        opinsum.train(films, output=output, **tiny)
    opinsum.train(films[:4], output=output, overwrite=True, **tiny)
    assert not checkpoint.parent.exists()


def test_a_model_is_replaced_only_when_asked_and_other_files_never(films, tiny, tmp_path):
    output = tmp_path / "runs" / "model"
    opinsum.train(films[:4], output=output, **tiny)
    first = outcome(output)
    with pytest.raises(OpinsumError, match="already holds a model"):
        opinsum.train(films[:4], output=output, seed=1, **tiny)
    interrupt(films[:4], output, 2, seed=1, overwrite=True, **tiny)
    assert outcome(output) == first
    opinsum.train(films[:4], output=output, seed=1, overwrite=True, **tiny)
    assert outcome(output) != first

    (tmp_path / "notes.txt").write_text("mine")
    for taken in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(OpinsumError):
            opinsum.train(films, output=taken, overwrite=True, progress=lambda **_: pytest.fail("trained first"))
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_folder_is_checked_and_locked_before_the_data_is_read(films, tiny, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError):
        opinsum.train("absent.csv", output=tmp_path / "file" / "model")
    with workspace.Workspace(tmp_path / "model", overwrite=False).claimed():
        for _ in range(2):  # a run that is refused leaves the lock in place
            with pytest.raises(OpinsumError, match="another run"):
                opinsum.train("absent.csv", output=tmp_path / "model", overwrite=True)
    with pytest.raises(OpinsumError, match="absent"):
        opinsum.train("absent.csv", output=tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]


def test_a_run_killed_at_any_of_its_last_writes_finishes_when_run_again(films, tiny, tmp_path, monkeypatch):
    settings, whole, snapshots = tiny | {"epochs": 1, "device": "cpu"}, tmp_path / "whole", []

    def snapshot_before(change):
        def wrapped(path, *arguments, **keywords):
            if any(whole.glob("*.safetensors")) and path.exists() and path.name != "lock":
                snapshots.append(shutil.copytree(whole, tmp_path / str(len(snapshots))))
            return change(path, *arguments, **keywords)

        return wrapped

    with monkeypatch.context() as patch:
        for name in ("replace", "unlink"):
            patch.setattr(Path, name, snapshot_before(getattr(Path, name)))
        opinsum.train(films[:4], output=whole, **settings)
    assert sum((folder / "model.json").exists() for folder in snapshots) >= 3
    for folder in snapshots:
        opinsum.train(films[:4], output=folder, progress=lambda **_: pytest.fail("trained again"), **settings)
        assert sorted(os.listdir(folder)) == sorted(os.listdir(whole))  # noqa: PTH208
        assert outcome(folder) == outcome(whole)


def test_a_stopped_run_says_that_it_can_be_resumed(films, tiny, tmp_path, caplog):
    interrupt(films[:4], tmp_path / "model", 1, **tiny)
    assert "resumes" not in caplog.text
    interrupt(films[:4], tmp_path / "model", 2, **tiny)
    assert "The same command resumes" in caplog.text


def test_a_full_disk_and_exhausted_memory_are_named(films_file, tiny, run, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    arguments = ["train", films_file, "--output=model", *(f"--set={name}={value}" for name, value in tiny.items())]
    monkeypatch.setattr(Path, "write_bytes", fill)
    status, _, err = run(*arguments)
    assert (status, err.splitlines()[-1]) == (
        1,
        "error: model/.unfinished/checkpoint.safetensors: No space left on device",
    )
    monkeypatch.setattr("opinsum.training.fit.prepare", lambda *_: torch.empty(2**60, dtype=torch.uint8))
    status, _, err = run(*arguments)
    assert status == 1
    assert err.startswith("error: this machine ran out of memory; lower batch_size")


@pytest.mark.parametrize("stop", [None, 3])
def test_a_time_limit_fits_both_stages_and_their_rates_into_it(films, tiny, tmp_path, monkeypatch, stop):
    steps = []
    monkeypatch.setattr("opinsum.training.step.TrainStep.set_learning_rate", lambda _, rate: steps.append(rate))
    clock = SimpleNamespace(monotonic=lambda: float(len(steps)))  # a second for each step
    for module in ("fit", "loop"):
        monkeypatch.setattr(f"opinsum.training.{module}.time", clock)
    settings = tiny | {"minutes": 1, "epochs": 1000, "patience": 1000}
    if stop:
        interrupt(films, tmp_path, stop, **settings)
    opinsum.train(films, output=tmp_path, device="cpu", **settings)

    last = {row["stage"]: row for row in map(json.loads, (tmp_path / "training-log.jsonl").read_text().splitlines())}
    assert 58 <= last[PRETRAINING]["step"] + last[SUMMARIES]["step"] <= 60
    assert 0 < last[PRETRAINING]["learning_rate"] < 0.003 / 10 and 0 < last[SUMMARIES]["learning_rate"] < 0.001 / 10
    assert max(steps) > 0.003 / 2
    assert opinsum.Summarizer.load(tmp_path).summarize(films[0].units).text


def test_a_limit_too_short_to_prepare_in_still_gives_a_model(films, tiny, caplog):
    assert opinsum.train(films[:4], minutes=1e-9, **tiny).summarize(films[0].units).text
    assert "took all of the time" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"), [("units", "takes NAME=VALUE"), ("output=x", "no setting 'output'"), ("units=x", "whole")]
)
def test_a_bad_setting_is_one_line(change, message, films_file, tmp_path, capsys):
    assert command("train", films_file, "--output", tmp_path / "model", "--set", change) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_two_processes_share_the_steps_and_end_with_one_model(films, films_file, tiny, tmp_path, environment):
    (tmp_path / "each_rank.py").write_text(EACH_RANK_SAVES)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--master-addr=127.0.0.1", f"--master-port={port}"]
    subprocess.run(
        [
            *torchrun,
            "--nproc-per-node=2",
            "each_rank.py",
            films_file,
            json.dumps(tiny | {"batch_size": 8, "minutes": 60}),
        ],
        cwd=tmp_path,
        env=environment | {"OMP_NUM_THREADS": "1"},
        check=True,
        timeout=300,
    )
    assert saved_weights(tmp_path / "rank0") == saved_weights(tmp_path / "rank1")

    opinsum.train(films_file, output=tmp_path / "alone", device="cpu", **tiny)
    shared, alone = outcome(tmp_path / "model")[0], outcome(tmp_path / "alone")[0]
    assert [row["step"] for row in shared] == [row["step"] for row in alone]
    assert [row["dev_loss"] for row in shared] == pytest.approx([row["dev_loss"] for row in alone], rel=0.02)
