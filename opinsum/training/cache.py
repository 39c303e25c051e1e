"""Features kept on disk between runs."""

import hashlib
import json
import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from opinsum import __version__
from opinsum.atomic import atomic_path
from opinsum.errors import OpinsumError
from opinsum.linguistics import Knowledge
from opinsum.summarizer import Preprocessor
from opinsum.text import Background, Vocabulary
from opinsum.training.features import Features

log = logging.getLogger(__name__)


def digest(*values: object) -> str:
    """A fingerprint of plain data, in which a dataclass counts as its fields."""
    return hashlib.sha256(json.dumps(values, default=vars).encode()).hexdigest()[:32]


def cached(folder: Path, key: object, knowledge: Knowledge, compute: Callable[[], Features]) -> Features:
    """`key` holds all else that the features depend on."""
    path = folder / f"features-{digest(__version__, key, knowledge.contents())}.safetensors"
    if path.exists():
        log.info("Reading features from %s", path)
        return _read(path, knowledge)
    folder.mkdir(parents=True, exist_ok=True)
    features = compute()
    _write(features, path)
    return features


def _write(features: Features, path: Path) -> None:
    arrays: dict[str, np.ndarray] = {}

    def set_aside(array: np.ndarray) -> dict[str, str]:
        name = str(len(arrays))
        arrays[name] = np.ascontiguousarray(array)
        return {"array": name}

    text = features.preprocessor
    fields = text.vocabulary.words, text.background.stems, text.background.rates, text.ranker, text.tags
    layout = json.dumps([*fields, features.train, features.dev], default=set_aside)
    with atomic_path(path) as scratch:
        save_file(arrays, scratch, {"layout": layout})


def _read(path: Path, knowledge: Knowledge) -> Features:
    try:
        with safe_open(path, framework="numpy") as file:

            def put_back(value: dict[str, Any]) -> Any:
                return file.get_tensor(value["array"]) if "array" in value else value

            layout = json.loads(file.metadata()["layout"], object_hook=put_back)
            words, stems, rates, ranker, tags, train, dev = layout
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise OpinsumError(f"{path} is damaged; delete it") from error
    return Features(Preprocessor(Vocabulary(words), Background(stems, rates), ranker, knowledge, tags), train, dev)
