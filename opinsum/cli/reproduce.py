"""`opinsum reproduce` and `opinsum download`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from opinsum.cli import options
from opinsum.cli.console import progress
from opinsum.errors import OpinsumError

ARCHIVE_URL = "https://web.eecs.umich.edu/~wangluxy/datasets/opinion_abstracts.zip"


def download(
    folder: Annotated[Path, Argument(help="The folder for the two corpora.")],
    url: Annotated[str, Option("--url", metavar="URL", help="Where the archive is.")] = ARCHIVE_URL,
) -> None:
    """Fetch Wang and Ling's Rotten Tomatoes and Idebate corpora."""
    from opinsum.experiments import archive

    with progress("Downloading") as update:
        archive.download(url, folder, update)


def reproduce(
    data: Annotated[Path, Argument(help="A folder that holds both corpora, or the authors' archive.")],
    output: Annotated[Path, Option("--output", metavar="DIR", help="The folder for the results.")],
    vectors: options.Vectors = None,
    size: Annotated[
        str | None, Option("--size", metavar="SIZE", help="small or full. The default is full only on a GPU.")
    ] = None,
    only: Annotated[
        list[str] | None,
        Option("--only", metavar="NAME", help="ranking, summaries, sampling or prior-knowledge. May be repeated."),
    ] = None,
    seeds: Annotated[
        int | None, Option("--seeds", metavar="N", min=1, help="How often each generator is trained. The default is 4.")
    ] = None,
    changes: options.Changes = None,
    spacy: options.Spacy = "en_core_web_sm",
    inquirer: options.Inquirer = None,
    mpqa: options.Mpqa = None,
    wordnet: options.WordNet = None,
    device: options.Device = "auto",
) -> None:
    """Run both papers' experiments and judge their claims. The same command resumes an interrupted run."""
    from opinsum.experiments.reproduce import reproduce

    if vectors is None:
        raise OpinsumError("two of the paper's systems start from word vectors; name some with --vectors")
    resources = {"spacy": spacy, "inquirer": inquirer, "mpqa": mpqa, "wordnet": wordnet}
    settings = options.as_settings(changes or [])
    with progress("Preparing") as update:
        report = reproduce(
            data,
            output,
            vectors,
            resources,
            size=size,
            only=only or (),
            seeds=seeds,
            settings=settings,
            device=device,
            progress=update,
        )
    print(report, end="")
