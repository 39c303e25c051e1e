"""The layouts of published corpora: Wang and Ling's two, CNN/DailyMail stories, and parallel text files."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from opinsum.corpus.files import File, lines
from opinsum.corpus.table import Place, Record
from opinsum.errors import OpinsumError

_TREEBANK_SYMBOLS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_TREEBANK_SYMBOLS |= {"``": "“", "''": "”", "`": "‘"}
_TREEBANK_SPACE = re.compile(r" (?=(?:[.,;:!?%)\]}”']|n't|'(?:s|re|ve|ll|d|m))(?: |$))|(?<=[(\[{“‘$]) ")


def from_paper_format(record: Record) -> Record:
    """A Rotten Tomatoes or Idebate record in our own layout. Any other record is returned as it is."""
    if "_critics" in record:
        return {
            "id": record.get("_movie_id"),
            "title": str(record.get("_movie_name") or "").replace("_", " "),
            "units": list(_texts_by_id(record, "_critics").values()),
            "summary": record.get("_critic_consensus"),
        }
    if "_argument_sentences" in record:
        arguments = _texts_by_id(record, "_argument_sentences")
        # The file's own order is that of a hash table; the last number of an id is the true one.
        in_order = sorted(arguments, key=lambda id: id.rpartition("_")[2].zfill(20))
        units = [_untokenise(arguments[id]) for id in in_order]
        return {
            "id": record.get("_claim_id"),
            "heading": record.get("_debate_name"),  # a motion, not a name that a sentence could call the subject by
            "kind": "arguments",
            "units": units,
            "summary": record.get("_claim"),
        }
    return record


def _texts_by_id(record: Record, field: str) -> dict[str, str]:
    texts: Any = record[field]
    if not isinstance(texts, dict) or not all(isinstance(text, str | None) for text in texts.values()):
        raise OpinsumError(f"{field} must map ids to text")
    return {str(id): text or "" for id, text in texts.items()}


def _untokenise(text: str) -> str:
    return _TREEBANK_SPACE.sub("", " ".join(_TREEBANK_SYMBOLS.get(token, token) for token in text.split()))


def read_story(file: File, encoding: str | None) -> Record:
    """The paragraphs are the units, and the highlights together are the summary."""
    article, *highlights = (part.strip() for part in file.read_text(encoding).split("@highlight"))
    sentences = [text if text.endswith((".", "!", "?")) else f"{text}." for text in highlights if text]
    paragraphs = [line for line in lines(article) if line.strip()]
    return {"id": file.id, "units": paragraphs, "ordered": True, "summary": " ".join(sentences)}


def read_parallel(source: File, references: Sequence[File], encoding: str | None) -> Iterator[tuple[Place, Record]]:
    """Line n of each reference file summarises line n of the source."""
    files = [source, *references]
    for number, texts in enumerate(zip_longest(*(lines(file.read_text(encoding)) for file in files)), 1):
        if None not in texts:
            yield Place(source.name, "line", number), {"units": texts[:1], "summary": texts[1:]}
        elif longer := [file for file, text in zip(files, texts, strict=True) if text and text.strip()]:
            raise OpinsumError(f"{longer[0].name}, line {number}: {files[texts.index(None)].name} has no such line")
