import csv
import errno
import io
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from rich.console import Console

from opinsum import read_clusters
from opinsum.cli import console
from opinsum.errors import OpinsumError

FILMS = Path(__file__).parents[2] / "examples/films.csv"
COMMAND = [sys.executable, "-m", "opinsum"]
LONGEST = ["summarize", FILMS, "--group", "film", "--no-rating", "--baseline", "longest"]


def test_the_bundled_model_summarises_the_example(run):
    status, out, _ = run("summarize", FILMS, "--group", "film", "--rating", "rating", "--format", "jsonl")
    results = [json.loads(line) for line in out.splitlines()]
    assert status == 0
    assert results[0]["opinions"] == {"positive": 13, "mixed": 1, "negative": 1, "unknown": 0}
    for cluster, result in zip(read_clusters(FILMS, group="film"), results, strict=True):
        assert result["id"] == cluster.id
        assert result["summary"]
        assert all(any(quote in unit for unit in cluster.units) for quote in result["evidence"])


@pytest.mark.parametrize(
    ("options", "start"),
    [("out.txt", "The Glass"), ("out.JSONL", '{"id"'), ("out.html", "<!doctype"), ("out.txt --format csv", '"id",')],
)
def test_the_suffix_decides_the_format(run, options, start):
    assert run(*LONGEST, "--output", *options.split()) == (0, "", "")
    assert Path(options.split()[0]).read_text(encoding="utf-8-sig").startswith(start)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.csv", "missing.csv: no such file"),
        ("in.csv --text blurb", "in.csv: no column 'blurb'; the columns are 'film', 'rating', 'review'"),
        ("in.csv --format pdf", "unknown format 'pdf'"),
        ("in.csv --output out.xlsx", "no format goes with .xlsx"),
        ("in.csv --output ./in.csv", "part of the input"),
        ("in.csv --output nowhere/out.csv --baseline longest", "nowhere/out.csv: No such file"),
        ("in.csv --output . --baseline longest", "Is a directory"),
        ("in.csv --baseline best", "best"),
        ("in.csv --model nowhere", "nowhere"),
        ("in.csv --model nowhere --baseline longest", "not both"),
    ],
)
def test_a_fault_is_one_line_and_loses_nothing(run, arguments, message):
    shutil.copy(FILMS, "in.csv")
    status, out, err = run("summarize", "--group", "film", "--no-rating", *arguments.split())
    [line] = err.splitlines()
    assert (status, out) == (1, "")
    assert line.startswith("error: ")
    assert message in line
    assert [path.read_bytes() for path in Path().iterdir()] == [FILMS.read_bytes()]


@pytest.mark.parametrize(("rank", "size", "characters"), [(0, 1, 17), (0, 2, 12), (1, 2, 5)])
def test_each_process_chooses_a_device_for_its_share_of_the_text(run, monkeypatch, rank, size, characters):
    def load(path, device):
        raise OpinsumError(f"loading on {device}")

    monkeypatch.setattr("opinsum.distributed.rank", lambda: rank)
    monkeypatch.setattr("opinsum.distributed.world_size", lambda: size)
    monkeypatch.setattr("opinsum.summarizer.Summarizer.load", load)
    monkeypatch.setattr("opinsum.devices.resolve_device", lambda device, count: f"{device} for {count}")
    Path("in.csv").write_text("film,review\nUp,Sweet.\nUp,Moving\nCars,Dull.\n")
    assert run("summarize", "in.csv", "--group", "film") == (1, "", f"error: loading on auto for {characters}\n")


def test_a_baseline_needs_no_device(run, monkeypatch):
    monkeypatch.setattr("opinsum.devices.resolve_device", lambda *_: pytest.fail("a GPU's check takes minutes"))
    assert run(*LONGEST)[0] == 0


def test_skipped_records_are_counted_on_standard_error(run):
    Path("in.csv").write_text("film,review\nUp,Sweet.\nUp,\n")
    _, _, err = run("summarize", "in.csv", "--group", "film", "--baseline", "longest")
    assert err == "skipped 1 record with no text (in.csv, line 3)\n"


def test_a_log_gets_lines_of_progress(run, monkeypatch):
    monkeypatch.setattr(console, "_SECONDS_BETWEEN_LINES", -1)
    assert run(*LONGEST)[2].splitlines()[-1] == "Summarising: 3 of 3"


def test_ctrl_c(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("opinsum.corpus.read_clusters", interrupt)
    assert run(*LONGEST) == (130, "", "interrupted\n")


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_leaves_no_part_of_a_file(run, monkeypatch, stop):
    monkeypatch.setattr("shutil.copyfileobj", lambda *_: signal.raise_signal(stop))
    before = signal.signal(stop, signal.SIG_DFL)  # the tests may be run under nohup
    try:
        assert run(*LONGEST, "--output", "out.csv") == (128 + stop, "", "interrupted\n")
    finally:
        assert signal.signal(stop, before) == signal.SIG_DFL
    assert list(Path().iterdir()) == []


def test_a_full_disk_is_one_line(run, monkeypatch):
    def fill(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("shutil.copyfileobj", fill)
    assert run(*LONGEST, "--output", "out.csv") == (1, "", "error: out.csv: No space left on device\n")
    assert list(Path().iterdir()) == []


def test_exhausted_memory_is_one_line(run, monkeypatch):
    monkeypatch.setattr("opinsum.baselines.load_baseline", lambda _: bytearray(2**60))
    assert run(*LONGEST) == (1, "", "error: this machine ran out of memory; try a smaller input\n")


def test_a_terminal_gets_every_row_of_a_table(run, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    expected, screen = run(*LONGEST, "--format", "csv")[1], Terminal()
    with monkeypatch.context() as patch:
        patch.setattr(console, "_console", lambda: Console(file=screen, force_interactive=True, force_terminal=True))
        patch.setenv("TERM", "xterm")
        patch.setattr("sys.stdout", screen)
        run(*LONGEST, "--format", "csv")
    assert "Summarising" in screen.getvalue()
    assert screen.getvalue().endswith(expected)
    assert len(list(csv.reader(io.StringIO(expected)))) == 4


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*COMMAND, *LONGEST], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    # A slow machine has time for a line of progress.
    assert (done.returncode, re.sub(rb"Summarising: \d of 3\n", b"", done.stderr)) == (1, b"")


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "summarize" in done.stdout
    assert "typer" in imported
    assert imported.isdisjoint({"torch", "numpy", "scipy", "nltk", "pyarrow", "jinja2", "matplotlib"})


def test_info_names_each_ops_kernel(run):
    from opinsum.ops import kernel_report

    status, out, _ = run("info")
    assert status == 0
    assert all(" ".join(row) in " ".join(out.split()) for row in [*kernel_report(), ("opinsum",), ("torch",)])


def test_two_processes_write_what_one_does(run):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"]
    loopback = ["--master-addr=127.0.0.1", f"--master-port={port}"]
    arguments = ["summarize", FILMS, "--group", "film", "--device", "cpu"]
    done = subprocess.run([*torchrun, *loopback, *COMMAND[1:], *arguments], capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert done.stdout.decode() == run(*arguments)[1]
