"""How large the experiments are."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Size:
    seeds: int  # every model is trained this many times
    unit_counts: tuple[int, ...]  # the values of K in Figure 4
    settings: dict[str, Any]  # changes to the `paper` preset
    training_clusters: int | None = None  # at most
    cluster_units: int | None = None  # at most, drawn at random


# A unit is a whole snippet, the ranker has the features of Table 1 alone, and names stay in the vocabulary.
_AS_IN_THE_PAPER: dict[str, Any] = {"whole_units": True, "added_measures": False, "keep_private_words": True}

SIZES = {
    "small": Size(
        seeds=4,
        unit_counts=(1, 2, 5),
        settings={
            **_AS_IN_THE_PAPER,
            "vocab_size": 4000,
            "embed_size": 64,
            "hidden_size": 48,
            "attention_size": 32,
            "batch_size": 16,
            "stop_on": "loss",
            "patience": 1,
            "linguistic_ranker": False,
        },
        training_clusters=2000,
        cluster_units=20,
    ),
    "full": Size(seeds=4, unit_counts=(1, 2, 5, 10, 20), settings=_AS_IN_THE_PAPER, training_clusters=2458),
}
