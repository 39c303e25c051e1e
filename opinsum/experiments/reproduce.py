"""All the experiments, from the corpora to a report."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from opinsum import __version__
from opinsum.atomic import atomic_path
from opinsum.devices import resolve_device
from opinsum.errors import OpinsumError
from opinsum.evaluation.errors import MissingResourceError
from opinsum.evaluation.ngrams import meteor_scores
from opinsum.evaluation.statistics import CONFIDENCE
from opinsum.experiments import prior_knowledge, ranking, sampling, summaries
from opinsum.experiments.datasets import Dataset, read_datasets
from opinsum.experiments.findings import Findings, table
from opinsum.experiments.lab import Lab, Setup, kept
from opinsum.experiments.sizes import SIZES
from opinsum.training.cache import digest

EXPERIMENTS = {
    "ranking": ranking.run,
    "summaries": summaries.run,
    "sampling": sampling.run,
    "prior-knowledge": prior_knowledge.run,
}
IDENTITY, REPORT = "setup.json", "report.md"


def reproduce(
    data: Path,
    output: Path,
    vectors: Path,
    resources: Mapping[str, Any],
    *,
    size: str | None = None,
    only: Sequence[str] = (),
    device: str = "auto",
    progress: Callable[..., None] = lambda **_: None,
) -> str:
    """Run what `output` does not hold yet, write the report and its plots there, and return the report."""
    on_gpu = resolve_device(device).type == "cuda"
    size = size or ("full" if on_gpu else "small")
    for kind, names, choices in (("size", [size], SIZES), ("experiment", only, EXPERIMENTS)):
        if unknown := [name for name in names if name not in choices]:
            raise OpinsumError(f"unknown {kind} {unknown[0]!r}; choose from {', '.join(choices)}")
    _check_resources(vectors)
    setup = Setup(SIZES[size], vectors, resources, output / "cache", device, progress)
    datasets = read_datasets(data, setup.size)
    _claim_folder(output, setup, datasets)

    labs = {dataset.name: Lab(dataset, setup, output / dataset.name.lower()) for dataset in datasets}
    findings = [run(labs) for name, run in EXPERIMENTS.items() if name in only or not only]
    report = _report(size, setup, datasets, findings)
    for found in findings:
        if found.plot:
            found.plot.save(output)
    with atomic_path(output / REPORT) as scratch:
        scratch.write_text(report, encoding="utf-8")
    return report


def _check_resources(vectors: Path) -> None:
    """Now, and not after hours of training."""
    if not vectors.exists():
        raise OpinsumError(f"{vectors}: no such file or folder")
    try:
        meteor_scores([], [])
    except MissingResourceError as error:
        raise OpinsumError(f"cannot compute METEOR: {error}") from error


def _claim_folder(output: Path, setup: Setup, datasets: Sequence[Dataset]) -> None:
    """Results of different set-ups must never mix, nor take the place of someone's files."""
    identity = {
        "version": __version__,
        "size": json.dumps(asdict(setup.size)),
        "data": digest(datasets),
        "vectors": setup.vectors.name,
        "linguistic resources": digest(setup.knowledge.contents()),
    }
    if output.exists() and not (output / IDENTITY).exists() and any(output.iterdir()):
        raise OpinsumError(f"{output} holds other files; choose an empty or new folder")
    output.mkdir(parents=True, exist_ok=True)
    earlier = kept(output / IDENTITY, lambda: identity)
    if changed := [name for name, value in identity.items() if earlier.get(name) != value]:
        raise OpinsumError(f"{output} holds a run that differs in {', '.join(changed)}; choose another folder")


def _report(size: str, setup: Setup, datasets: Sequence[Dataset], findings: Sequence[Findings]) -> str:
    counts = "; ".join(f"{d.name} {len(d.train):,} / {len(d.dev):,} / {len(d.test):,}" for d in datasets)
    used = ", ".join(name for name, location in setup.resources.items() if location)
    header = ["Claim", "Verdict", "For / unclear / against", "Weakest comparison"]
    blocks = [
        "# Reproduction",
        f"Size `{size}`. Training / development / test clusters: {counts}. Linguistic resources: {used}. A trained "
        f"system's figure is its mean over {setup.size.seeds} seeds. ± is half the width of a {CONFIDENCE:.0%} "
        "interval that allows for both the test clusters and the seeds.",
        "## Claims",
        "A claim held if the interval of every difference that it asserts lies above zero, and did not hold if any "
        "lies below.",
        table(header, (claim.row() for found in findings for claim in found.claims), text_columns=len(header)),
    ]
    for found in findings:
        image = [f"![{found.title}]({found.plot.file})"] if found.plot else []
        blocks += [f"## {found.title}", *image, *found.blocks]
    return "\n\n".join(blocks) + "\n"
