import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from opinsum import Cluster, OpinsumError
from opinsum.corpus.cells import is_no_answer

many = settings(
    max_examples=60, derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)

characters = st.characters(codec="utf-8", exclude_characters="\0\r&\ufeff") | st.sampled_from(',;|\t"\n ')
reviews = st.text(characters, min_size=1, max_size=30).map(str.strip).filter(lambda text: not is_no_answer(text))
rows = st.lists(st.tuples(st.sampled_from(["007", "7", "1.10", "NA", "a,b", "Amélie"]), reviews), min_size=1)
encodings = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
json_values = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["id", "title", "units", "summary", "ratings", "text", "_critics"]), inner)
    ),
    max_leaves=8,
)


def grouped(rows):
    groups = dict.fromkeys(group for group, _ in rows)
    return [Cluster([text for other, text in rows if other == group], group, group) for group in groups]


@many
@given(rows, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), encodings)
def test_delimited_text_round_trips(read, rows, separator, quoting, encoding):
    table = io.StringIO()
    csv.writer(table, delimiter=separator, quoting=quoting).writerows([("film", "review"), *rows])
    assert read("a.csv", table.getvalue().encode(encoding), group="film") == grouped(rows)


@many
@given(rows, st.booleans(), st.booleans(), encodings)
def test_json_round_trips(read, rows, as_array, ensure_ascii, encoding):
    records = [json.dumps(vars(cluster), ensure_ascii=ensure_ascii) for cluster in grouped(rows)]
    text = f"[{','.join(records)}]" if as_array else "\n".join(records)
    assert read("a.json", text.encode(encoding)) == grouped(rows)


@many
@given(st.text(st.characters(codec="utf-8", min_codepoint=0xA1, exclude_categories=["Z", "Cf"]), min_size=1))
def test_valid_utf8_is_never_taken_for_another_encoding(read, review):
    assert read("a.txt", review)[0].units == [review]


@pytest.mark.parametrize("name", ["a.csv", "a.json", "a.txt"])
@many
@given(st.binary() | st.text(characters).map("id,review\n".__add__) | json_values.map(json.dumps))
def test_anything_gives_sound_clusters_or_a_message_that_names_the_file(read, name, content):
    try:
        clusters = read(name, content)
    except OpinsumError as error:
        assert name in str(error)
        return
    for cluster in clusters:
        assert cluster.units
        assert all(isinstance(unit, str) and unit.strip() for unit in cluster.units)
        assert cluster.ratings is None or len(cluster.ratings) == len(cluster.units)
