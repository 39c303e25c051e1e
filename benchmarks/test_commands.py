"""Whole commands, timed from outside with their start-up."""

from pathlib import Path

import pytest
from commands import RELEASE, command, folder_of, has_summaries, measure_once

from opinsum import Summarizer, read_clusters

EXAMPLES = Path(__file__).parents[1] / "examples"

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


@pytest.mark.parametrize("contender", ["fused", RELEASE])
def test_summarize_one_film(measure, tmp_path, contender):
    path = tmp_path / "film.jsonl"
    path.write_text((EXAMPLES / "films.jsonl").read_text().splitlines()[0])
    run = command("-m", "opinsum", "summarize", path, "--format", "jsonl", folder=folder_of(contender))
    measure("`opinsum summarize`, 1 film", "cpu", contender, run, has_summaries(1))


def test_summarize_the_example(measure):
    run = command("-m", "opinsum", "summarize", EXAMPLES / "kettles.csv", "--group", "kettle", "--format", "jsonl")
    measure("`opinsum summarize`, 2 kettles", "cpu", "fused", run, has_summaries(2))


@pytest.mark.parametrize("contender", ["fused", RELEASE, "our LexRank", "sumy's LexRank"])
def test_summarize_the_test_movies(benchmark, data_dir, contender):
    movies = data_dir.resolve() / "movies" / "test.jsonl.xz"
    arguments = "-m", "opinsum", "summarize", movies, "--format", "jsonl"
    if contender == "sumy's LexRank":
        pytest.importorskip("sumy")
        arguments = "-c", LEXRANK, movies
    elif contender == "our LexRank":
        arguments += "--baseline", "lexrank"
    measure_once(benchmark, "`opinsum summarize`, 389 films", contender, arguments, has_summaries(389))


@pytest.mark.parametrize("reviews", [8, 100, 2000])
def test_summarize_from_python(measure, data_dir, reviews):
    summarizer = Summarizer.load(device="cpu")
    units = [unit for cluster in read_clusters(data_dir / "reviews" / "fastfood.jsonl.xz") for unit in cluster.units]

    def check(summary):
        assert summary.text and summary.opinions.positive

    work = f"`Summarizer.summarize`, {reviews:,} reviews"
    measure(work, "cpu", "fused", lambda: summarizer.summarize(units[:reviews]), check)
