import json
import logging
import random
from copy import copy
from dataclasses import replace

import pytest
import torch
from torch.nn.utils import parameters_to_vector

import opinsum
from opinsum import Cluster, OpinsumError, Summarizer
from opinsum.points.naming import Name
from opinsum.training import naming, naming_lessons
from opinsum.training.history import plot_curves
from opinsum.training.recipe import PRESETS, Recipe, trains_point_writer
from opinsum.writing.from_points.network import bundled_network

REMARKS = [
    ["It is easy to clean", "Very easy to clean", "So easy to clean", "It was simple to clean"],
    ["The lid is flimsy", "The lid feels flimsy", "It has a flimsy lid", "The lid is weak"],
    ["The price is great", "It has a great price", "The price was good", "Great price"],
]
PRIVATE = ["0142", "zx81qk7", "thistlewood", "wyvernside"]
CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def export():
    chance = random.Random(0)

    def review(number):
        details = " Ask Perpetua Thistlewood, 555-0142, of Wyvernside Road, about zx81qk7." * (number % 4 == 0)
        return f"{chance.choice(chance.choice(REMARKS))}. I bought it on day {number}.{details}"

    return [Cluster([review(100 * subject + number) for number in range(60)], id=str(subject)) for subject in range(2)]


@pytest.fixture
def small_lessons(monkeypatch):
    monkeypatch.setattr(naming, "_FEWEST_POINTS", 3)
    monkeypatch.setattr(naming, "_MOST_DEALS", 1)


@pytest.fixture
def judged(small_lessons, monkeypatch):
    """Sets which points the network names rightly before training and after it."""

    def judged(before, after):
        verdicts = iter([before, after] * 9)
        monkeypatch.setattr(naming, "_agreement", lambda *_: next(verdicts))

    return judged


def weights(network):
    return parameters_to_vector(network.model.parameters())


def log_of(folder):
    return [json.loads(line) for line in (folder / "training-log.jsonl").read_text().splitlines()]


def test_a_point_writer_that_gains_is_stored_whole_and_with_no_ones_details(export, judged, tmp_path):
    judged([False] * 9, [True] * 9)
    bundled, state = weights(bundled_network(CPU)), torch.get_rng_state()
    trained = opinsum.train(export, output=tmp_path, epochs=3, device="cpu")
    assert torch.equal(state, torch.get_rng_state())
    assert torch.equal(bundled, weights(bundled_network(CPU)))
    assert not torch.equal(bundled, weights(trained.point_writer))
    assert log_of(tmp_path)[-1]["train_loss"] < log_of(tmp_path)[0]["train_loss"]

    loaded = Summarizer.load(tmp_path, "cpu")
    assert torch.equal(weights(loaded.point_writer), weights(trained.point_writer))
    assert list(loaded.summarize_all(export)) == list(trained.summarize_all(export))
    description = json.loads((tmp_path / "model.json").read_text()) | {"checksum": ""}
    assert description["format_version"] == 3
    assert [part for part in PRIVATE if part in json.dumps(description).lower()] == []

    again = opinsum.train(export, epochs=3, device="cpu")
    assert torch.equal(weights(again.point_writer), weights(trained.point_writer))
    with pytest.raises(OpinsumError, match="already holds a model"):
        opinsum.train(export, output=tmp_path)

    description = json.loads((tmp_path / "model.json").read_text())
    description["point_writer"]["words"].append("extra")
    (tmp_path / "model.json").write_text(json.dumps(description))
    with pytest.raises(OpinsumError, match="damaged"):
        Summarizer.load(tmp_path)


def test_a_gain_that_could_be_chance_is_not_kept_and_a_time_limit_ends_the_run(export, judged, tmp_path, caplog):
    judged([False] * 5 + [True] * 2, [True] * 5 + [False] * 2)
    assert opinsum.train(export, output=tmp_path, minutes=1e-9).point_writer is None
    assert "no clear gain" in caplog.text
    assert [row["step"] for row in log_of(tmp_path)] == [1]


def test_a_small_export_gives_a_working_model_and_says_why(export, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("opinsum.training.workspace.plot_curves", plot_curves)
    small = replace(export[0], units=export[0].units[:20])
    opinsum.train([small], output=tmp_path)
    assert "Too little to learn from" in caplog.text
    assert json.loads((tmp_path / "model.json").read_text())["format_version"] == 2
    assert "easy to clean" in Summarizer.load(tmp_path).summarize(small.units).text


@pytest.mark.parametrize("own", [None, Name("clean", "adjective")])
def test_a_small_point_is_taught_the_large_ones_name_unless_more_of_it_says_its_own(own, export, monkeypatch):
    monkeypatch.setattr(naming_lessons, "names_of", lambda _, points: [own] * len(points))
    network, chance = bundled_network(CPU), random.Random(0)
    points = naming_lessons.small_points(network, [export[0].units], 2, chance, deadline=0)
    mixed = [point for point in points if 0 < point.share_saying(Name("simple to clean", "adjective")) < 1]
    targets = {" ".join(example.target) for example in naming_lessons.examples(network, mixed, chance)}
    assert targets == {"<adjective> clean" if own else "<adjective> easy to clean"}


def test_names_agree_if_they_claim_the_same(monkeypatch):
    texts = ["great prices", "good value", "no price"]
    monkeypatch.setattr(naming, "names_of", lambda *_: [*(Name(text, "noun") for text in texts), None])
    wanted = naming_lessons.SmallPoint(None, None, Name("good price", "noun"))
    assert naming._agreement(None, [wanted] * 4) == [True, False, False, False]


def test_no_review_is_both_learned_from_and_judged_on(export):
    large = Cluster([f"Review {number}" for number in range(1100)])
    subjects = naming_lessons.large_subjects([*export, *export, large], random.Random(0))
    assert sorted(map(len, subjects)) == [60, 60, 366, 367, 367]
    assert len({review for subject in subjects for review in subject}) == 1220


def test_a_models_own_point_writer_names_reviews_and_leaves_arguments_alone(export):
    bundled, network = Summarizer.load(device="cpu"), copy(bundled_network(CPU))
    asked = []
    network.generate = lambda sources, *sizes: asked.extend(sources) or bundled_network(CPU).generate(sources, *sizes)
    own = Summarizer(bundled.model, bundled.preprocessor, bundled.settings, network)
    debate = Cluster(["School uniforms are too expensive for poor families."] * 3, kind="arguments")
    assert list(own.summarize_all([debate, export[0]])) == list(bundled.summarize_all([debate, export[0]]))
    assert {source.words[0].text for source in asked} == {"<name>"}


def test_only_reviews_with_no_summary_and_no_other_wish_teach_the_point_writer(export, films, caplog):
    assert trains_point_writer(Recipe(), ["epochs", "minutes"], export)
    assert trains_point_writer(Recipe(writer="points"), ["writer"], films)
    assert not trains_point_writer(Recipe(), [], films)
    assert not trains_point_writer(Recipe(), [], [Cluster(["One text. It has two sentences."])])
    assert not trains_point_writer(PRESETS["paper"], [], export)
    assert not trains_point_writer(Recipe(writer="abstractive"), ["writer"], export)
    with caplog.at_level(logging.WARNING):
        assert not trains_point_writer(Recipe(), ["hidden_size"], export)
    assert "only it uses hidden_size" in caplog.text
    with pytest.raises(OpinsumError, match="makes no use of vectors"):
        trains_point_writer(Recipe(writer="points"), ["vectors"], export)
