import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import opinsum
from opinsum import OpinsumError
from opinsum.cli import main
from opinsum.training import workspace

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
    for change, name in [({"clusters": films[1:]}, "training data"), ({"seed": 1}, "seed"), ({"units": 2}, "units")]:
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
        [*torchrun, "--nproc-per-node=2", "each_rank.py", films_file, json.dumps(tiny | {"batch_size": 8})],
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
