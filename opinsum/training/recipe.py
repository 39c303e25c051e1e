"""What to train and how: the presets, and changes to them."""

import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, TypedDict, get_args, get_origin

from opinsum.corpus import Cluster
from opinsum.errors import OpinsumError
from opinsum.model.cells import Cell
from opinsum.model.output import Output
from opinsum.summarizer import Summarizer
from opinsum.writing.abstractive import Settings

log = logging.getLogger(__name__)


class Layout(TypedDict):
    """How text is cut into units and ordered, in training and ever after."""

    whole_units: bool
    keep_order: bool


@dataclass(frozen=True)
class Recipe:
    """Every setting of a training run. The defaults are the `default` preset; docs/training.md explains each."""

    writer: Literal["auto", "points", "abstractive"] = "auto"

    vocab_size: int = 9_000
    keep_private_words: bool = False
    embed_size: int = 192
    hidden_size: int = 192
    attention_size: int = 96
    separate_units: bool = True
    copy: bool = True
    tied_output: bool = True
    share_embeddings: bool = True
    cell: Cell = "lstm"
    context_output: bool = False
    output_layer: Output = "softmax"
    features: bool = True
    linguistic_ranker: bool = False
    linguistic_input: bool = False
    added_measures: bool = True
    embed_scale: float = 0.4

    units: int = 16
    units_factor: int = 3
    whole_units: bool = False
    keep_order: bool = False
    sampling: Literal["importance", "uniform", "top"] = "importance"
    rerank: Literal["consensus", "cosine"] = "consensus"
    beam_size: int = Settings.beam_size
    no_repeat_ngram: int = Settings.no_repeat_ngram

    optimizer: Literal["adagrad", "adamw"] = "adamw"
    schedule: Literal["constant", "linear"] = "linear"
    batch_size: int = 32
    weight_decay: float = 0.05
    clip_norm: float = 1.0
    averaging: float = 0.15
    bfloat16: bool = False

    pretrain_steps: int = 11_000
    pretrain_units: int = 5
    pretrain_learning_rate: float = 0.003
    pretrain_dropout: float = 0.0
    held_out_share: float = 0.75

    epochs: int = 5
    learning_rate: float = 0.001
    dropout: float = 0.2
    held_out_mix: float = 0.3

    stop_on: Literal["loss", "bleu"] = "loss"
    patience: int = 2
    minutes: float = 0.0

    @property
    def architecture(self) -> dict[str, Any]:
        sizes = "embed_size", "hidden_size", "attention_size"
        options = "separate_units", "copy", "tied_output", "share_embeddings", "cell", "context_output", "output_layer"
        return {name: getattr(self, name) for name in sizes + options}

    @property
    def layout(self) -> Layout:
        return {"whole_units": self.whole_units, "keep_order": self.keep_order}


PRESETS = {
    "default": Recipe(),
    "paper": Recipe(
        writer="abstractive",
        vocab_size=20_000,
        embed_size=300,
        hidden_size=150,
        attention_size=100,
        separate_units=False,
        copy=False,
        tied_output=False,
        share_embeddings=False,
        features=False,
        linguistic_ranker=True,
        linguistic_input=True,
        units=5,
        units_factor=1,
        rerank="cosine",
        beam_size=20,
        no_repeat_ngram=2,
        optimizer="adagrad",
        schedule="constant",
        weight_decay=0.0,
        clip_norm=0.0,
        averaging=0.0,
        pretrain_steps=0,
        epochs=30,
        learning_rate=0.05,
        dropout=0.0,
        held_out_mix=0.0,
        stop_on="bleu",
        patience=6,
    ),
}

# Units that are encoded apart have no order, and one long input must be no longer in use than in training.
_FOR_DOCUMENTS = {"keep_order": True, "separate_units": False, "units_factor": 1}

_FOR_BOTH_WRITERS = {"writer", "epochs", "minutes"}

