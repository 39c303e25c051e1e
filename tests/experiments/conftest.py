import json
import random
import zipfile

import pytest

THINGS = ["plot", "cast", "music", "script", "ending", "dialogue", "law", "tax"]
VERDICTS = ["superb", "wonderful", "brilliant", "dreadful", "boring", "awful"]
ASIDES = [
    "We arrived late on a rainy Tuesday and had to stand at the back.",
    "Tickets cost far more than they did last year.",
]


@pytest.fixture(scope="session")
def corpora():
    """The authors' two files, made up. Three units of a cluster bear on its summary, and two do not."""
    rng = random.Random(0)

    def opinions(number):
        thing, verdict = rng.choice(THINGS), rng.choice(VERDICTS)
        units = [f"{opening} {thing} is {verdict}." for opening in ("The", "Its", "Above all, the")] + ASIDES
        return {f"{number}_{place}": unit for place, unit in enumerate(units)}, f"It has a {verdict} {thing}."

    movies, claims = [], []
    for number in range(30):
        units, summary = opinions(number)
        movies.append(
            {"_movie_id": f"m{number}", "_movie_name": "Zorblax", "_critics": units, "_critic_consensus": summary}
        )
        units, summary = opinions(number)
        claims.append({"_claim_id": f"{number // 2}_{number % 2}", "_argument_sentences": units, "_claim": summary})
    return {"rottentomatoes.json": json.dumps(movies), "idebate.json": json.dumps(claims)}


@pytest.fixture(scope="session")
def archive(corpora, tmp_path_factory):
    path = tmp_path_factory.mktemp("archive") / "opinion_abstracts.zip"
    with zipfile.ZipFile(path, "w") as file:
        for name, text in corpora.items():
            file.writestr(f"opinion_abstracts/{name}", text)
    return path
