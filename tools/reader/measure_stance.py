"""Stance on the left-out domains, beside DistilBERT: python tools/reader/measure_stance.py DATA

With the stars hidden: the mean of the shares right among 1-2 and among 4-5 star reviews, where mixed and unknown count
as wrong; and the share of 3-star reviews that are called mixed. DistilBERT is slow, so it gets a sample.
"""

import random
import sys
from pathlib import Path

import numpy as np
import torch
from sources import LEFT_OUT, records
from transformers import pipeline

from opinsum.reading import review_stances

RIVAL, RIVAL_SAMPLE = "distilbert/distilbert-base-uncased-finetuned-sst-2-english", 150  # reviews of each side


def main(data: Path) -> None:
    rival = pipeline("text-classification", RIVAL, device=torch.device("cpu"))
    for domain in LEFT_OUT:
        rated = [
            (text, stars)
            for subject in records(data / "reviews" / f"{domain}.jsonl.xz")
            for text, stars in zip(subject["units"], subject["ratings"] or [], strict=False)
            if stars is not None
        ]
        random.Random(0).shuffle(rated)
        stars, found = np.array([stars for _, stars in rated]), review_stances([text for text, _ in rated])
        ours, sampled, theirs = [], [], []
        for side, rows in ((1, np.flatnonzero(stars >= 4)), (-1, np.flatnonzero(stars <= 2))):
            labels = rival([rated[row][0] for row in rows[:RIVAL_SAMPLE]], truncation=True)
            ours.append(np.mean(found[rows] == side))
            sampled.append(np.mean(found[rows[:RIVAL_SAMPLE]] == side))
            theirs.append(np.mean([(label["label"] == "POSITIVE") == (side > 0) for label in labels]))
        print(
            f"{domain}: {np.mean(ours):.1%} right, {np.mean(found[stars == 3] == 0):.0%} of 3-star mixed; "
            f"on the sample {np.mean(sampled):.1%}, and DistilBERT {np.mean(theirs):.1%}",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
