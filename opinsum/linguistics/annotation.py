"""Tags, dependencies and entities from spaCy, for our own tokens."""

import hashlib
import json
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from opinsum.errors import OpinsumError
from opinsum.text import Sentences
from opinsum.text.words import TITLE_MARK

log = logging.getLogger(__name__)

# The labels of spaCy's English models. Any other label, and none, is number 0.
TAGS = ("", *"""$ '' , -LRB- -RRB- . : ADD AFX CC CD DT EX FW HYPH IN JJ JJR JJS LS MD NFP NN NNP NNPS NNS PDT POS PRP
    PRP$ RB RBR RBS RP SYM TO UH VB VBD VBG VBN VBP VBZ WDT WP WP$ WRB XX ``""".split())  # noqa: SIM905  # fmt: skip
DEPENDENCIES = ("", *"""ROOT acl acomp advcl advmod agent amod appos attr aux auxpass case cc ccomp compound conj csubj
    csubjpass dative dep det dobj expl intj mark meta neg nmod npadvmod nsubj nsubjpass nummod oprd parataxis pcomp pobj
    poss preconj predet prep prt punct quantmod relcl xcomp""".split())  # noqa: SIM905  # fmt: skip
ENTITIES = ("", *"""CARDINAL DATE EVENT FAC GPE LANGUAGE LAW LOC MONEY NORP ORDINAL ORG PERCENT PERSON PRODUCT QUANTITY
    TIME WORK_OF_ART""".split())  # noqa: SIM905  # fmt: skip

CACHE_FILE = "annotations.sqlite"
LONGEST_SENTENCE, LONGEST_TOKEN = 200, 50  # the parser's memory grows with its input; later tokens get no label
_TITLE = "Casablanca"  # what spaCy reads in place of the title
_CHUNK = 1000  # sentences
_CHUNKS_A_PROCESS = 4  # at least, since each process has to load spaCy
_MOST_PROCESSES = 16


class Annotation(NamedTuple):
    """For each token: its place in TAGS, DEPENDENCIES and ENTITIES, and whether an entity begins there."""

    tags: np.ndarray
    dependencies: np.ndarray
    entities: np.ndarray
    entity_starts: np.ndarray


