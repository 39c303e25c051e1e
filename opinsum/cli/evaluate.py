"""`opinsum evaluate`."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import asdict, dataclass
from enum import StrEnum
from functools import partial
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    list[Path] | None, Option("--outputs", metavar="FILE", help="Records of an id and a summary. May be repeated.")
]
Fields = Annotated[
    list[str] | None,
    Option("--field", metavar="NAME", help="The field of --outputs to score, if not summary. May be repeated."),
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
    """Score systems against human summaries: the bundled model, unless others are named."""
    import opinsum
    from opinsum import evaluation

    if fields and not outputs:
        raise OpinsumError("--field names a field of --outputs, which was not given")
    if fit and "submodular" not in (baselines or []):
        raise OpinsumError("--fit goes with --baseline submodular")
    read = partial(read, summary=summary)
    clusters = read(files, references=references)
    training = read(fit) if fit else None
    default = [None] if bundled or not (models or outputs or baselines) else []

    with progress("Evaluating") as update:
        systems: list[tuple[str, System | list[str]]] = []
        for folder in [*default, *(models or [])]:
            name = str(folder or "bundled")
            systems.append((name, _Watched(name, opinsum.Summarizer.load(folder, device), update)))
        for path, field in product(outputs or [], fields or ["summary"]):
            name = str(path) if not fields else field if outputs == [path] else f"{path}:{field}"
            systems.append((name, evaluation.read_outputs(path, clusters, field)))
        systems += [(name, _Watched(name, load_baseline(name, training), update)) for name in baselines or []]
        result = evaluation.evaluate(clusters, _by_name(systems), metrics)

    print(json.dumps(asdict(result), indent=2) if output_format is Format.JSON else evaluation.format_table(result))
    for note in result.notes:
        say(note)


def _by_name(systems: "list[tuple[str, System | list[str]]]") -> "dict[str, System | list[str]]":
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
