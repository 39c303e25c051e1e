"""The last step of the bundled model's build."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from preference import editor_likeness, prefer

from opinsum import Summarizer, read_clusters
from opinsum.text import TokenizedCorpus
from opinsum.training.batches import Pool

FILM = read_clusters(Path(__file__).parents[2] / "examples" / "films.jsonl")[0]
DRAFTS = ["This is a tender drama.", "This is a moving story."]


@pytest.mark.parametrize("grades", [[1, 0], [0, 1]])
def test_the_better_graded_draft_gains(grades):
    summarizer, film = Summarizer.load(device="cpu"), replace(FILM, references=DRAFTS)
    examples = summarizer.preprocessor.examples(TokenizedCorpus.from_clusters([film]))
    [batch] = Pool([vars(examples)], 5, torch.device("cpu")).in_order()
    before = summarizer.model.score(*batch)
    prefer(summarizer, [(film, grades)], lambda ids: 0.0, 5)
    assert (summarizer.model.score(*batch) - before).argmax() == np.argmax(grades)


def test_likeness_goes_by_the_phrases_that_editors_use():
    vocabulary = Summarizer.load(device="cpu").preprocessor.vocabulary
    edited, written = (replace(FILM, references=texts) for texts in (["What a moving story."], DRAFTS))
    likeness = editor_likeness(vocabulary, [edited], [written])
    shared, unshared = (
        np.array([vocabulary.ids[word] for word in text.split()]) for text in ("moving story", "tender drama")
    )
    assert likeness(shared) > likeness(unshared)
