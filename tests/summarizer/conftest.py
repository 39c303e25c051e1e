from pathlib import Path

import pytest
import torch

from opinsum import Summarizer, read_clusters
from opinsum.fused import Seq2Seq
from opinsum.text import TokenizedCorpus
from opinsum.writing.abstractive import Preprocessor, Settings


@pytest.fixture(scope="session")
def films():
    return read_clusters(Path(__file__).parents[2] / "examples" / "films.jsonl")


@pytest.fixture(scope="session")
def bundled():
    return Summarizer.load()


@pytest.fixture(params=["default", "paper"])
def untrained(request, films):
    """A model that babbles, and is let to: whatever is true of its output is so by the Summarizer's checks."""
    modern = request.param == "default"
    preprocessor = Preprocessor.fit(TokenizedCorpus.from_clusters(films), plain=not modern)
    architecture = {"embed_size": 8, "hidden_size": 8, "attention_size": 8}
    architecture |= dict.fromkeys(["separate_units", "copy", "tied_output", "share_embeddings"], modern)
    torch.manual_seed(0)
    model = Seq2Seq(len(preprocessor.vocabulary), feature_size=preprocessor.feature_size, **architecture).eval()
    rerank = "consensus" if modern else "cosine"
    settings = Settings(architecture, rerank=rerank, max_length=10, least_familiarity=0, least_log_probability=-99)
    return Summarizer(model, preprocessor, settings)
