"""The CUDA kernels' own source, compiled for a CPU. This checks their logic, not the hardware's instructions."""

import importlib.util
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from numerics import DEFAULT_OPTIONS, assert_twins_agree, check_decoder, check_ragged, random_ids, sharpen, twins

from opinsum.ops import card, dispatch
from opinsum.ops.card.verdict import WIDEST_CUDA

SOURCES = Path(__file__).parents[2] / "csrc" / "cuda"
CPU = torch.device("cpu")

pytestmark = pytest.mark.skipif(sys.platform != "linux" or torch.cuda.is_available(), reason="for Linux without a GPU")


@pytest.fixture(scope="module")
def emulated(tmp_path_factory):
    pytest.importorskip("triton")
    built = tmp_path_factory.mktemp("emulator") / "_cuda.so"
    includes = subprocess.check_output([sys.executable, "-m", "pybind11", "--includes"], text=True).split()
    flags = [
        "-O1",
        "-std=c++20",
        "-fno-strict-aliasing",
        "-shared",
        "-fPIC",
        "-I",
        Path(__file__).with_name("emulator"),
    ]
    subprocess.run(
        ["g++", *flags, *includes, "-x", "c++", *SOURCES.glob("*.cu"), SOURCES / "module.cpp", "-o", built], check=True
    )
    spec = importlib.util.spec_from_file_location("_cuda", built)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    assert module.LARGEST_HIDDEN == WIDEST_CUDA
    return module


@pytest.fixture(autouse=True)
def on_the_emulator(emulated, monkeypatch):
    monkeypatch.setitem(dispatch.BACKENDS, "cpu", "opinsum.ops.gpu")
    monkeypatch.setattr("opinsum.ops.gpu.recurrence._cuda", lambda: emulated)
    monkeypatch.setitem(card.check._verdicts, CPU, card.Verdict.trusting(lstm="CUDA", decoder="CUDA"))
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: SimpleNamespace(cuda_stream=0))


@pytest.mark.parametrize(("lengths", "hidden"), [([3, 0, 1] * 4, 7), ([2, 3], 150), ([2], 161)])
def test_lstm(lengths, hidden):
    check_ragged(CPU, lengths, hidden, bidirectional=hidden < 160)


def test_lstm_without_peepholes():
    check_ragged(CPU, [2, 3], 70, peephole="none")


@pytest.mark.parametrize(
    ("lengths", "hidden", "width"), [([5, 0, 1] * 9, 20, 40), ([150, 20, 4, 77], 150, 100), ([70], 161, 9)]
)
def test_decoder(lengths, hidden, width):
    check_decoder(CPU, lengths, 2, hidden, width)


def test_the_default_model():
    pair = map(sharpen, twins("Seq2Seq", CPU, 20, 8, 6, 5, **DEFAULT_OPTIONS))
    assert_twins_agree(*pair, *random_ids([6, 0, 4], 20, CPU, 0.3), *random_ids([2, 1, 0], 20, CPU))
