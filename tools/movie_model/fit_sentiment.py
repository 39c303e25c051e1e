"""Rebuild opinsum/text/sentiment.json: python tools/movie_model/fit_sentiment.py movies/train.jsonl.xz

DistilBERT (SST-2) labels every summary and a sample of the reviews; the linear scorer is fitted to its log-odds.
Needs the `evaluation` extra, and takes about ten minutes on one core.
"""

import json
import random
import sys

import numpy as np
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from opinsum import Cluster, read_clusters
from opinsum.text import TokenizedCorpus, sentiment
from opinsum.text.arrays import count_pairs

TEACHER = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
SAMPLED_REVIEWS = 80_000
LEAST_USES = 4


@torch.inference_mode()
def label(texts: list[str]) -> list[float]:
    tokenizer = AutoTokenizer.from_pretrained(TEACHER)
    model = AutoModelForSequenceClassification.from_pretrained(TEACHER).eval().bfloat16()
    log_odds = []
    for start in range(0, len(texts), 64):
        batch = tokenizer(texts[start : start + 64], return_tensors="pt", padding=True, truncation=True)
        log_odds += model(**batch).logits.float().diff()[:, 0].tolist()
    return log_odds


def fit(texts: list[str], log_odds: list[float]) -> dict[str, object]:
    sentences = TokenizedCorpus.from_clusters([Cluster([], references=texts)]).references
    stems, contexts = sentences.lexicon.stems, sentiment.contexts(sentences)
    scale = sentiment.length_scale(sentences)[sentences.sentence]
    # A stem's weight in a context is a shared weight, times what that context usually does to it, plus its own part.
    usual = np.array([1.0, -0.4, 0.2, -0.1])
    shape = (len(sentences), len(stems))
    shared = count_pairs(sentences.sentence, sentences.stems, shape, scale * usual[contexts])
    own = [
        count_pairs(sentences.sentence, sentences.stems, shape, 0.5 * scale * (contexts == context))
        for context in range(sentiment.CONTEXTS)
    ]
    features = sparse.hstack([shared, *own], format="csr")
    soft = 1 / (1 + np.exp(-np.array(log_odds)[sentences.origin] / 2))
    model = LogisticRegression(C=10, max_iter=500).fit(
        sparse.vstack([features, features]), np.repeat([1, 0], len(soft)), np.concatenate([soft, 1 - soft])
    )
    parts = model.coef_.astype(float).reshape(1 + sentiment.CONTEXTS, -1)
    table = (parts[0, :, None] * usual + 0.5 * parts[1:].T).round(1)
    kept = np.flatnonzero(np.bincount(sentences.stems, minlength=len(stems)) >= LEAST_USES)
    return {"bias": round(float(model.intercept_[0]), 2), "weights": {stems[i]: table[i].tolist() for i in kept}}


if __name__ == "__main__":
    clusters = read_clusters(sys.argv[1])
    reviews = [unit for cluster in clusters for unit in cluster.units]
    random.Random(0).shuffle(reviews)
    texts = sorted([text for cluster in clusters for text in cluster.references] + reviews[:SAMPLED_REVIEWS], key=len)
    sentiment.WEIGHTS.write_text(json.dumps(fit(texts, label(texts)), separators=(",", ":")), encoding="utf-8")
