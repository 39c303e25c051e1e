"""`opinsum train`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from opinsum.cli import options
from opinsum.cli.console import progress


@options.reads_input
def train(
    files: options.Files,
    read: options.Read,
    output: Annotated[Path, Option("--output", metavar="DIR", help="The folder for the model.")],
    dev: Annotated[
        list[Path] | None, Option("--dev", metavar="FILE", help="Clusters to stop by; otherwise some are set aside.")
    ] = None,
    preset: Annotated[str, Option("--preset", metavar="NAME", help="default, or paper.")] = "default",
    epochs: Annotated[int | None, Option("--epochs", metavar="N", help="At most this many in each stage.")] = None,
    minutes: Annotated[
        float | None, Option("--minutes", metavar="N", help="Fit the run into this time, and end with a whole model.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="DIR", help="Go on from a model's folder, or from bundled.")
    ] = None,
    rules: Annotated[
        str | None, Option("--rules", metavar="DIR", help="Take a model's rules for its subject; bundled for films.")
    ] = None,
    vectors: options.Vectors = None,
    spacy: options.Spacy = None,
    inquirer: options.Inquirer = None,
    mpqa: options.Mpqa = None,
    wordnet: options.WordNet = None,
    sampling: Annotated[str | None, Option("--sampling", metavar="HOW", help="importance, uniform or top.")] = None,
    units: Annotated[int | None, Option("--units", metavar="K", help="How many sentences the model reads.")] = None,
    changes: options.Changes = None,
    summary: options.Reference = None,
    references: options.ReferenceFiles = None,
    dev_references: Annotated[
        list[Path] | None, Option("--dev-references", metavar="FILE", help="As --references, for --dev.")
    ] = None,
    cache: Annotated[
        Path | None, Option("--cache", metavar="DIR", help="Keep the text's features here, for later runs.")
    ] = None,
    seed: Annotated[int, Option("--seed", metavar="N", help="Fixes the outcome.")] = 0,
    device: options.Device = "auto",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace a model, or another run's checkpoint.")] = False,
) -> None:
    """Learn to name your reviews' points, or to write like their summaries. The same command resumes a stopped run."""
    import opinsum
    from opinsum.distributed import process_group
    from opinsum.training.recipe import parse_settings

    settings = options.as_settings(changes or [])
    short_forms = {"epochs": epochs, "minutes": minutes, "sampling": sampling, "units": units}
    settings |= {name: value for name, value in short_forms.items() if value is not None}
    settings = parse_settings(settings)
    read = partial(read, summary=summary)
    with process_group(device), progress("Preparing") as update:
        opinsum.train(
            read(files, references=references),
            read(dev, references=dev_references) if dev else None,
            preset,
            output=output,
            overwrite=overwrite,
            start=None if start is None else opinsum.Summarizer.load(None if start == "bundled" else start, "cpu"),
            rules=rules,
            vectors=vectors,
            spacy=spacy,
            inquirer=inquirer,
            mpqa=mpqa,
            wordnet=wordnet,
            cache=cache,
            seed=seed,
            device=device,
            progress=update,
            **settings,
        )
