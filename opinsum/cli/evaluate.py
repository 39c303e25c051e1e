"""`opinsum evaluate`."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from opinsum.baselines import NAMES, load_baseline
from opinsum.cli import options
from opinsum.cli.console import counted, progress, say
from opinsum.errors import OpinsumError

if TYPE_CHECKING:
    from opinsum.corpus import Cluster
    from opinsum.evaluation import System
    from opinsum.summary import Summary


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"


Bundled = Annotated[bool, Option("--bundled", help="Score the bundled model beside the other systems.")]
Models = Annotated[list[Path] | None, Option("--model", metavar="DIR", help="A model folder. May be repeated.")]
Outputs = Annotated[
    list[Path] | None, Option("--outputs", metavar="FILE", help="Ids with summaries or points. May be repeated.")
]
Fields = Annotated[
    list[str] | None,
    Option("--field", metavar="NAME", help="The field of --outputs, if not summary or points. May be repeated."),
]
Baselines = Annotated[
    list[str] | None, Option("--baseline", metavar="NAME", help=f"{', '.join(NAMES)}. May be repeated.")
]
Fit = Annotated[Path | None, Option("--fit", metavar="FILE", help="Fit the submodular baseline on this file first.")]
Metrics = Annotated[list[str] | None, Option("--metric", metavar="NAME", help="Only this metric. May be repeated.")]


@options.reads_input
def evaluate(
    files: options.Files,
    read: options.Read,
    bundled: Bundled = False,
    models: Models = None,
    outputs: Outputs = None,
    fields: Fields = None,
    baselines: Baselines = None,
    fit: Fit = None,
    metrics: Metrics = None,
    output_format: Annotated[Format, Option("--format", help="How to print the figures.")] = Format.TABLE,
    summary: options.Reference = None,
    references: options.ReferenceFiles = None,
    device: options.Device = "auto",
) -> None:
    """Score summaries against human ones, or points against gold ones: the bundled model, unless others are named."""
    import opinsum
    from opinsum import evaluation

    if fields and not outputs:
        raise OpinsumError("--field names a field of --outputs, which was not given")
    if fit and "submodular" not in (baselines or []):
        raise OpinsumError("--fit goes with --baseline submodular")
    read = partial(read, summary=summary)
    clusters = read(files, references=references)
    of_points = _scores_points(clusters, metrics)
    if of_points and baselines:
        raise OpinsumError("the baselines find no points; score a model, or --outputs")
    read_results, usual_field = (
        (evaluation.read_points, "points") if of_points else (evaluation.read_outputs, "summary")
    )
    training = read(fit) if fit else None
    default = [None] if bundled or not (models or outputs or baselines) else []

    with progress("Evaluating") as update:
        systems: list[tuple[str, Any]] = []
        for folder in [*default, *(models or [])]:
            name = str(folder or "bundled")
            systems.append((name, _Watched(name, opinsum.Summarizer.load(folder, device), update)))
        for path, field in product(outputs or [], fields or [usual_field]):
            name = str(path) if not fields else field if outputs == [path] else f"{path}:{field}"
            systems.append((name, read_results(path, clusters, field)))
        systems += [(name, _Watched(name, load_baseline(name, training), update)) for name in baselines or []]
        if of_points:
            result = evaluation.evaluate_points(clusters, _by_name(systems))
        else:
            result = evaluation.evaluate(clusters, _by_name(systems), metrics)

    print(json.dumps(asdict(result), indent=2) if output_format is Format.JSON else evaluation.format_table(result))
    for note in result.notes:
        say(note)


def _scores_points(clusters: "list[Cluster]", metrics: list[str] | None) -> bool:
    """Points are scored if they are asked for, or if there is nothing else to score."""
    from opinsum.evaluation import POINT_F1

    if metrics:
        if POINT_F1 in metrics and set(metrics) != {POINT_F1}:
            raise OpinsumError(f"{POINT_F1} scores points and the other metrics summaries; ask for one kind at a time")
        return POINT_F1 in metrics
    has_points, has_references = any(c.points for c in clusters), any(c.references for c in clusters)
    if has_points and has_references:
        say(f"Scoring the summaries; --metric {POINT_F1} scores the points")
    return has_points and not has_references


def _by_name(systems: list[tuple[str, Any]]) -> dict[str, Any]:
    [(name, count)] = Counter(name for name, _ in systems).most_common(1)
    if count > 1:
        raise OpinsumError(f"{count} systems are named {name!r}")
    return dict(systems)


@dataclass
class _Watched:
    """A system that moves the progress bar."""

    name: str
    system: "System"
    update: Callable[..., None]

    def summarize_all(self, clusters: "Iterable[Cluster]") -> "Iterator[Summary]":
        clusters = list(clusters)
        self.update(description=self.name, completed=0, total=len(clusters))
        yield from counted(self.system.summarize_all(clusters), self.update)
        self.update(description="Scoring")
