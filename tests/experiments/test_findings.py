import numpy as np
import pytest
from scipy import stats

from opinsum.evaluation.statistics import Scores
from opinsum.experiments.findings import Claim
from opinsum.experiments.grammar import shuffled, well_formed
from opinsum.experiments.measure import Measure
from opinsum.linguistics import Annotator

NOISE = np.random.default_rng(0).normal(0, 10, 400)


def measure(*runs):
    return Measure.over_seeds(Measure.of(Scores.averaged(run, scale=1)) for run in runs)


def test_one_run_has_the_interval_of_a_mean():
    assert measure(NOISE).margin == pytest.approx(1.96 * stats.sem(NOISE), rel=0.06)


def test_what_two_systems_share_cancels_and_seeds_leave_students_interval():
    gains = [1.0, 2.0, 6.0]
    gain = measure(*(NOISE + gain for gain in gains)) - measure(NOISE)
    low, high = stats.ttest_1samp(gains, 0).confidence_interval()
    assert (gain.value - gain.margin, gain.value + gain.margin) == pytest.approx((low, high))
    assert gain.p_value < 0.001  # which is why Wilcoxon's test does not decide a claim


@pytest.mark.parametrize(
    ("shifts", "verdict", "tally"),
    [
        ([5, 3], "held", "2 / 0 / 0"),
        ([5, 0.8], "within noise", "1 / 1 / 0"),
        ([5, 0, -3], "did not hold", "1 / 1 / 1"),
    ],
)
def test_a_claim_is_as_strong_as_its_weakest_comparison(shifts, verdict, tally):
    row = Claim("It wins", {f"by {shift}": measure(NOISE - NOISE.mean() + shift) for shift in shifts}).row()
    assert row[1:3] == [f"**{verdict}**", tally]
    assert row[3].startswith(f"by {shifts[-1]}:")


def test_equal_systems_are_within_noise():
    assert Claim("It wins", {"by nothing": measure(NOISE) - measure(NOISE)}).verdict == "within noise"


def test_the_grammar_measure_tells_sentences_from_faults():
    parser = Annotator(pytest.importorskip("en_core_web_sm").__name__).pipeline
    sound = [
        "Tell No One is a smart thriller with a strong cast.",
        "The actors have been given a dull script and no help.",
    ]
    faulty = [
        "A smart thriller with a strong cast.",
        "The actors is wasted.",
        "Tell No One is a smart thriller with the.",
        "Tell No One is a smart smart thriller.",
        "It has a strong performances.",
        "Tell No One is a thriller,.",
        "",
        *shuffled(sound),
    ]
    assert well_formed(parser, sound + faulty, ["Tell No One"] * 11) == [True] * 2 + [False] * 9
