"""Beam search over many clusters: choose their units, ban what they do not support, and batch."""

from collections.abc import Iterator

import numpy as np
import torch

from opinsum.errors import OpinsumError
from opinsum.model.seq2seq import Seq2Seq
from opinsum.writing.abstractive.preprocessor import Examples
from opinsum.writing.abstractive.settings import Settings
from opinsum.writing.abstractive.unit_table import UnitTable

_BATCH = {"cpu": 16, "cuda": 128}
_WIDTH_STEP = 64  # a GPU replays one graph for each shape, so shapes should be few


def top_units(examples: Examples, index: int, count: int) -> np.ndarray:
    """A cluster's most important distinct units, best first, padded with -1."""
    corpus = examples.encoding.corpus
    span = corpus.span(index)
    texts = corpus.units.text[span]
    distinct = span.start + np.flatnonzero(np.append(True, texts[1:] != texts[:-1]))
    best = distinct[np.argsort(-examples.importance[distinct], kind="stable")[:count]]
    return np.pad(best, (0, count - len(best)), constant_values=-1)


def search(
    model: Seq2Seq,
    settings: Settings,
    examples: Examples,
    clusters: np.ndarray,
    requests: np.ndarray,
    bonus: np.ndarray,
    once: np.ndarray,
) -> Iterator[tuple[int, list[np.ndarray], np.ndarray]]:
    """Each cluster with its hypotheses and their scores. `requests` and `bonus` have a row for every cluster."""
    device = model.output_bias.device
    table = UnitTable.of(examples.ids, examples.features, examples.unit_starts, device)
    units = torch.as_tensor(np.stack([top_units(examples, index, settings.units) for index in clusters]), device=device)
    if settings.keep_order:
        units = units.sort().values
    lengths = table.joined_lengths(units).cpu().numpy()
    order, size = np.argsort(lengths, kind="stable"), _BATCH[device.type]
    while len(order):
        rows = order[:size]
        batch = clusters[rows]
        try:
            width = -(-int(lengths[rows].max()) // _WIDTH_STEP) * _WIDTH_STEP
            source, source_lengths, features = table.join(
                units[rows], torch.as_tensor(requests[batch], device=device), width
            )
            best = model.generate(
                source,
                source_lengths,
                settings.beam_size,
                settings.min_length,
                settings.max_length,
                source_features=features,
                word_bonus=torch.as_tensor(bonus[batch], dtype=torch.float32, device=device),
                no_repeat_ngram=settings.no_repeat_ngram,
                use_once=torch.as_tensor(once, device=device),
            )
        except torch.OutOfMemoryError as error:
            if len(rows) == 1:
                raise OpinsumError(f"{device} has too little free memory for even one cluster") from error
            size = len(rows) // 2
            continue
        order = order[len(rows) :]
        found = zip(
            batch, best.tokens.cpu().numpy(), best.lengths.cpu().numpy(), best.scores.cpu().numpy(), strict=True
        )
        for index, tokens, ends, scores in found:
            real = np.flatnonzero(np.isfinite(scores))
            if len(real):
                yield int(index), [tokens[beam, : ends[beam]] for beam in real], scores[real]
