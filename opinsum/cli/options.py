"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Files = Annotated[list[Path], Argument(help="Files or folders of reviews; - is standard input.")]
Text = Annotated[list[str] | None, Option("--text", metavar="COLUMN", help="The reviews' column. May be repeated.")]
Group = Annotated[str | None, Option("--group", metavar="COLUMN", help="One summary for each value of this column.")]
Title = Annotated[str | None, Option("--title", metavar="COLUMN", help="The subject's name, if not its group.")]
Rating = Annotated[list[str] | None, Option("--rating", metavar="COLUMN", help="Ratings; one for each --text.")]
Separate = Annotated[bool, Option("--separate", help="Take each row or line as a subject of its own.")]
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
