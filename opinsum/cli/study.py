"""`opinsum sheets` and `opinsum ratings`: a human study."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from opinsum.cli import options
from opinsum.cli.console import say
from opinsum.errors import OpinsumError

Key = Annotated[Path, Option("--key", metavar="FILE", help="Which system wrote what. Keep it from the raters.")]


def sheets(
    files: options.Files,
    outputs: Annotated[
        list[Path], Option("--outputs", metavar="FILE", help="A system's ids and summaries. May be repeated.")
    ],
    output: Annotated[Path, Option("--output", metavar="DIR", help="The folder for the sheets.")],
    key: Key,
    subjects: Annotated[int, Option("--subjects", metavar="N", min=1, help="How many to draw.")] = 40,
    raters: Annotated[int, Option("--raters", metavar="N", min=1, max=10_000, help="How many sheets.")] = 10,
    raters_each: Annotated[int, Option("--raters-each", metavar="N", min=1, help="Raters of each subject.")] = 5,
) -> None:
    """Write blind sheets on which people rate systems beside the human summaries."""
    from opinsum.corpus import read_clusters
    from opinsum.evaluation import read_outputs
    from opinsum.experiments.sheets import write_sheets

    clusters = read_clusters(files)
    systems = {path.stem: read_outputs(path, clusters) for path in outputs}
    if len(systems) < len(outputs):
        raise OpinsumError("a system is named after its file, so the --outputs need different names")
    write_sheets(clusters, systems, output, key, subjects=subjects, raters=raters, raters_each=raters_each)
    say(f"Saved the sheets in {output}. Keep {key} from the raters")


def ratings(files: Annotated[list[Path], Argument(help="Filled sheets, or a folder of them.")], key: Key) -> None:
    """Tabulate filled sheets, with the raters' agreement."""
    from opinsum.experiments.ratings import tabulate_ratings

    print(tabulate_ratings(files, key))
