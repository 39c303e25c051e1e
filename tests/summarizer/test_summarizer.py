import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import count, islice

import pytest
import torch

from opinsum import Cluster, OpinsumError, read_clusters
from opinsum.summary import Opinions
from opinsum.text import TokenizedCorpus, content_stems, split_sentences
from opinsum.text.sentiment import polarity
from opinsum.writing.abstractive.candidates import Candidates
from opinsum.writing.from_points.grammar import BLAME, PRAISE

RAVES = [
    "Zorblax is a smart, funny and moving comedy.",
    "A wonderful cast and a witty script make Zorblax a delight.",
    "Funny, charming and beautifully acted.",
    "Zorblax is one of the best films of the year, with a terrific performance from Ada Quill.",
    "A warm, smart movie with great performances.",
]
PANS = [
    "Zorblax is a dull, unfunny and tedious comedy.",
    "A wasted cast and a lazy script make Zorblax a chore.",
    "Boring, predictable and badly acted.",
    "Zorblax is one of the worst films of the year, with a wooden performance from Ada Quill.",
    "A dull, stupid movie with terrible performances.",
]
HEADPHONES = [
    "Great sound and a good price.",
    "These headphones are really good, the best I have had.",
    "Comfortable, and the battery lasts a long time.",
    "I love the bass, it works well.",
    "Good for watching movies and listening to music.",
    "The noise cancelling is great.",
    "Easy to pair and well made.",
]
FRAME = " ".join([*PRAISE, *BLAME, "reviewers find say call consider report mention note cite opinions differ win"])
SPANISH = [f"Una película {word} con un reparto excelente." for word in ("bella", "tierna", "rara", "viva", "sabia")]


def sentiment(text):
    return polarity(TokenizedCorpus.from_clusters([Cluster([], references=[text])]).references)[0]


def assert_supported(summary, cluster):
    assert summary.evidence
    assert all(any(quoted in unit for unit in cluster.units) for quoted in summary.evidence)
    said = " ".join([cluster.title, *cluster.units, *(point.text for point in summary.points)])
    assert content_stems(summary.text) <= content_stems(said) | content_stems(FRAME)
    assert "<" not in summary.text


def test_the_examples_get_one_supported_sentence(bundled, films):
    for film, summary in zip(films, bundled.summarize_all(films), strict=True):
        assert summary.method == "abstractive"
        assert split_sentences(summary.text) == [summary.text]
        assert content_stems(summary.text) <= content_stems(" ".join([film.title, *summary.evidence]))
        assert_supported(summary, film)


def test_raves_and_pans_of_an_unknown_film(bundled):
    for units, sign in ((RAVES, 1), (PANS, -1)):
        summary = bundled.summarize(units, "Zorblax")
        assert sign * sentiment(summary.text) > 0.5
        assert_supported(summary, Cluster(units))


def test_a_babbling_model_invents_nothing(untrained, films):
    clusters = [*films, Cluster(RAVES, title="Zorblax"), Cluster(PANS), Cluster(HEADPHONES), Cluster(["ok"])]
    for cluster, summary in zip(clusters, untrained.summarize_all(clusters), strict=True):
        assert summary.text
        assert_supported(summary, cluster)
    assert sentiment(untrained.summarize(PANS).text) < 0 < sentiment(untrained.summarize(RAVES).text)


@pytest.mark.parametrize("units", [SPANISH, ["Loved it."]], ids=["spanish", "one review"])
def test_what_the_model_cannot_speak_of_is_quoted(bundled, units):
    summary = bundled.summarize(units)
    assert summary.method == "extractive"
    assert summary.text in units
    assert summary.evidence[0] == summary.text


@pytest.mark.parametrize(
    "units", [["LOVED IT", "BEST FILM EVER"], ["A fine film."] * 5, ["...", "it is"], ["..."], ["👍", ""], ["好看。"]]
)
@pytest.mark.filterwarnings("error")
def test_scant_input(bundled, units):
    assert bundled.summarize(units).text in units


