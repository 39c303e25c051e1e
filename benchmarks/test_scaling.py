"""Time and peak memory of whole commands as the job grows tenfold, each in one way."""

import json
import sys
from itertools import cycle, islice

import pytest
from commands import command, has_summaries

from opinsum import read_clusters

# A process starts with its parent's peak, so a small one stands between the command and this one.
PRINT_PEAK = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024))
"""


@pytest.fixture
def measure_with_peak(measure, benchmark):
    def measure_with_peak(work, arguments, check):
        def check_and_keep_peak(output):
            *lines, peak = output.splitlines()
            check("\n".join(lines))
            benchmark.extra_info["peak_bytes"] = int(peak)

        run = command("-c", PRINT_PEAK, sys.executable, "-m", "opinsum", *arguments)
        measure(work, "cpu", "fused", run, check_and_keep_peak)

    return measure_with_peak


@pytest.mark.parametrize(("groups", "reviews"), [(100, 100), (100, 1000), (1000, 100), (10_000, 100)])
def test_summarize(measure_with_peak, data_dir, tmp_path, groups, reviews):
    films = read_clusters(data_dir / "movies" / "train.jsonl.xz")
    units = cycle(unit for film in films for unit in film.units)
    path = tmp_path / "reviews.jsonl"
    path.write_text("".join(json.dumps({"units": list(islice(units, reviews))}) + "\n" for _ in range(groups)))
    work = f"`opinsum summarize`, {groups:,} groups of {reviews:,} reviews"
    measure_with_peak(work, ["summarize", path, "--format", "jsonl"], has_summaries(groups))


@pytest.mark.parametrize("words", [2000, 20_000])
def test_train(measure_with_peak, data_dir, tmp_path, words):
    def check(_):
        assert len(json.loads((tmp_path / "model" / "model.json").read_text())["vocabulary"]) == words

    options = "--preset", "paper", "--epochs", "1", "--set", f"vocab_size={words}", "--overwrite"
    arguments = "train", data_dir / "movies" / "dev.jsonl.xz", "--output", tmp_path / "model", *options
    measure_with_peak(f"`opinsum train`, an epoch of 289 films, {words:,} words", arguments, check)
