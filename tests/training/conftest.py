import json
import random
from dataclasses import asdict

import pytest

from opinsum import Cluster

THINGS = ["plot", "cast", "music", "script", "ending", "dialogue", "photography", "pace"]
VERDICTS = [["superb", "wonderful", "brilliant"], ["dreadful", "boring", "awful"]]
OPENINGS = ["The", "Its", "Above all, the", "In the end the", "For the most part the"]


@pytest.fixture(scope="session")
def films():
    """Each film's reviews agree on one verdict about one thing, and its summary repeats both."""
    rng = random.Random(0)
    clusters = []
    for number in range(48):
        thing, verdict = rng.choice(THINGS), rng.choice(rng.choice(VERDICTS))
        units = [f"{opening} {thing} is {verdict} from start to finish." for opening in OPENINGS]
        clusters.append(Cluster(units, id=str(number), references=[f"This film has a {verdict} {thing}."]))
    return clusters


@pytest.fixture(scope="session")
def films_file(films, tmp_path_factory):
    path = tmp_path_factory.mktemp("films") / "films.jsonl"
    path.write_text("".join(json.dumps(asdict(film) | {"summary": film.references[0]}) + "\n" for film in films))
    return path


@pytest.fixture(scope="session")
def tiny():
    return {"embed_size": 16, "hidden_size": 16, "attention_size": 8, "units": 3, "batch_size": 16, "epochs": 2}


@pytest.fixture(autouse=True)
def quick_training(no_training_curves):
    pass
