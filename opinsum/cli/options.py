"""Arguments that several commands share."""

import inspect
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from opinsum.errors import OpinsumError

if TYPE_CHECKING:
    from opinsum.corpus import Cluster

Read = Callable[..., "list[Cluster]"]

Files = Annotated[list[Path], Argument(help="Files or folders of reviews; - is standard input.")]
Reference = Annotated[list[str] | None, Option("--summary", metavar="COLUMN", help="Human summaries. May be repeated.")]
ReferenceFiles = Annotated[
    list[Path] | None,
    Option("--references", metavar="FILE", help="Its line n summarises line n of the input. May be repeated."),
]
Model = Annotated[Path | None, Option("--model", metavar="DIR", help="A model folder, instead of the bundled model.")]
Device = Annotated[str, Option("--device", metavar="DEVICE", help="auto, cpu, cuda or cuda:N.")]
Vectors = Annotated[
    Path | None, Option("--vectors", metavar="PATH", help="word2vec or GloVe vectors, or a spaCy model's folder.")
]
Spacy = Annotated[
    str | None, Option("--spacy", metavar="MODEL", help="Annotate with this spaCy model, by name or folder. Slow.")
]
Inquirer = Annotated[
    Path | None, Option("--inquirer", metavar="FILE", help="The General Inquirer: inqtabs.txt, or CSV.")
]
Mpqa = Annotated[Path | None, Option("--mpqa", metavar="FILE", help="MPQA's subjectivity lexicon.")]
WordNet = Annotated[Path | None, Option("--wordnet", metavar="DIR", help="WordNet's database.")]
Changes = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="Change a preset's setting. May be repeated.")
]


def as_settings(changes: list[str]) -> dict[str, Any]:
    pairs = {}
    for change in changes:
        name, equals, value = change.partition("=")
        if not equals:
            raise OpinsumError(f"--set takes NAME=VALUE, not {change!r}")
        pairs[name] = value
    return pairs


def _columns(name: str, help: str) -> Any:
    return Option(name, metavar="COLUMN", help=help)


def _reader(
    text: Annotated[list[str] | None, _columns("--text", "The reviews' column. Several are pooled.")] = None,
    question: Annotated[
        list[str] | None, _columns("--question", "A survey's question, summarised on its own. May be repeated.")
    ] = None,
    group: Annotated[
        list[str] | None, _columns("--group", "One summary for each value of this column. May be repeated.")
    ] = None,
    title: Annotated[str | None, _columns("--title", "The subject's name, if not its group.")] = None,
    rating: Annotated[list[str] | None, _columns("--rating", "Ratings, if not obvious; one for each --text.")] = None,
    no_rating: Annotated[bool, Option("--no-rating", help="Read no ratings, even from an obvious column.")] = False,
    scale: Annotated[
        str | None, Option("--scale", metavar="N", help="The best rating, such as 10; or worst and best, such as 5-1.")
    ] = None,
    separate: Annotated[bool, Option("--separate", help="Take each row or line as a subject of its own.")] = False,
    kind: Annotated[str | None, Option("--kind", metavar="KIND", help="reviews, or arguments.")] = None,
    encoding: Annotated[
        str | None, Option("--encoding", metavar="NAME", help="The text's encoding, such as cp1251 or gbk.")
    ] = None,
    sheet: Annotated[
        list[str] | None, Option("--sheet", metavar="NAME", help="Read this sheet of a workbook. May be repeated.")
    ] = None,
) -> Read:
    from opinsum.inputs import read_clusters

    if rating and no_rating:
        raise OpinsumError("give --rating or --no-rating, not both")
    return partial(
        read_clusters,
        text=text,
        question=question,
        group=group,
        title=title,
        rating=False if no_rating else rating,
        scale=scale,
        separate=separate,
        kind=kind,
        encoding=encoding,
        sheet=sheet,
    )


def reads_input(command: Callable[..., None]) -> Callable[..., None]:
    """Put the input options in place of a command's parameter `read`, which gets `read_clusters` with them set."""
    shared = inspect.signature(_reader).parameters

    @wraps(command)
    def with_reader(**arguments: Any) -> None:
        read = _reader(**{name: arguments.pop(name) for name in shared})
        command(read=read, **arguments)

    parameters = [
        each.replace(kind=each.KEYWORD_ONLY)
        for own in inspect.signature(command).parameters.values()
        for each in (shared.values() if own.name == "read" else [own])
    ]
    vars(with_reader)["__signature__"] = inspect.Signature(parameters)
    with_reader.__annotations__ = {each.name: each.annotation for each in parameters}
    return with_reader
