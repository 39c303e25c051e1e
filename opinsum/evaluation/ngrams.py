"""BLEU by sacrebleu and METEOR by NLTK. Both ignore case, as many systems write none."""

from collections.abc import Sequence

import numpy as np
from nltk.corpus import wordnet
from nltk.tokenize import NLTKWordTokenizer
from nltk.translate.meteor_score import meteor_score
from sacrebleu.metrics import BLEU

from opinsum.evaluation.errors import MissingResourceError
from opinsum.evaluation.statistics import Scores


def bleu(summaries: Sequence[str], references: Sequence[Sequence[str]]) -> float:
    """Smoothed corpus BLEU-4, from 0 to 100. Each summary has one reference or more."""
    return bleu_scores(summaries, references, order=4).value


def bleu_scores(summaries: Sequence[str], references: Sequence[Sequence[str]], order: int) -> Scores:
    """Sentence BLEU for the items; corpus BLEU, from their summed counts, for the figure."""
    scorer = BLEU(lowercase=True, force=True, max_ngram_order=order, effective_order=True)
    sentences = [scorer.sentence_score(*pair) for pair in zip(summaries, references, strict=True)]
    counts = np.array([[item.sys_len, item.ref_len, *item.counts, *item.totals] for item in sentences], float)

    def corpus_bleu(said: int, wanted: int, *grams: int) -> float:
        hits, totals = list(grams[:order]), list(grams[order:])
        return BLEU.compute_bleu(hits, totals, said, wanted, smooth_method="exp", max_ngram_order=order).score

    return Scores(
        np.array([item.score for item in sentences]),
        lambda weights: np.array([corpus_bleu(*row) for row in (weights @ counts).astype(int).tolist()]),
    )


def meteor_scores(summaries: Sequence[str], references: Sequence[Sequence[str]]) -> Scores:
    """NLTK's METEOR against the best reference. It runs about twice as high as Meteor 1.5."""
    try:
        wordnet.ensure_loaded()
    except LookupError as error:
        raise MissingResourceError("it needs WordNet: run `python -m nltk.downloader wordnet`") from error
    tokenize = NLTKWordTokenizer().tokenize
    return Scores.averaged(
        meteor_score(map(tokenize, wanted), tokenize(summary), wordnet=wordnet)
        for summary, wanted in zip(summaries, references, strict=True)
    )
