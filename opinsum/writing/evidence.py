"""The input that holds a sentence's words."""

from itertools import pairwise

import numpy as np

from opinsum.text import TokenizedCorpus
from opinsum.text.words import is_content, stem, tokenize

FEWEST, MOST = 3, 8


def supporting(corpus: TokenizedCorpus, index: int, agreement: np.ndarray, summary: str) -> list[int]:
    """Sentences that between them hold the summary's content words, and together those that it puts side by side.

    Those with an `agreement` of 1 go first.
    """
    span, numbers, bags = corpus.span(index), corpus.units.lexicon.stem_numbers, corpus.units.bags
    words = [numbers.get(stem(word), -1) if is_content(word) else -1 for word in tokenize(summary.lower())]
    columns = {word: column for column, word in enumerate(sorted(set(words) - {-1}))}
    said = np.array([*columns], dtype=int)
    starts, texts = bags.indptr[span.start : span.stop + 1], corpus.units.text[span]
    places, stems = np.nonzero(bags.indices[starts[0] : starts[-1], None] == said)
    holds = np.zeros((len(texts), len(said)))
    holds[np.searchsorted(starts, starts[0] + places, "right") - 1, stems] = 1
    pairs = [(columns[first], columns[second]) for first, second in pairwise(words) if min(first, second) >= 0]
    joins = [holds[:, pair].prod(1, keepdims=True) for pair in pairs]
    holds = np.hstack([holds, *joins])
    trust, breadth, unmet = 1 + 0.5 * np.nan_to_num(agreement), 0.2 * holds.sum(1), np.ones(holds.shape[1])
    chosen: list[int] = []
    while len(chosen) < MOST:
        new = holds @ unmet
        gain = (new + breadth) * trust
        if len(chosen) >= FEWEST:
            gain *= new > 0
        if not gain.any():
            break
        best = int(gain.argmax())
        chosen.append(best)
        unmet[holds[best] > 0], trust[texts == texts[best : best + 1]] = 0, 0
    return [span.start + unit for unit in chosen]
