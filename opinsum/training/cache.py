"""Lessons kept on disk between runs."""

import hashlib
import json
import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from opinsum import __version__
from opinsum.atomic import atomic_path
from opinsum.errors import OpinsumError
from opinsum.linguistics import Knowledge
from opinsum.text import Background, Vocabulary
from opinsum.text.subject_rules import SubjectRules
from opinsum.training.lessons import Lessons
from opinsum.writing.abstractive import Preprocessor

log = logging.getLogger(__name__)


def digest(*values: object) -> str:
    """A fingerprint of plain data, in which a dataclass counts as its fields."""
    return hashlib.sha256(json.dumps(values, default=vars).encode()).hexdigest()[:32]


def cached(folder: Path, key: object, knowledge: Knowledge, compute: Callable[[], Lessons]) -> Lessons:
    """The lessons stored for `key` and `knowledge`, which between them hold all that lessons depend on."""
    path = folder / f"lessons-{digest(__version__, key, knowledge.contents())}.safetensors"
    if path.exists():
        log.info("Reading features from %s", path)
        return _read(path, knowledge)
    folder.mkdir(parents=True, exist_ok=True)
    lessons = compute()
    _write(lessons, path)
    return lessons


def _write(lessons: Lessons, path: Path) -> None:
    """The file's metadata holds the lessons as JSON, in which each array is the name of a tensor."""
    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        name = str(len(arrays))
        arrays[name] = np.ascontiguousarray(array)
        return {"array": name}

    preprocessor = lessons.preprocessor
    words, rules, background = preprocessor.vocabulary.words, preprocessor.vocabulary.rules, preprocessor.background
    fields = words, asdict(rules), background.stems, background.rates, preprocessor.ranker, preprocessor.tags
    layout = json.dumps([*fields, lessons.train, lessons.dev], default=set_aside)
    try:
        with atomic_path(path) as scratch:
            save_file(arrays, scratch, {"layout": layout})
    except SafetensorError as error:  # a full disk, for one
        raise OpinsumError(f"{path}: {error}") from error


def _read(path: Path, knowledge: Knowledge) -> Lessons:
    try:
        with safe_open(path, framework="numpy") as file:

            def put_back(value: dict[str, Any]) -> Any:
                return file.get_tensor(value["array"]) if "array" in value else value

            layout = json.loads(file.metadata()["layout"], object_hook=put_back)
            words, rules, stems, rates, ranker, tags, train, dev = layout
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise OpinsumError(f"{path} is damaged; delete it") from error
    vocabulary = Vocabulary(words, SubjectRules.from_json(rules))
    return Lessons(Preprocessor(vocabulary, Background(stems, rates), ranker, knowledge, tags), train, dev)
