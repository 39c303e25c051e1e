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
from opinsum.summarizer import Preprocessor
from opinsum.text import Background, Vocabulary
from opinsum.training.features import Features

log = logging.getLogger(__name__)


def digest(*values: object) -> str:
    """A fingerprint of plain data, in which a dataclass counts as its fields."""
    return hashlib.sha256(json.dumps(values, default=vars).encode()).hexdigest()[:32]


def cached(folder: Path, key: object, compute: Callable[[], Features]) -> Features:
    """`key` holds all that the features depend on."""
    path = folder / f"features-{digest(__version__, key)}.safetensors"
    if path.exists():
        log.info("Reading features from %s", path)
        return _read(path)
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
    fields = text.vocabulary.words, text.background.stems, text.background.rates, text.ranker
    layout = json.dumps([*fields, features.train, features.dev], default=set_aside)
    with atomic_path(path) as scratch:
        save_file(arrays, scratch, {"layout": layout})


def _read(path: Path) -> Features:
    try:
        with safe_open(path, framework="numpy") as file:

            def put_back(value: dict[str, Any]) -> Any:
                return file.get_tensor(value["array"]) if "array" in value else value

            words, stems, rates, ranker, train, dev = json.loads(file.metadata()["layout"], object_hook=put_back)
    except (SafetensorError, KeyError, TypeError, ValueError) as error:
        raise OpinsumError(f"{path} is damaged; delete it") from error
    return Features(Preprocessor(Vocabulary(words), Background(stems, rates), ranker), train, dev)
