import json
import re
import shutil
from dataclasses import replace
from functools import reduce
from operator import getitem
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


def test_a_wrong_value_anywhere_is_refused_by_name(tmp_path):
    folder = shutil.copytree(BUNDLED, tmp_path / "model")
    text = (folder / "model.json").read_text()
    wrong = [
        ("format_version", 0),
        ("checksum", "../other"),
        ("vocabulary", 500, 7),
        ("vocabulary", 500, ""),
        ("vocabulary", 500, "the"),
        ("vocabulary", 1, "<other>"),
        ("vocabulary", 6, "<other>"),
        ("stems", 0, None),
        ("knowledge", []),
        ("knowledge", "in_input", "no"),
        ("rules", "claims", 1),
        ("rules", "maker", "before", ["by"]),
        ("settings", "beam_size", 10**9),
        ("settings", "max_length", 10**9),
        ("settings", "units", 10**12),
        ("settings", "no_repeat_ngram", -1),
        ("settings", "coverage", float("nan")),
        ("settings", "architecture", "hidden_size", 10**6),
    ]
    for *keys, value in wrong:
        description = json.loads(text)
        reduce(getitem, keys[:-1], description)[keys[-1]] = value
        (folder / "model.json").write_text(json.dumps(description))
        entry = [key for key in keys if isinstance(key, str)][-1]
        with pytest.raises(OpinsumError, match=rf"model\.json describes is damaged: .*{entry}"):
            Summarizer.load(folder, "cpu")


def test_the_bundled_model_stores_no_long_number_and_no_web_address():
    description = json.loads((BUNDLED / "model.json").read_text())
    words = description["vocabulary"] + description["stems"]
    assert [word for word in words if re.search(r"\d{5}|\d{3}-\d{3}|.@|^www$|^http", word)] == []


def test_no_model_and_no_such_device(tmp_path):
    with pytest.raises(OpinsumError, match="not a model folder"):
        Summarizer.load(tmp_path / "absent")
    with pytest.raises(OpinsumError, match="no device"):
        Summarizer.load(device="cuda:99")


def test_the_bundled_model_is_small():
    assert 0 < sum(path.stat().st_size for path in BUNDLED.iterdir()) <= 25e6


def test_a_model_without_a_point_writer_is_saved_and_opened_in_format_2(untrained, tmp_path):
    untrained.save(tmp_path)
    description = json.loads((tmp_path / "model.json").read_text())
    assert description["format_version"] == 2 and "point_writer" not in description
    assert Summarizer.load(tmp_path, "cpu").point_writer is None


def test_a_format_2_model_with_patterns_for_faults_opens(bundled, tmp_path):
    bundled.save(tmp_path, half=True)
    description = json.loads((tmp_path / "model.json").read_text())
    description["rules"]["faults"] = ["performances? from (director)"]
    del description["settings"]["cut_penalty"]
    (tmp_path / "model.json").write_text(json.dumps(description))
    assert Summarizer.load(tmp_path, "cpu").preprocessor.vocabulary.rules == bundled.preprocessor.vocabulary.rules


def test_a_format_1_model_opens_whole_with_the_rules_that_it_was_trained_under(bundled, films, tmp_path):
    bundled.save(tmp_path, half=True)
    description = json.loads((tmp_path / "model.json").read_text()) | {"format_version": 1}
    del description["rules"], description["settings"]["whole_units"], description["settings"]["keep_order"]
    (tmp_path / "model.json").write_text(json.dumps(description))
    loaded = Summarizer.load(tmp_path, "cpu")
    assert loaded.settings == bundled.settings
    assert loaded.preprocessor.vocabulary.rules == bundled.preprocessor.vocabulary.rules
    assert all(map(torch.equal, loaded.model.parameters(), bundled.model.cpu().parameters()))
    assert loaded.summarize(films[0].units, films[0].title).text.startswith(films[0].title)
