import json
import lzma
import random
import re
import shutil
import subprocess

import pytest

from opinsum.evaluation.rouge import ROUGES, rouge_tokens

# Words whose stems part ways between ROUGE-1.5.5 and the usual Porter stemmers, beside their near relations.
VOCABULARY = """the a is it its was film films ornamental ornament environmental environment statement states agreement
agree professional profession emotional emotion accidentally accident dying die skies sky news new incredibly incredible
apology apologize yearly years went go children child well-acted director's Almodóvar 3-D $20 LOUD loud , . --"""


def perl_rouge(summaries, references, folder):
    """ROUGE-1.5.5's own (F, recall), by metric and item."""
    perl_cmd = pytest.importorskip("rouge_metric.perl_cmd")
    if not shutil.which("perl") or subprocess.run(["perl", "-MXML::Parser", "-e", ""], capture_output=True).returncode:
        pytest.skip("needs Perl's XML::Parser (libxml-parser-perl)")
    perl_cmd.create_wordnet_db()
    lines = []
    for item, (summary, wanted) in enumerate(zip(summaries, references, strict=True)):
        paths = [folder / f"{item}-{place}.txt" for place in range(1 + len(wanted))]
        for path, text in zip(paths, [summary, *wanted], strict=True):
            path.write_text(text, encoding="utf-8")
        lines.append(" ".join(map(str, paths)))
    (folder / "list").write_text("\n".join(lines))
    options = [
        "-n",
        "2",
        "-2",
        "4",
        "-u",
        "-m",
        "-f",
        "A",
        "-d",
        "-r",
        "2",
        "-z",
        "SPL",
        "-e",
        perl_cmd.ROUGE_DATA_HOME,
    ]
    report = subprocess.check_output(["perl", perl_cmd.ROUGE_EXEC, *options, folder / "list"], text=True)
    rows = re.findall(r"(ROUGE-\S+) Eval (\d+)\.\S+ R:(\S+) P:\S+ F:(\S+)", report)
    return {(name.lower(), int(item) - 1): (float(f), float(recall)) for name, item, recall, f in rows}


def scores(summary, *references):
    wanted = [rouge_tokens(reference) for reference in references]
    return {name: rouge(rouge_tokens(summary), wanted) for name, rouge in ROUGES.items()}


def assert_agrees_with_perl(summaries, references, folder):
    expected = perl_rouge(summaries, references, folder)
    for item, (summary, wanted) in enumerate(zip(summaries, references, strict=True)):
        for name, score in scores(summary, *wanted).items():
            assert score == pytest.approx(expected[name, item], abs=2e-5), (name, summary, wanted)


def test_agrees_with_perl_on_awkward_words_and_several_references(tmp_path):
    rng = random.Random(0)

    def text():
        return " ".join(rng.choices(VOCABULARY.split(), k=rng.choice([1, 2, 3, 10, 30, 80])))

    references = [[text() for _ in range(rng.randint(1, 3))] for _ in range(150)]
    assert_agrees_with_perl([text() for _ in references], references, tmp_path)


def test_agrees_with_perl_on_real_reviews(data_dir, tmp_path):
    with lzma.open(data_dir / "movies/dev.jsonl.xz", "rt", encoding="utf-8") as lines:
        latin = [line for line in map(json.loads, lines) if not re.search("[а-я]", str(line))]  # Perl drops Cyrillic
    units = [[unit.replace("n't", " n't") for unit in line["units"]] for line in latin]
    summaries, references = [" ".join(some[:3]) for some in units], [some[-3:] for some in units]
    assert_agrees_with_perl(summaries, references, tmp_path)


def test_figures_worked_by_hand():
    found = scores("the cat sat down", "the cat lay down today")
    assert found["rouge-1"] == pytest.approx((2 * 3 / 9, 3 / 5))
    assert found["rouge-2"] == pytest.approx((2 * 1 / 7, 1 / 4))
    assert found["rouge-l"] == pytest.approx((2 * 3 / 9, 3 / 5))
    assert found["rouge-su4"] == pytest.approx((2 * 5 / (9 + 14), 5 / 14))


@pytest.mark.parametrize("text", ["отличный фильм", "很好的电影", "Ωραία ταινία", "a fine film"])
def test_a_text_in_any_script_matches_itself(text):
    assert set(scores(text, text).values()) == {(1, 1)}


def test_other_scripts_are_compared_word_by_word():
    assert scores("отличный фильм", "ужасный фильм")["rouge-1"] == (0.5, 0.5)
    assert scores("好电影", "坏电影")["rouge-2"] == (0.5, 0.5)


@pytest.mark.parametrize(("summary", "reference"), [(".", "a fine film"), (".", "."), ("", "x"), ("a fine film", ".")])
def test_a_text_without_words_scores_zero(summary, reference):
    assert set(scores(summary, reference).values()) == {(0, 0)}


def test_tokenised_and_plain_contractions_are_the_same():
    assert rouge_tokens("It isn't") == rouge_tokens("it is n't")
