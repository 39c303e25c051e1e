import numpy as np
import pytest
from sklearn.metrics import ndcg_score

from opinsum import Cluster, read_clusters
from opinsum.importance import fit_ranker, gold_labels, ranking_metrics, unit_features
from opinsum.importance.measures import MEASURES
from opinsum.text import Background, TokenizedCorpus


def test_gold_labels_count_shared_content_words():
    units = ["A witty script.", "Bad sound.", "Witty scripts, fine acting and a fine cast."]
    corpus = TokenizedCorpus.from_clusters(
        [Cluster(units, references=["A witty script and a fine cast."]), Cluster(["Fine."])]
    )
    assert list(gold_labels(corpus)) == [0.5, 0, 1, 0]


def test_metrics_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    scores, relevant = random.random((6, 9)), random.random((6, 9)) < 0.4
    relevant[:, 0], relevant[5] = True, False
    metrics = ranking_metrics(scores.ravel(), relevant.ravel() * 0.3, np.repeat(np.arange(6), 9))
    first = np.take_along_axis(relevant, np.argsort(-scores), 1)[:5].argmax(1) + 1
    assert metrics["mrr"] == pytest.approx(np.mean(1 / first))
    assert metrics["ndcg@3"] == pytest.approx(ndcg_score(relevant[:5], scores[:5], k=3))


def test_without_references_the_central_unit_comes_first():
    corpus = TokenizedCorpus.from_clusters([Cluster(["Battery is weak.", "Loud sound.", "Loud sound, weak battery."])])
    background = Background.of(corpus)
    scores = unit_features(corpus, background) @ fit_ranker(corpus, None, background)
    assert corpus.units.text[scores.argmax()] == "Loud sound, weak battery."


def test_beats_length_on_real_reviews(data_dir):
    clusters = read_clusters(data_dir / "movies" / "dev.jsonl.xz")
    train, held = TokenizedCorpus.from_clusters(clusters[:40]), TokenizedCorpus.from_clusters(clusters[100:150])
    background = Background.of(train)
    scores = unit_features(held, background) @ fit_ranker(train, None, background)
    ridge, length = (ranking_metrics(by, gold_labels(held), held.units.cluster) for by in (scores, held.units.lengths))
    assert ridge["ndcg@5"] > length["ndcg@5"] + 0.1


def test_the_ranker_of_table_1_gives_our_own_measures_no_weight():
    units = ["A witty script.", "Bad sound, and Tom is worse.", "Witty scripts, fine acting and a fine cast."]
    corpus = TokenizedCorpus.from_clusters([Cluster(units, references=["A witty script and a fine cast."])])
    weights = fit_ranker(corpus, None, Background.of(corpus), added_measures=False)
    used = {name for name, weight in zip(MEASURES, weights, strict=False) if abs(weight) > 1e-7}
    assert used == {"centroidness", "mean tf-idf", "max tf-idf", "words", "bias"}