_TYPES: dict[str, Any] = {field.name: field.type for field in fields(Recipe)}
_MAY_BE_ZERO = {
    "weight_decay",
    "clip_norm",
    "averaging",
    "pretrain_steps",
    "held_out_mix",
    "dropout",
    "pretrain_dropout",
    "no_repeat_ngram",
    "minutes",
}
_CEILINGS = {
    "vocab_size": 1_000_000,
    "embed_size": 4096,
    "hidden_size": 4096,
    "attention_size": 4096,
    "units": 512,
    "units_factor": 16,
    "beam_size": 100,
    "batch_size": 4096,
    "averaging": 1,
    "held_out_share": 1,
    "held_out_mix": 100,
    "dropout": 0.9,
    "pretrain_dropout": 0.9,
}


def make_recipe(
    preset: str, settings: Mapping[str, object], start: Summarizer | None = None, documents: bool = False
) -> Recipe:
    """A preset with some settings changed. A model to `start` from fixes the architecture.

    `documents` says that each cluster is one text, whose sentences have an order.
    """
    if preset not in PRESETS:
        raise OpinsumError(f"there is no preset {preset!r}; choose {' or '.join(PRESETS)}")
    recipe, changes = PRESETS[preset], parse_settings(settings)
    if start:
        knowledge = start.preprocessor.knowledge
        fixed = Recipe().architecture | start.settings.architecture | {"features": not start.preprocessor.plain}
        fixed |= {"linguistic_ranker": knowledge.in_ranker, "linguistic_input": knowledge.in_input}
        if clashes := [name for name in fixed if changes.get(name, fixed[name]) != fixed[name]]:
            raise OpinsumError(f"the starting model fixes {', '.join(clashes)}")
        # Pre-training's own rate would wipe out what the model knows.
        gentle = {"pretrain_learning_rate": recipe.learning_rate, "pretrain_dropout": recipe.dropout}
        layout = {name: getattr(start.settings, name) for name in recipe.layout}
        changes = fixed | gentle | layout | changes
    elif documents:
        changes = _FOR_DOCUMENTS | changes
    return replace(recipe, **changes)


def trains_point_writer(recipe: Recipe, given: Iterable[str], clusters: Sequence[Cluster]) -> bool:
    """Whether a run teaches the point writer, and not an abstractive model. `given` names the caller's choices."""
    for_abstractive = ", ".join(name for name in given if name not in _FOR_BOTH_WRITERS)
    if recipe.writer == "points" and for_abstractive:
        raise OpinsumError(f"the point writer makes no use of {for_abstractive}")
    if recipe.writer != "auto":
        return recipe.writer == "points"
    has_summaries = any(text.strip() for cluster in clusters for text in cluster.references)
    if has_summaries or all(cluster.is_document for cluster in clusters):
        return False
    if for_abstractive:
        log.warning(
            "Training an abstractive model, since only it uses %s. With no summaries to learn from, it will probably "
            "write worse sentences than the bundled writers",
            for_abstractive,
        )
    return not for_abstractive


def parse_settings(settings: Mapping[str, object]) -> dict[str, Any]:
    """Check names and values. A value may be given as text, as it is on the command line."""
    return {name: _parse(name, str(value)) for name, value in settings.items()}


def _parse(name: str, text: str) -> Any:
    if name not in _TYPES:
        raise OpinsumError(f"there is no setting {name!r}; the settings are {', '.join(_TYPES)}")
    kind = _TYPES[name]
    if kind in (int, float):
        return _parse_number(name, text, kind)
    choices = {str(choice).lower(): choice for choice in (get_args(kind) if get_origin(kind) else (True, False))}
    if text.lower() not in choices:
        raise OpinsumError(f"{name} must be {' or '.join(choices)}, not {text!r}")
    return choices[text.lower()]


def _parse_number(name: str, text: str, kind: type[int] | type[float]) -> float:
    try:
        value = kind(text)
    except ValueError:
        value = math.nan
    may_be_zero, ceiling = name in _MAY_BE_ZERO, _CEILINGS.get(name, 10**9)
    if not (0 < value <= ceiling or (value == 0 and may_be_zero)):
        number = "a whole number" if kind is int else "a number"
        floor = "from 0" if may_be_zero else "above 0 and up"
        raise OpinsumError(f"{name} must be {number} {floor} to {ceiling:,}, not {text!r}")
    return value
