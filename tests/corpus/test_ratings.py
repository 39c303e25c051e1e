import pytest

import opinsum
from opinsum import Cluster, OpinsumError
from opinsum.corpus import read_clusters

PRAISE = ["A wonderful, moving film.", "Funny, smart and beautifully acted.", "Excellent; I loved it.", "Superb fun."]
COMPLAINTS = ["A dull, boring mess.", "Terrible script and awful acting.", "Lazy, stupid and tedious.", "The worst."]


def table(written, name="r"):
    return f"text;{name}\n" + "".join(f"Fine;{rating}\n" for rating in written.split(";"))


def rows(ratings, texts):
    return [{"rating": rating, "review": text} for rating, text in zip(ratings, texts, strict=True)]


@pytest.mark.parametrize(
    ("written", "stars"),
    {
        "4.0 out of 5 stars": 4,
        "Rated 4 out of 5": 4,
        "Rating: 7 / 10": 3.5,
        "4 stars out of 5": 4,
        "4,0 von 5 Sternen": 4,
        "4,5 sur 5 étoiles": 4.5,
        "5 - Excellent": 5,
        "2 (Poor)": 2,
        "4 star rating": 4,
        "1-star": 1,
        "4★": 4,
        "⭐⭐⭐⭐": 4,
        "⭐️ ⭐️": 2,
        "★★★½": 3.5,
        "★★★★☆☆☆☆☆☆": 2,
        "3½": 3.5,
        "11/10": None,
        "3/0": None,
        "3 people found this helpful": None,
        "2024-01-05": None,
        "B+": None,
    }.items(),
)
def test_forms_of_one_rating(read, written, stars):
    assert read("a.csv", table(f"{written};5/5"), rating="r")[0].ratings == [stars, 5]


@pytest.mark.parametrize(
    ("written", "stars"),
    [
        ("1/10;2/10", [0.5, 1]),
        ("8%;10%", [0.4, 0.5]),
        ("8/10;10/10;8;4", [4, 5, 4, 2]),
        ("2/10;1/10;2", [1, 0.5, 1]),
        ("8/10;4;5;3;5", [4, 4, 5, 3, 5]),
        ("8/10;4 stars", [4, 4]),
        ("8 stars;4 stars", [4, 2]),
        ("1;4,5;n/a", [1, 4.5, None]),
        ("1;1", [1, 1]),
        ("0;1", [1, 5]),
        ("-1;0;1", [1, 3, 5]),
        ("4;10", [2, 5]),
        ("40;90", [2, 4.5]),
        ("4;" * 20 + "55", [4] * 20 + [None]),
        ("4;" * 20 + "9", [2] * 20 + [4.5]),
        ("7;" * 30 + "0", [5] * 30 + [0]),
        ("50;10;" * 15 + "30", [5, 1] * 15 + [3]),
    ],
)
def test_ratings_become_stars_out_of_five(read, written, stars):
    assert read("a.csv", table(written), rating="r")[0].ratings == stars


@pytest.mark.parametrize("name", ["Rating (1-10)", "score out of 10", "Stars/10"])
def test_a_scale_in_the_columns_name_is_not_guessed_again(read, name):
    assert read("a.csv", table("4;5", name))[0].ratings == [2, 2.5]


@pytest.mark.parametrize(
    ("written", "scale", "stars"),
    [
        ("7;6;5", 7, [5, 30 / 7, 25 / 7]),
        ("50;40;30", "50", [5, 4, 3]),
        ("-2;0;2", "-2 to 2", [1, 3, 5]),
        ("1;2;3;4;" * 9 + "4", 4, [1.25, 2.5, 3.75, 5] * 9 + [5]),
    ],
)
def test_an_unclear_scale_is_asked_for(read, written, scale, stars):
    with pytest.raises(OpinsumError, match=r"a\.csv: ratings from .* --scale N"):
        read("a.csv", table(written), rating="r")
    assert read("a.csv", table(written), rating="r", scale=scale)[0].ratings == pytest.approx(stars)


