"""The linguistic resources of one model, and where it uses them."""

import logging
import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from opinsum.errors import OpinsumError
from opinsum.linguistics.annotation import Annotator
from opinsum.linguistics.lexicons import WordLists, read_inquirer, read_mpqa, read_wordnet

log = logging.getLogger(__name__)

Location = str | os.PathLike[str] | None

_USES = ("in_ranker", "in_input", "in_output")
_GIVES = {
    "spacy": "tags, dependencies and entities (--spacy MODEL)",
    "inquirer": "the General Inquirer (--inquirer FILE)",
    "mpqa": "MPQA (--mpqa FILE)",
    "wordnet": "WordNet (--wordnet DIR)",
}


@dataclass(frozen=True, eq=False)
class Knowledge:
    """The three flags say which parts of a model use it: the ranker, the encoder's input and the output layer.

    The default knows nothing, and adds no feature anywhere.
    """

    in_ranker: bool = False
    in_input: bool = False
    in_output: bool = False
    annotator: Annotator | None = None
    lexicons: dict[str, WordLists] = field(default_factory=dict)
    wordnet: WordLists | None = None  # needed only until the vocabulary's tags are made

    @classmethod
    def read(
        cls,
        *,
        spacy: Location = None,
        inquirer: Location = None,
        mpqa: Location = None,
        wordnet: Location = None,
        cache: Location = None,
        in_ranker: bool = False,
        in_input: bool = False,
        in_output: bool = False,
    ) -> Self:
        """Only what is named is used, and the rest is logged as missing. Annotations are kept in `cache`."""
        given = {"spacy": spacy, "inquirer": inquirer, "mpqa": mpqa, "wordnet": wordnet}
        _check_use(given, in_ranker or in_input, in_output)
        annotator = Annotator(Path(spacy), _cache_folder(cache)) if spacy else None
        lexicons = {}
        if inquirer:
            lexicons["inquirer"], lexicons["inquirer polarity"] = read_inquirer(Path(inquirer))
        if mpqa:
            lexicons["mpqa"] = read_mpqa(Path(mpqa))
        senses = read_wordnet(Path(wordnet)) if wordnet else None
        return cls(in_ranker, in_input, in_output, annotator, lexicons, senses)

    def cached_in(self, cache: Location) -> Self:
        """A loaded model keeps no annotations, but training it further should."""
        if self.annotator is None:
            return self
        model = self.annotator.given_folder or self.annotator.name
        return replace(self, annotator=Annotator(model, _cache_folder(cache)))

    def contents(self) -> list[object]:
        """All that features depend on, as plain data."""
        model = self.annotator and (self.annotator.name, self.annotator.version)
        lists = [lexicon and lexicon.lists for lexicon in (*self.lexicons.values(), self.wordnet)]
        return [self.in_ranker, self.in_input, self.in_output, model, lists]

    def to_json(self) -> dict[str, Any]:
        """What summarising needs: the lexicons themselves, and the name of the spaCy model."""
        record: dict[str, Any] = {use: getattr(self, use) for use in _USES}
        if self.in_ranker or self.in_input:
            record["lexicons"] = {name: lexicon.lists for name, lexicon in self.lexicons.items()}
            if model := self.annotator:
                record["spacy"] = {
                    "name": model.name,
                    "version": model.version,
                    "folder": str(model.given_folder or ""),
                }
        return record

    @classmethod
    def from_json(cls, record: dict[str, Any]) -> Self:
        """The spaCy model is sought in the folder that training read it from, then among the installed ones."""
        annotator = None
        if model := record.get("spacy"):
            annotator = Annotator(model["folder"] if Path(model["folder"], "meta.json").is_file() else model["name"])
            if (annotator.name, annotator.version) != (model["name"], model["version"]):
                log.warning(
                    "This model learned from %s %s; other tags may suit it less", model["name"], model["version"]
                )
        lexicons = {name: WordLists(lists) for name, lists in record.get("lexicons", {}).items()}
        return cls(**{use: record.get(use, False) for use in _USES}, annotator=annotator, lexicons=lexicons)


def _check_use(given: dict[str, Location], in_features: bool, in_output: bool) -> None:
    """Refuse a resource that nothing would use, and say which useful ones were not given."""
    useful = []
    if in_output:
        useful = list(given)
    elif in_features:
        useful = [name for name in given if name != "wordnet"]
    if idle := [f"--{name}" for name in given if given[name] and name not in useful]:
        users = "output_layer" if idle == ["--wordnet"] else "linguistic_ranker, linguistic_input or output_layer"
        raise OpinsumError(f"these settings make no use of {', '.join(idle)}; set {users}")
    if in_output and not any(given.values()):
        raise OpinsumError(f"this output_layer needs at least one of: {'; '.join(_GIVES.values())}")
    if missing := [_GIVES[name] for name in useful if not given[name]]:
        log.warning("Going without %s", "; ".join(missing))


def _cache_folder(cache: Location) -> Path:
    """Annotating is too slow to repeat, so there is always one."""
    return Path(cache) if cache else Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "opinsum")
