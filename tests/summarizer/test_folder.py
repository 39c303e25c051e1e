import json
from dataclasses import replace
from pathlib import Path

import pytest
import torch

from opinsum import OpinsumError, Summarizer
from opinsum.text import TokenizedCorpus
from opinsum.writing.abstractive.folder import BUNDLED


def test_round_trip(untrained, films, tmp_path):
    untrained.save(tmp_path / "model")
    state = torch.get_rng_state()
    loaded = Summarizer.load(tmp_path / "model", "cpu")
    assert torch.equal(state, torch.get_rng_state())
    assert loaded.settings == untrained.settings
    assert loaded.draft(TokenizedCorpus.from_clusters(films)) == untrained.draft(TokenizedCorpus.from_clusters(films))


def test_saving_again_replaces_the_model_and_nothing_else(untrained, tmp_path):
    untrained.save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    untrained.save(tmp_path, half=True)
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".json", ".safetensors", ".txt"]
    weight = untrained.model.source_embedding.weight
    assert torch.equal(Summarizer.load(tmp_path, "cpu").model.source_embedding.weight, weight.half().float())


def test_a_save_that_fails_leaves_the_old_model(untrained, tmp_path, monkeypatch):
    untrained.save(tmp_path)
    write = Path.write_bytes

    def fill_the_disk(path, data):
        if path.suffix == ".json":
            raise OSError("no space left")
        write(path, data)

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    changed = Summarizer(untrained.model, untrained.preprocessor, replace(untrained.settings, units=3))
    with pytest.raises(OSError, match="no space"):
        changed.save(tmp_path, half=True)
    assert Summarizer.load(tmp_path).settings == untrained.settings


def test_a_folder_of_other_files_is_refused(untrained, tmp_path):
    (tmp_path / "model.json").write_text("another program's")
    with pytest.raises(OpinsumError, match="holds no model"):
        untrained.save(tmp_path)
    assert (tmp_path / "model.json").read_text() == "another program's"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "later version"),
        ({"settings": {}}, "damaged"),
        ({"vocabulary": list("abcdefgh")}, "damaged"),
        ({"stems": []}, "damaged"),
    ],
)
def test_a_changed_description_is_named(untrained, tmp_path, change, message):
    untrained.save(tmp_path)
    path = tmp_path / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(OpinsumError, match=message):
        Summarizer.load(tmp_path)


@pytest.mark.parametrize("pattern", ["*.json", "*.safetensors"])
def test_a_cut_file_is_named(untrained, tmp_path, pattern):
    untrained.save(tmp_path)
    [path] = tmp_path.glob(pattern)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(OpinsumError, match="damaged"):
        Summarizer.load(tmp_path)


def test_no_model_and_no_such_device(tmp_path):
    with pytest.raises(OpinsumError, match="not a model folder"):
        Summarizer.load(tmp_path / "absent")
    with pytest.raises(OpinsumError, match="no device"):
        Summarizer.load(device="cuda:99")


def test_the_bundled_model_is_small():
    assert 0 < sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 25e6