def test_a_given_scale(read):
    assert read("a.csv", table("4;4/5;2 stars"), rating="r", scale=10)[0].ratings == [2, 4, 1]
    assert read("a.csv", table("1;5;0"), rating="r", scale="5-1")[0].ratings == [5, 1, None]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"scale": 5, "rating": "r"}, "most ratings lie outside 0 to 5"),
        ({"scale": 10}, "no ratings were read; name their column with --rating"),
        *(({"scale": scale}, "a scale is its best rating") for scale in (0, -5, "ten", "3-3", float("nan"))),
    ],
)
def test_a_scale_that_cannot_be_right(read, options, message):
    with pytest.raises(OpinsumError, match=message):
        read("a.csv", table("8;9"), **options)


def test_each_file_has_its_own_scale_and_says_so(read, tmp_path, caplog):
    read("five.csv", table("5;5"))
    read("ten.csv", table("9;9"))
    assert [cluster.ratings for cluster in read_clusters(tmp_path, rating="r")] == [[5, 5], [4.5, 4.5]]
    assert "five.csv: ratings are read on a scale from 0 to 5" in caplog.text
    assert "ten.csv: ratings are read on a scale from 0 to 10" in caplog.text


def test_a_clusters_stars_are_not_rescaled():
    assert read_clusters(Cluster(["Bad.", "Poor."], ratings=[0.5, 1]))[0].ratings == [0.5, 1]


@pytest.mark.parametrize("name", ["Rating", "stars", "Star Rating", "reviews.rating", "overall", "score"])
def test_an_obvious_rating_column_is_used_and_announced(read, caplog, name):
    assert read("a.csv", table("5;2", name))[0].ratings == [5, 2]
    assert f"reading the ratings in column {name!r}" in caplog.text
    assert read("a.csv", table("5;2", name), rating=False)[0].ratings is None


@pytest.mark.parametrize(
    ("content", "stars"),
    [
        (table("PG;R;12", "rating"), None),
        (table("4.3;4.3", "rating"), None),
        (table("0;3;85", "score"), None),
        (table("5;2", "rating_count"), None),
        ("text,rating,stars\nFine,1,5\n", None),
        ("text,rating,review_rating\nFine,4,1\n", [1]),
    ],
)
def test_a_column_that_only_looks_like_the_ratings_is_not_used(read, content, stars):
    assert read("a.csv", content)[0].ratings == stars


@pytest.mark.parametrize(
    ("ratings", "texts", "scale", "stars"),
    [
        ([4, 5, 4, 4], COMPLAINTS, 10, [2, 2.5, 2, 2]),
        ([8, 10, 9, 8], COMPLAINTS, 100, [0.4, 0.5, 0.45, 0.4]),
        ([1, 1, 2, 1], PRAISE, "5-1", [5, 5, 4, 5]),
    ],
)
def test_ratings_that_contradict_the_text_ask_for_the_scale(caplog, ratings, texts, scale, stars):
    with pytest.raises(OpinsumError, match=r"read as .* --scale"):
        opinsum.read_clusters(rows(ratings, texts), rating="rating")
    assert opinsum.read_clusters(rows(ratings, texts), scale=scale)[0].ratings == pytest.approx(stars)
    assert opinsum.read_clusters(rows(ratings, texts))[0].ratings is None
    assert "the ratings are left out" in caplog.text


def test_ratings_that_agree_with_the_text_stand():
    ratings = [5, 4, 5, 5, 1, 2, 1, 1]
    assert opinsum.read_clusters(rows(ratings, PRAISE + COMPLAINTS), rating="rating")[0].ratings == ratings


@pytest.mark.parametrize(("ratings", "texts_read"), [(["4/5"] * 100, 0), ([5] * 1000, 0), ([5] * 100, 24)])
def test_only_a_sample_is_compared_and_only_in_doubt(ratings, texts_read):
    seen = []
    read_clusters(rows(ratings, ["Good."] * len(ratings)), stances=lambda texts: seen.extend(texts) or [1] * len(texts))
    assert len(seen) == texts_read
