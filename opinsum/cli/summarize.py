"""`opinsum summarize`."""

import gc
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from opinsum.cli import options
from opinsum.cli.console import counted, progress
from opinsum.errors import OpinsumError

if TYPE_CHECKING:
    from opinsum.cli.workers import Summarize
    from opinsum.corpus import Cluster

Format = Annotated[
    str | None,
    Option(
        "--format",
        metavar="FORMAT",
        help="text, jsonl, csv, points (CSV with a row a point) or html. By default, the suffix of --output decides.",
    ),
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
    """Write one sentence for each subject, with the points behind it."""
    from opinsum.report import check_no_reports, check_not_input, choose_format, write_report

    output = None if output == Path("-") else output
    format = choose_format(format, output)
    if output:
        check_not_input(output, [*files, model] if model else files)
    check_no_reports(files)
    if model and baseline:
        raise OpinsumError("give --model or --baseline, not both")
    if Path("-") in files and os.environ.get("WORLD_SIZE", "1") != "1":
        raise OpinsumError("under torchrun every process reads the input, so it must be a file and not standard input")

    with _collecting_seldom(), ExitStack() as bar:
        update = bar.enter_context(progress("Reading"))
        clusters = read(files)
        update(description="Summarising", total=len(clusters))

        # Imported after reading, so that a fault in the input is reported without waiting for torch.
        from opinsum.distributed import own_share, process_group, rank, sharded_map

        with process_group(device) as device:
            summaries = sharded_map(_load(model, baseline, device, own_share(clusters)), clusters)
            if rank() != 0:
                list(summaries)
                return
            summaries = counted(summaries, update)
            if output.is_char_device() if output else sys.stdout.isatty():
                # The bar would write over results on the same screen, so it gives way to the first.
                summaries = chain(list(islice(summaries, 1)), summaries)
                bar.close()
            write_report(zip(clusters, summaries, strict=True), output, format)


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """Imports and reviews make many objects and little garbage, so Python's usual pace of collection is wasted."""
    usual = gc.get_threshold()
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.set_threshold(*usual)


def _load(model: Path | None, baseline: str | None, device: str, share: "Sequence[Cluster]") -> "Summarize":
    if baseline:
        from opinsum.baselines import load_baseline

        return load_baseline(baseline).summarize_all
    from opinsum.cli.workers import in_workers
    from opinsum.devices import resolve_device
    from opinsum.summarizer import Summarizer

    characters = sum(len(unit) for cluster in share for unit in cluster.units)
    place = resolve_device(device, characters)
    summarize_all = Summarizer.load(model, place).summarize_all
    gc.freeze()  # or every collection walks through all of torch's objects again
    return partial(in_workers, summarize_all) if place.type == "cpu" else summarize_all