def test_a_beam_that_shares_a_fault_is_searched_again_without_it(bundled, films, monkeypatch):
    film = films[0]
    word = max(content_stems(bundled.summarize(film.units, film.title).text) - content_stems(film.title))

    def misused(self, number, one_sentence):
        tokens = [token for ids in self.hypotheses for token in ids]
        return [token for token in tokens if word in content_stems(self.encoding.spell(self.index, token))]

    monkeypatch.setattr(Candidates, "misused", misused)
    summary = bundled.summarize(film.units, film.title)
    assert summary.method == "abstractive"
    assert word not in content_stems(summary.text)


def test_no_loop(bundled):
    assert bundled.summarize(["funny, funny, funny and smart"] * 10).text.count("funny") <= 3


def test_ratings_decide_the_verdict(bundled):
    units = RAVES + PANS
    for stars, sign in (([5] * 5 + [3, 4, 4, 4, 1], 1), ([2, 2, 2, 3, 5] + [1] * 5, -1)):
        summary = bundled.summarize(units, "Zorblax", stars)
        assert sign * sentiment(summary.text) > 0
    assert summary.opinions == Opinions(positive=1, negative=8, mixed=1)


def test_an_extract_sides_with_the_majority(bundled):
    units = ["Great sound, great bass, great battery, great fit.", "Poor sound.", "Awful bass.", "Bad battery."]
    assert bundled.summarize(units, ratings=[5, 1, 1, None]).text != units[0]


def test_long_reviews_are_split_and_quoted_by_the_sentence(bundled):
    summary = bundled.summarize([" ".join(HEADPHONES * 2), " ".join(HEADPHONES[::-1] * 2)])
    assert set(summary.evidence) <= set(HEADPHONES)


def test_neither_batch_nor_order_nor_threads_matter(bundled, films):
    clusters = [*films, Cluster(RAVES), Cluster(["..."]), Cluster(HEADPHONES)]
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda cluster: bundled.summarize(cluster.units[::-1], cluster.title), clusters))
    together = bundled.summarize_all(replace(cluster, ratings=None) for cluster in clusters)
    for cluster, one, other in zip(clusters, alone, together, strict=True):
        assert (one.text, one.evidence, one.opinions) == (other.text, other.evidence, other.opinions)
        assert [(point.text, point.quotes, {cluster.units[~unit] for unit in point.units}) for point in one.points] == [
            (point.text, point.quotes, {cluster.units[unit] for unit in point.units}) for point in other.points
        ]


def test_a_batch_that_does_not_fit_is_split(bundled, films, monkeypatch):
    expected, generate = list(bundled.summarize_all(films)), bundled.model.generate

    def fits_one(source, *args, **kwargs):
        if len(source) > 1:
            raise torch.OutOfMemoryError
        return generate(source, *args, **kwargs)

    monkeypatch.setattr(bundled.model, "generate", fits_one)
    assert list(bundled.summarize_all(films)) == expected


def test_an_endless_stream_yields_in_order(bundled):
    summaries = bundled.summarize_all(Cluster([f"Review {number}"]) for number in count())
    assert [summary.text for summary in islice(summaries, 300)] == [f"Review {number}" for number in range(300)]


@pytest.mark.parametrize(
    ("units", "ratings", "message"),
    [
        ([], None, "no text"),
        ([" "], None, "no text"),
        ([3], None, "must be text"),
        (["a"], [9], "stars"),
        (["a"], [], "0 ratings"),
    ],
)
def test_bad_input(bundled, units, ratings, message):
    with pytest.raises(OpinsumError, match=message):
        bundled.summarize(units, ratings=ratings)


def test_first_run_with_an_empty_home(bundled, tmp_path):
    program = f"import opinsum; print(opinsum.Summarizer.load(device='cpu').summarize({RAVES}).text)"
    environment = os.environ | {"HOME": str(tmp_path), "NLTK_DATA": str(tmp_path)}
    result = subprocess.run(
        [sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=True
    )
    assert result.stdout.strip() == bundled.summarize(RAVES).text
    assert not list(tmp_path.iterdir())


def test_real_films_are_mostly_abstractive(bundled, data_dir):
    clusters = read_clusters(data_dir / "movies" / "dev.jsonl.xz")[:25]
    summaries = list(bundled.summarize_all(clusters))
    assert sum(summary.method == "abstractive" for summary in summaries) >= 20
    for cluster, summary in zip(clusters, summaries, strict=True):
        assert_supported(summary, cluster)