class Annotator:
    """`model` is a spaCy model's name or folder. spaCy is loaded only for sentences that the `cache` folder lacks."""

    def __init__(self, model: str | Path, cache: Path | None = None) -> None:
        self.given_folder = Path(model).resolve() if Path(model, "meta.json").is_file() else None
        folder = self.given_folder or _installed(str(model))
        try:
            meta = json.loads((folder / "meta.json").read_bytes())
            self.name, self.version = f"{meta['lang']}_{meta['name']}", meta["version"]
        except (OSError, KeyError, TypeError, ValueError) as error:
            raise OpinsumError(f"{model} is not a spaCy model") from error
        packaged = folder / f"{self.name}-{self.version}"
        self._folder, self._cache = packaged if packaged.is_dir() else folder, cache
        self._done: WeakKeyDictionary[Sentences, Annotation] = WeakKeyDictionary()

    @property
    def pipeline(self) -> Any:
        """spaCy's own, for what an Annotation does not hold."""
        return _pipeline(self._folder)

    def annotate(self, sentences: Sentences) -> Annotation:
        if sentences not in self._done:
            texts = _texts(sentences)
            found = self._labels(list(dict.fromkeys(texts)))
            width = len(Annotation._fields)  # a byte for each label of each token; zeros past LONGEST_SENTENCE
            rows = (found[text].ljust(width * size, b"\0") for text, size in zip(texts, sentences.lengths, strict=True))
            self._done[sentences] = Annotation(*np.frombuffer(b"".join(rows), np.uint8).reshape(-1, width).T)
        return self._done[sentences]

    def _labels(self, texts: list[str]) -> dict[str, bytes]:
        """Each chunk is stored as it is finished, so an interrupted run loses little."""
        model = f"{self.name}-{self.version}"
        keys = {text: hashlib.sha256(f"{model} {text}".encode()).digest()[:16] for text in texts}
        with _database(self._cache) as database:
            query = "SELECT labels FROM sentences WHERE key = ?"
            found = {text: row[0] for text, key in keys.items() for row in database.execute(query, (key,))}
            for chunk in self._parse_all([text for text in texts if text not in found]):
                found |= chunk
                with database:
                    rows = [(keys[text], labels) for text, labels in chunk.items()]
                    database.executemany("INSERT OR IGNORE INTO sentences VALUES (?, ?)", rows)
        return found

    def _parse_all(self, texts: list[str]) -> Iterator[dict[str, bytes]]:
        from joblib import Parallel, cpu_count, delayed

        chunks = [texts[start : start + _CHUNK] for start in range(0, len(texts), _CHUNK)]
        processes = max(1, min(cpu_count(), len(chunks) // _CHUNKS_A_PROCESS, _MOST_PROCESSES))
        parsed = Parallel(processes, return_as="generator")(delayed(_parse)(self._folder, chunk) for chunk in chunks)
        for done, chunk in enumerate(parsed):
            if self._cache and len(chunks) > 1 and done % 20 == 0:
                log.info("Annotating with %s: %s sentences to go", self.name, f"{len(texts) - done * _CHUNK:,}")
            yield chunk


def _installed(name: str) -> Path:
    spec = find_spec(name) if name.isidentifier() else None
    if spec is None or spec.origin is None:
        model = name if name.isidentifier() else "en_core_web_sm"
        raise OpinsumError(
            f"there is no spaCy model {name}: run `pip install spacy`, then `python -m spacy download {model}`"
        )
    return Path(spec.origin).parent


@contextmanager
def _database(folder: Path | None) -> Iterator[sqlite3.Connection]:
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
    path = folder / CACHE_FILE if folder else ":memory:"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS sentences (key BLOB PRIMARY KEY, labels BLOB) WITHOUT ROWID")
            yield database
    except sqlite3.Error as error:
        raise OpinsumError(f"cannot use the cache {path} ({error}); delete it, or choose another folder") from error


def _texts(sentences: Sentences) -> list[str]:
    """Each sentence's tokens in their own case, joined by spaces."""
    forms = [_TITLE if form == TITLE_MARK else form[:LONGEST_TOKEN] for form in sentences.lexicon.forms]
    forms = [form.encode(errors="replace").decode() for form in forms]  # JSON may hold half of a surrogate pair
    tokens = np.array(forms, dtype=object)[sentences.forms].tolist()
    spans = zip(sentences.starts[:-1].tolist(), sentences.lengths.clip(max=LONGEST_SENTENCE).tolist(), strict=True)
    return [" ".join(tokens[start : start + length]) for start, length in spans]


@cache
def _pipeline(folder: Path) -> Any:
    try:
        import spacy
    except ImportError as error:
        raise OpinsumError("annotating text needs spaCy: run `pip install spacy`") from error
    try:
        return spacy.load(folder, exclude=["senter", "attribute_ruler", "lemmatizer"])
    except (OSError, ValueError) as error:
        raise OpinsumError(f"spaCy cannot load the model in {folder}: {error}") from error


def _numbered(labels: tuple[str, ...]) -> dict[str, int]:
    return {label: number for number, label in enumerate(labels)}


def _parse(folder: Path, texts: list[str]) -> dict[str, bytes]:
    """spaCy splits some of our tokens, such as "isn't" and "well-made"; each takes the labels of its parts' head."""
    tag, dependency, entity = _numbered(TAGS), _numbered(DEPENDENCIES), _numbered(ENTITIES)
    found = {}
    for text, doc in zip(texts, _pipeline(folder).pipe(texts), strict=True):
        labels, start = [], 0
        for token in text.split(" "):
            parts = doc.char_span(start, start + len(token), alignment_mode="expand")
            head, begins = parts.root, any(part.ent_iob_ == "B" for part in parts)
            labels += [tag.get(head.tag_, 0), dependency.get(head.dep_, 0), entity.get(head.ent_type_, 0), begins]
            start += len(token) + 1
        found[text] = bytes(labels)
    return found
