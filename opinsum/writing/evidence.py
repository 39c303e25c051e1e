"""The input that holds a sentence's words."""

import numpy as np

from opinsum.text import TokenizedCorpus, content_stems

FEWEST, MOST = 3, 8


def supporting(corpus: TokenizedCorpus, index: int, agreement: np.ndarray, summary: str) -> list[int]:
    """Sentences that between them hold the summary's content words. Those with an `agreement` of 1 go first."""
    span, numbers = corpus.span(index), corpus.units.lexicon.stem_numbers
    said = [numbers[stem] for stem in content_stems(summary) if stem in numbers]
    holds = corpus.units.bags[span][:, said].toarray() > 0
    trust = 1 + 0.5 * np.nan_to_num(agreement)
    texts = corpus.units.text[span]
    chosen: list[int] = []
    while len(chosen) < MOST:
        new = holds[:, ~holds[chosen].any(0)].sum(1)
        gain = (new + 0.2 * holds.sum(1)) * trust * ~np.isin(texts, texts[chosen])
        if len(chosen) >= FEWEST:
            gain *= new > 0
        if not gain.any():
            break
        chosen.append(int(gain.argmax()))
    return [span.start + unit for unit in chosen]
