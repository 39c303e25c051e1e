import os
import re
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch

from opinsum.ops import card, dispatch
from opinsum.ops.card import check, machine

cpu = import_module("opinsum.ops.cpu") if find_spec("opinsum._cpu") else None  # a card can be checked without
HAS_GPU = torch.cuda.is_available()
if not HAS_GPU:
    os.environ["TRITON_INTERPRET"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:  # the workers already fill the cores
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
# `python -m pytest` puts the clone on the path, where kernels/ would hide the package that transformers needs.
sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != Path(__file__).resolve().parents[1]]

if find_spec("hypothesis"):  # a card can be checked without it
    from hypothesis import settings

    settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
    settings.load_profile("seeded")


def trusted(device, cuda=True):
    """Tests run the kernels without the card's check, which would hide a wrong one behind its reference."""
    recurrences = {"lstm": "CUDA", "decoder": "CUDA"} if cuda and machine.has_cuda_kernels(device) else {}
    return card.Verdict.trusting(**recurrences).with_replay()


GPUS = [torch.device("cuda", index) for index in range(torch.cuda.device_count())]
for gpu in GPUS:
    card.assume(gpu, trusted(gpu))


@pytest.fixture(scope="session")
def data_dir():
    if "OPINSUM_DATA" not in os.environ:
        pytest.skip("set OPINSUM_DATA to the folder of real corpora")
    return Path(os.environ["OPINSUM_DATA"])


def pytest_addoption(parser):
    parser.addoption("--skip-missing", action="store_true", help="skip what needs a package that is not installed")


class SkipMissing:
    """A plugin, since a conftest's own hooks do not see another conftest fail."""

    def skip_if_missing(self, node, report):
        pattern = r"No module named '(?!opinsum)[\w.]+'|cannot import name '_cpu'"
        if report.failed and (missing := re.search(pattern, report.longreprtext)):
            report.outcome, report.longrepr = "skipped", (str(node.path), 0, missing[0])
        return report

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector):
        return self.skip_if_missing(collector, (yield))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        return self.skip_if_missing(item, (yield))


def pytest_configure(config):
    if config.getoption("skip_missing", False):
        config.pluginmanager.register(SkipMissing())


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not HAS_GPU:
        pytest.skip("needs a GPU")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def use_kernels(name, monkeypatch):
    """-> the device whose tensors now run on the named kernels."""
    if name == "interpreter":
        pytest.importorskip("triton")
        if HAS_GPU:
            pytest.skip("the Triton kernels run on the GPU itself")
        monkeypatch.setitem(dispatch.BACKENDS, "cpu", "opinsum.ops.gpu")
    if name == "gpu-triton":
        if not machine.has_cuda_kernels(GPUS[0]):
            pytest.skip("without the CUDA kernels, the plain GPU case has run Triton already")
        monkeypatch.setitem(check._verdicts, GPUS[0], trusted(GPUS[0], cuda=False))
    return torch.device("cuda" if name.startswith("gpu") else "cpu")


GPU, GPU_TRITON = (pytest.param(name, marks=pytest.mark.gpu) for name in ("gpu", "gpu-triton"))


@pytest.fixture(params=["cpu", GPU])
def device(request, monkeypatch):
    """Each real device, with the kernels that users get."""
    return use_kernels(request.param, monkeypatch)


@pytest.fixture(params=["cpu", "interpreter", GPU])
def kernel_device(request, monkeypatch):
    """Also Triton's interpreter, which is slow: for small sizes."""
    return use_kernels(request.param, monkeypatch)


@pytest.fixture(params=["cpu", "interpreter", GPU, GPU_TRITON])
def recurrence_device(request, monkeypatch):
    """Also the GPU without its CUDA kernels, as on cards before Hopper."""
    return use_kernels(request.param, monkeypatch)


@pytest.fixture(params=cpu.instruction_sets() if cpu else [])
def instruction_set(request):
    before = cpu.instruction_set()
    cpu.use_instruction_set(request.param)
    yield
    cpu.use_instruction_set(before)


@pytest.fixture
def set_threads():
    before = torch.get_num_threads()
    yield torch.set_num_threads
    torch.set_num_threads(before)


@pytest.fixture
def interpreter(monkeypatch):
    return use_kernels("interpreter", monkeypatch)


@pytest.fixture
def card_device(request, monkeypatch):
    """The kernels that a test names in an indirect parameter."""
    return use_kernels(request.param, monkeypatch)


@pytest.fixture
def no_training_curves(monkeypatch):
    """Drawing them takes longer than training a tiny model."""
    monkeypatch.setattr("opinsum.training.workspace.plot_curves", lambda checks, path: path.touch())


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Calls the command in an empty folder -> its status, output and messages."""
    from opinsum.cli import main

    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        with pytest.raises(SystemExit) as end:
            main(list(map(str, arguments)))
        return end.value.code, *capsys.readouterr()

    return run
