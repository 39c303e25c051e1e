"""Checks on what `model.json` holds. Each fault is a ValueError that names the entry."""

import re
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from torch import Tensor

from opinsum.special_ids import FIRST_WORD
from opinsum.text.placeholders import PLACEHOLDERS
from opinsum.text.subject_rules import SubjectRules
from opinsum.text.vocabulary import SPECIAL_TOKENS

# An example of each entry. Every list holds texts.
_EXAMPLE = {
    "checksum": "",
    "settings": {"architecture": {}},
    "vocabulary": [],
    "stems": [],
    "rules": asdict(SubjectRules()),
    "point_writer": {"words": [], "spare": {}, "pairs": []},
    "knowledge": {
        "in_ranker": False,
        "in_input": False,
        "in_output": False,
        "lexicons": {},
        "spacy": {"name": "", "version": "", "folder": ""},
    },
}
_KINDS = {str: "text", bool: "true or false", list: "a list", dict: "an object"}
_SIZES = {
    "embed_size": ("source_embedding.weight", 1),
    "attention_size": ("query.weight", 0),
    "hidden_size": ("query.weight", 1),
}


def check_description(description: dict[str, Any]) -> None:
    _check_kinds(description, _EXAMPLE, "")
    if not re.fullmatch("[0-9a-f]{16}", description["checksum"]):
        raise ValueError("checksum must be 16 hexadecimal digits")
    for name in ("vocabulary", "stems"):
        if len(set(description[name]) - {""}) < len(description[name]):
            raise ValueError(f"{name} has an empty or repeated entry")
    words = description["vocabulary"]
    reserved = SPECIAL_TOKENS + ([] if set(PLACEHOLDERS).isdisjoint(words[FIRST_WORD:]) else PLACEHOLDERS)
    if words[: len(reserved)] != reserved:
        raise ValueError("vocabulary must start with the reserved tokens, in their order")


def check_architecture(architecture: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    """Before the network is built, since a wrong size could exhaust the memory."""
    for name, (tensor, axis) in _SIZES.items():
        size = tensors[tensor].shape[axis]
        if architecture.get(name, size) != size:
            raise ValueError(f"{name} is {architecture[name]!r}, but its tensors have {size}")


def _check_kinds(value: Any, example: Any, name: str) -> None:
    if not isinstance(value, type(example)):
        raise ValueError(f"{name} must be {_KINDS[type(example)]}")
    if isinstance(value, list):
        if not all(isinstance(item, str) for item in value):
            raise ValueError(f"{name} must be a list of texts")
    elif isinstance(value, dict):
        for key in example.keys() & value.keys():
            _check_kinds(value[key], example[key], f"{name}.{key}".lstrip("."))
