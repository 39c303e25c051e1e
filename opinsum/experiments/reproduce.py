"""All the experiments, from the corpora to a report."""

import json
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from opinsum import __version__
from opinsum.atomic import atomic_path
from opinsum.devices import resolve_device
from opinsum.errors import OpinsumError
from opinsum.evaluation.errors import MissingResourceError
from opinsum.evaluation.ngrams import meteor_scores
from opinsum.evaluation.statistics import CONFIDENCE
from opinsum.experiments import prior_knowledge, ranking, sampling, summaries, swapped_input
from opinsum.experiments.datasets import Dataset, read_datasets
from opinsum.experiments.findings import Findings, table
from opinsum.experiments.generators import Generator
from opinsum.experiments.lab import Lab, Setup
from opinsum.experiments.sizes import SIZES, Size
from opinsum.experiments.storage import load_or_compute
from opinsum.training.cache import digest
from opinsum.training.recipe import parse_settings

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
    seeds: int | None = None,
    settings: Mapping[str, object] | None = None,
    device: str = "auto",
    progress: Callable[..., None] = lambda **_: None,
) -> str:
    """Run what `output` does not hold yet, write the report and its plots there, and return the report.

    `seeds` replaces the size's number of them, and `settings` change the training of every generator.
    """
    on_gpu = resolve_device(device, math.inf).type == "cuda"
    size = size or ("full" if on_gpu else "small")
    for kind, names, choices in (("size", [size], SIZES), ("experiment", only, EXPERIMENTS)):
        if unknown := [name for name in names if name not in choices]:
            raise OpinsumError(f"unknown {kind} {unknown[0]!r}; choose from {', '.join(choices)}")
    _check_resources(vectors)
    setup = Setup(_changed(SIZES[size], seeds, settings or {}), vectors, resources, output / "cache", device, progress)
    datasets = read_datasets(data, setup.size)
    _claim_folder(output, setup, datasets)

    labs = {dataset.name: Lab(dataset, setup, output / dataset.name.lower()) for dataset in datasets}
    findings = [run(labs) for name, run in EXPERIMENTS.items() if name in only or not only]
    findings.insert(0, swapped_input.findings({name: lab.readings for name, lab in labs.items()}))
    report = _report(size, setup, datasets, findings)
    for found in findings:
        if found.plot and not found.plot.is_empty:
            found.plot.save(output)
    with atomic_path(output / REPORT) as scratch:
        scratch.write_text(report, encoding="utf-8")
    return report


def _changed(size: Size, seeds: int | None, settings: Mapping[str, object]) -> Size:
    if varied := [name for name in settings if name in Generator().settings]:
        raise OpinsumError(f"the experiments themselves set {', '.join(varied)}")
    return replace(size, seeds=seeds or size.seeds, settings=size.settings | parse_settings(settings))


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
        "size": json.dumps(asdict(setup.size) | {"seeds": None}, sort_keys=True),  # more seeds may be added later
        "data": digest(datasets),
        "vectors": setup.vectors.name,
        "linguistic resources": digest(setup.knowledge.contents()),
    }
    if output.exists() and not (output / IDENTITY).exists() and any(output.iterdir()):
        raise OpinsumError(f"{output} holds other files; choose an empty or new folder")
    output.mkdir(parents=True, exist_ok=True)
    earlier = load_or_compute(output / IDENTITY, lambda: identity)
    if changed := [name for name, value in identity.items() if earlier.get(name) != value]:
        raise OpinsumError(f"{output} holds a run that differs in {', '.join(changed)}; choose another folder")


def _report(size: str, setup: Setup, datasets: Sequence[Dataset], findings: Sequence[Findings]) -> str:
    counts = "; ".join(f"{d.name} {len(d.train):,} / {len(d.dev):,} / {len(d.test):,}" for d in datasets)
    used = ", ".join(name for name, location in setup.resources.items() if location)
    changes = ", ".join(f"{name}={value}" for name, value in setup.size.settings.items())
    if setup.size.seeds > 1:
        spread = f"both the test clusters and the {setup.size.seeds} seeds that a generator's figure is the mean of"
    else:
        spread = "the test clusters alone: each generator was trained once, and another seed may differ by more"
    header = ["Claim", "Verdict", "For / unclear / against", "Weakest comparison"]
    blocks = [
        "# Reproduction",
        f"Size `{size}`. Training / development / test clusters: {counts}. Linguistic resources: {used}. "
        f"Changes to the `paper` preset: {changes}. ± is half the width of a {CONFIDENCE:.0%} interval that allows "
        f"for {spread}.",
        "## Claims",
        "A claim held if the interval of every difference that it asserts lies above zero, and did not hold if any "
        "lies below.",
        table(header, (claim.row() for found in findings for claim in found.claims), text_columns=len(header)),
    ]
    for found in findings:
        image = [f"![{found.title}]({found.plot.file})"] if found.plot and not found.plot.is_empty else []
        if found.blocks:
            blocks += [f"## {found.title}", *image, *found.blocks]
    return "\n\n".join(blocks) + "\n"
