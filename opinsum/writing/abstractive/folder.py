"""A model on disk: `model.json`, and one safetensors file that it names by checksum.

It holds an abstractive model. In format 3 it also holds a point writer, which names the points of reviews.

A save writes the new tensors beside the old ones and then replaces `model.json`, so a crash leaves one whole model.
"""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from opinsum.atomic import atomic_path
from opinsum.errors import OpinsumError
from opinsum.fused import Seq2Seq
from opinsum.importance.ranker import ranker_size
from opinsum.linguistics import Knowledge
from opinsum.reading import bundled_reader
from opinsum.text import Background, Vocabulary
from opinsum.text.subject_rules import SubjectRules
from opinsum.writing.abstractive.description import check_architecture, check_description
from opinsum.writing.abstractive.preprocessor import Preprocessor
from opinsum.writing.abstractive.settings import Settings
from opinsum.writing.from_points.network import PointNetwork

FORMAT_VERSION = 3
DESCRIPTION = "model.json"
BUNDLED = Path(__file__).parents[2] / "models" / "films"
_TENSORS = "tensors-{}.safetensors"
_POINT_WRITER = "point_writer"  # its entry in the description, and the start of its tensors' names
_WRONG_SIZES = "its tensors do not have the sizes that it gives"
_DAMAGE = (
    FileNotFoundError,
    AttributeError,
    KeyError,
    TypeError,
    ValueError,
    RuntimeError,
    safetensors.SafetensorError,
)


def check_replaceable(folder: Path) -> None:
    """A model goes into a new folder, an empty one or another model's."""
    if folder.exists() and not folder.is_dir():
        raise OpinsumError(f"{folder} is a file; a model is a folder")
    holds_files = any(not path.name.startswith(".") for path in folder.glob("*"))
    if holds_files and not any(folder.glob(_TENSORS.format("*"))):
        raise OpinsumError(f"{folder} is not empty and holds no model; choose another folder")


def write_model(
    folder: Path,
    model: torch.nn.Module,
    preprocessor: Preprocessor,
    settings: Settings,
    point_writer: PointNetwork | None,
    half: bool,
) -> None:
    check_replaceable(folder)
    weights = [*model.named_parameters(), *(point_writer.model.named_parameters(_POINT_WRITER) if point_writer else ())]
    tensors = {name: value.detach().to("cpu", torch.half if half else torch.float) for name, value in weights}
    tensors |= {"ranker": torch.tensor(preprocessor.ranker), "background": torch.tensor(preprocessor.background.rates)}
    if preprocessor.tags is not None:
        tensors["tags"] = torch.tensor(preprocessor.tags)
    data = safetensors.torch.save({name: value.contiguous() for name, value in tensors.items()})
    description = {
        "format_version": FORMAT_VERSION if point_writer else 2,  # the earliest that can hold it
        "checksum": _checksum(data),
        "settings": asdict(settings),
        "vocabulary": preprocessor.vocabulary.words,
        "rules": asdict(preprocessor.vocabulary.rules),
        "stems": preprocessor.background.stems,
        "knowledge": preprocessor.knowledge.to_json(),
    }
    if point_writer:
        lists = {"words": point_writer.words, "spare": point_writer.spare, "pairs": sorted(point_writer.pairs)}
        description[_POINT_WRITER] = lists
    folder.mkdir(parents=True, exist_ok=True)
    current = folder / _TENSORS.format(description["checksum"])
    for path, content in ((current, data), (folder / DESCRIPTION, json.dumps(description, indent=0).encode())):
        with atomic_path(path) as scratch:
            scratch.write_bytes(content)
    for stale in set(folder.glob(_TENSORS.format("[0-9a-f]" * 16))) - {current}:
        stale.unlink()


def read_model(folder: Path) -> tuple[Seq2Seq, Preprocessor, Settings, PointNetwork | None]:
    description = _read_description(folder)
    with _naming_damage(folder), torch.random.fork_rng(devices=[]):  # loading leaves the caller's random numbers alone
        data = (folder / _TENSORS.format(description["checksum"])).read_bytes()
        if _checksum(data) != description["checksum"]:
            raise ValueError("its tensors do not match their checksum")
        tensors, point_writer = safetensors.torch.load(data), None
        if description["format_version"] >= 3:
            own = [name for name in tensors if name.startswith(_POINT_WRITER)]
            weights = {name.partition(".")[2]: tensors.pop(name) for name in own}
            point_writer = _point_writer(description[_POINT_WRITER], weights)
        return *_abstractive_model(description, tensors), point_writer


def read_rules(folder: Path) -> SubjectRules:
    """A model's rules, without loading its network."""
    description = _read_description(folder)
    with _naming_damage(folder):
        return _rules_of(description)


def film_rules() -> SubjectRules:
    """The bundled model's rules."""
    return read_rules(BUNDLED)


def _read_description(folder: Path) -> dict[str, Any]:
    if not (folder / DESCRIPTION).is_file():
        raise OpinsumError(
            f"{folder} is not a model folder: "
            + (f"it has no {DESCRIPTION}" if folder.is_dir() else "there is no such folder")
        )
    with _naming_damage(folder):
        description = json.loads((folder / DESCRIPTION).read_bytes())
        version = description.get("format_version") if isinstance(description, dict) else None
        if not isinstance(version, int) or version < 1:
            raise ValueError("format_version must be a whole number from 1")
        if version <= FORMAT_VERSION:
            check_description(description)
            return description
    raise OpinsumError(
        f"the model in {folder} is from a later version of opinsum (format {version}; "
        f"this version reads {FORMAT_VERSION}): upgrade opinsum"
    )


@contextmanager
def _naming_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise OpinsumError(f"the model that {folder / DESCRIPTION} describes is damaged: {cause}") from error


def _rules_of(description: dict[str, Any]) -> SubjectRules:
    if description["format_version"] == 1:  # every such model was trained under the film rules, whatever its subject
        learned_films = "film" in description["stems"][:3]
        return film_rules() if learned_films else replace(film_rules(), marks="", topics="")
    return SubjectRules.from_json(description["rules"])


def _abstractive_model(
    description: dict[str, Any], tensors: dict[str, Tensor]
) -> tuple[Seq2Seq, Preprocessor, Settings]:
    background = Background(description["stems"], tensors.pop("background").numpy())
    knowledge = Knowledge.from_json(description.get("knowledge", {}))
    ranker, tags = tensors.pop("ranker").numpy(), tensors.pop("tags").numpy() if "tags" in tensors else None
    vocabulary = Vocabulary(description["vocabulary"], _rules_of(description))
    preprocessor = Preprocessor(vocabulary, background, ranker, knowledge, tags)
    settings = Settings(**description["settings"])
    check_architecture(settings.architecture, tensors)
    if len(background.stems) != len(background.rates) or len(ranker) != ranker_size(background, knowledge):
        raise ValueError(_WRONG_SIZES)
    model = Seq2Seq(**preprocessor.model_arguments, **settings.architecture)
    _set_weights(model, tensors)
    return model, preprocessor, settings


def _point_writer(lists: dict[str, Any], weights: dict[str, Tensor]) -> PointNetwork:
    network = PointNetwork(lists["words"], lists["spare"], lists["pairs"], bundled_reader())
    _set_weights(network.model, weights)
    return network


def _set_weights(model: Seq2Seq, weights: dict[str, Tensor]) -> None:
    shapes = {name: value.shape for name, value in model.named_parameters()}
    if shapes != {name: value.shape for name, value in weights.items()}:
        raise ValueError(_WRONG_SIZES)
    model.eval().load_state_dict(weights, strict=False)  # a shared embedding is stored once


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
