"""Whole commands, timed from outside with their start-up."""

from pathlib import Path

import pytest
from commands import command, has_summaries

EXAMPLE = Path(__file__).parents[1] / "examples" / "films.jsonl"

# sumy's own tokeniser needs a download; this one is faster, and takes each review as a sentence.
LEXRANK = """
import json, lzma, re, sys, types
from sumy.models.dom import ObjectDocumentModel, Paragraph, Sentence
from sumy.nlp.stemmers import Stemmer
from sumy.summarizers.lex_rank import LexRankSummarizer
from sumy.utils import get_stop_words

tokenizer = types.SimpleNamespace(to_words=re.compile(r"[\\w'-]+").findall)
summarizer = LexRankSummarizer(Stemmer("english"))
summarizer.stop_words = get_stop_words("english")
for line in lzma.open(sys.argv[1], "rt", encoding="utf-8"):
    document = ObjectDocumentModel([Paragraph([Sentence(unit, tokenizer) for unit in json.loads(line)["units"]])])
    print(json.dumps({"summary": str(summarizer(document, 1)[0])}))
"""


def test_help(measure):
    def check(output):
        assert "summarize" in output

    measure("`opinsum --help`", "cpu", "fused", command("-m", "opinsum", "--help"), check)


def test_summarize_the_example(measure):
    run = command("-m", "opinsum", "summarize", EXAMPLE, "--format", "jsonl")
    measure("`opinsum summarize`, 3 films", "cpu", "fused", run, has_summaries(3))


@pytest.mark.parametrize("contender", ["fused", "sumy's LexRank"])
def test_summarize_the_test_movies(measure, data_dir, contender):
    movies = data_dir / "movies" / "test.jsonl.xz"
    if contender == "fused":
        run = command("-m", "opinsum", "summarize", movies, "--format", "jsonl")
    else:
        pytest.importorskip("sumy")
        run = command("-c", LEXRANK, movies)
    measure("`opinsum summarize`, 389 films", "cpu", contender, run, has_summaries(389))
