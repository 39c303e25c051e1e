"""`opinsum summarize`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from opinsum.cli import options
from opinsum.cli.console import counted, progress
from opinsum.errors import OpinsumError

if TYPE_CHECKING:
    from opinsum.baselines import Baseline
    from opinsum.summarizer import Summarizer

Format = Annotated[
    str | None,
    Option("--format", metavar="FORMAT", help="text, jsonl, csv or html. By default, the suffix of --output decides."),
]
Output = Annotated[Path | None, Option("--output", "-o", metavar="PATH", help="A file, instead of standard output.")]
BaselineName = Annotated[
    str | None, Option("--baseline", metavar="NAME", help="Use no model, but longest, lexrank, submodular or opinosis.")
]


@options.reads_input
def summarize(
    files: options.Files,
    read: options.Read,
    model: options.Model = None,
    baseline: BaselineName = None,
    device: options.Device = "auto",
    format: Format = None,
    output: Output = None,
) -> None:
    """Write one sentence for each subject, with its evidence."""
    from opinsum.report import check_not_input, choose_format, write_report

    output = None if output == Path("-") else output
    format = choose_format(format, output)
    if output:
        check_not_input(output, [*files, model] if model else files)
    if model and baseline:
        raise OpinsumError("give --model or --baseline, not both")
    if Path("-") in files and os.environ.get("WORLD_SIZE", "1") != "1":
        raise OpinsumError("under torchrun every process reads the input, so it must be a file and not standard input")

    with progress("Reading") as update:
        clusters = read(files)
        update(description="Summarising", total=len(clusters))

        # Imported after reading, so that a fault in the input is reported without waiting for torch.
        from opinsum.distributed import process_group, rank, sharded_map

        with process_group(device) as device:
            summaries = sharded_map(_load(model, baseline, device).summarize_all, clusters)
            if rank() == 0:
                write_report(zip(clusters, counted(summaries, update), strict=True), output, format)
            else:
                list(summaries)


def _load(model: Path | None, baseline: str | None, device: str) -> "Summarizer | Baseline":
    if baseline:
        from opinsum.baselines import load_baseline

        return load_baseline(baseline)
    from opinsum.summarizer import Summarizer

    return Summarizer.load(model, device)
