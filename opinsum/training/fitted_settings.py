"""The Summarizer's settings that follow from what its model was taught."""

from typing import Any

import numpy as np

from opinsum.text.arrays import offsets
from opinsum.training.material import Material
from opinsum.training.stage import PRETRAINING
from opinsum.writing.abstractive import Settings
from opinsum.writing.abstractive.preprocessor import LONGEST_TARGET

_SEVERAL_SENTENCES = 1.5  # full stops a target, on average

# A few thousand sentences teach a subject's words but not how to join them, so such a model may only splice phrases.
_ENOUGH_SENTENCES = 100_000
_CAUTIOUS = {"length": 10, "coverage": 0.6, "most_new_phrases": 1}


def fitted_settings(material: Material, stage: str) -> dict[str, Any]:
    """The defaults suit a sentence about many reviews. A headline for one line, or an article's highlights, differ."""
    pool, rows = material.pool, material.targets[stage]
    ids, starts, sizes = (part.cpu().numpy() for part in (pool.target_ids, pool.target_starts, pool.cluster_sizes))
    short, long = np.quantile(np.diff(starts)[rows], [0.1, 0.9])
    found: dict[str, Any] = dict(_CAUTIOUS) if stage == PRETRAINING and len(rows) < _ENOUGH_SENTENCES else {}
    # A model that is asked for a length that it never saw writes nonsense.
    found["length"] = int(np.clip(found.get("length", Settings.length), short, long))
    found["min_length"] = int(np.clip(short, 1, Settings.min_length))
    if np.median(sizes[rows]) < Settings.least_units:  # inputs this short would fail both tests of a fit subject
        found |= {"least_units": 1, "least_familiarity": 0.0}
    is_stop = ids == material.preprocessor.vocabulary.ids.get(".", -1)
    stops_in_target = np.diff(offsets(is_stop)[starts])
    if stops_in_target[rows].mean() >= _SEVERAL_SENTENCES:
        found |= {"one_sentence": False, "max_length": LONGEST_TARGET}
    return found
