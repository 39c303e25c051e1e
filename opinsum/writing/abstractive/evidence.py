"""The input that stands behind a summary, and the input sentence that can stand in for one."""

import numpy as np

from opinsum.corpus import Cluster
from opinsum.text import TokenizedCorpus, content_stems
from opinsum.writing.abstractive.verdict import Verdict

FEWEST, MOST = 3, 8
LONGEST_QUOTE = 400  # characters; of a longer review only the sentence is quoted


def representative(corpus: TokenizedCorpus, index: int, verdict: Verdict) -> int:
    """The most central sentence, from those that side with a clear majority if any do."""
    span = corpus.span(index)
    polarity = corpus.polarity[span]
    score = corpus.centrality[span] * (1 + 0.1 * corpus.units.well_formed[span] + 0.1 * polarity * verdict.lean)
    sides = (verdict.stances == verdict.majority) | (verdict.majority == 0)
    return span.start + int(np.lexsort((score, verdict.allows(polarity), sides))[-1])


def supporting(corpus: TokenizedCorpus, index: int, verdict: Verdict, summary: str) -> list[int]:
    """Sentences that between them hold the summary's content words, those that side with it first."""
    span, numbers = corpus.span(index), corpus.units.lexicon.stem_numbers
    said = [numbers[stem] for stem in content_stems(summary) if stem in numbers]
    holds = corpus.units.bags[span][:, said].toarray() > 0
    trust = 1 + 0.35 * np.sign(verdict.lean) * (verdict.stances + corpus.polarity[span])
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


def quote(cluster: Cluster, corpus: TokenizedCorpus, units: list[int]) -> list[str]:
    reviews = ((cluster.units[corpus.units.origin[unit]], corpus.units.text[unit]) for unit in units)
    return list(dict.fromkeys(review if len(review) <= LONGEST_QUOTE else sentence for review, sentence in reviews))
