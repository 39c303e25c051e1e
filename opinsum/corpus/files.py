"""Paths to the files they stand for: folders and archives are walked, and compressed files expanded."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from pathlib import Path, PurePath
from typing import IO, Any

from opinsum.corpus.decoding import decode
from opinsum.corpus.limits import MAX_FILE_BYTES, MAX_FILE_LINES
from opinsum.corpus.skipped import Skipped
from opinsum.errors import OpinsumError

JSON = {".json", ".jsonl", ".ndjson"}
DELIMITED = {".csv", ".tsv", ".tab"}
WORKBOOK = {".xlsx", ".xlsm", ".xls", ".ods"}
PARQUET, STORY, GOLD = ".parquet", ".story", ".gold"
_KNOWN = JSON | DELIMITED | WORKBOOK | {PARQUET, STORY, GOLD, ".txt", ".data"}

_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TAR = (".tar", ".tgz", *(f".tar{suffix}" for suffix in _DECOMPRESSORS))
_DAMAGE = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile)
_CHUNK_BYTES = 2**18
_HIDDEN = (".", "~$", "__MACOSX")
_LINE = re.compile(r"[^\r\n]+(?:\r{0,2}\n|\r)?|\r{0,2}\n|\r")  # CR CR LF: text mode on Windows, applied twice


@dataclass(frozen=True)
class File:
    """`name` is for messages. `path` is relative to the folder or archive that was asked for."""

    name: str
    path: PurePath
    open: Callable[[], Any]  # gives a binary stream, as a context manager

    @property
    def suffix(self) -> str:
        return self._expanded_path.suffix.lower()

    @property
    def id(self) -> str:
        return self._expanded_path.with_suffix("").as_posix().removesuffix(".txt")

    @property
    def hidden(self) -> bool:
        return any(part.startswith(_HIDDEN) and part != ".." for part in self.path.parts)

    @property
    def _expanded_path(self) -> PurePath:
        return self.path.with_suffix("") if self.path.suffix.lower() in _DECOMPRESSORS else self.path

    def read_bytes(self) -> bytes:
        expand = _DECOMPRESSORS.get(self.path.suffix.lower(), nullcontext)
        data = io.BytesIO()
        with self.open() as stored, unpacking(self.name), expand(stored) as stream:
            while chunk := stream.read(_CHUNK_BYTES):  # one read up to the limit would reserve all of it
                data.write(chunk)
                check_size(self.name, data.tell())
        return data.getvalue()

    def read_text(self, encoding: str | None = None) -> str:
        text = decode(self.read_bytes(), self.name, encoding)
        if max(text.count("\n"), text.count("\r")) > MAX_FILE_LINES:
            raise OpinsumError(f"{self.name}: has more than the limit of {MAX_FILE_LINES:,} lines; split it")
        return text


def lines(text: str, start: int = 0) -> Iterator[str]:
    """The lines with their ends, made one at a time; `io.StringIO` would first copy the text at 4 bytes a character."""
    return map(itemgetter(0), _LINE.finditer(text, start))


def check_size(name: str, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise OpinsumError(f"{name}: holds more than the limit of {MAX_FILE_BYTES:,} bytes; split it")


@contextmanager
def unpacking(name: str, *errors: type[Exception]) -> Iterator[None]:
    """Name the file when a library finds it damaged."""
    try:
        yield
    except _DAMAGE + errors as error:
        raise OpinsumError(f"{name}: damaged, or not what its name says ({error})") from None


def is_collection(path: Path) -> bool:
    return path.is_dir() or path.name.lower().endswith((".zip", *_TAR))


def find_files(path: Path, skipped: Skipped) -> Iterator[File]:
    """Read each file before asking for the next: an archive closes when its last file has been given."""
    if str(path) == "-":
        yield File("standard input", PurePath("stdin"), lambda: nullcontext(sys.stdin.buffer))
    elif not os.path.exists(path):  # noqa: PTH110 - Path.exists raises on a long review mistaken for a name
        raise OpinsumError(f"{path}: no such file or folder")
    elif is_collection(path):
        yield from _readable(_walk(path), skipped)
    else:
        yield File(str(path), PurePath(path.name), partial(path.open, "rb"))


def _readable(files: Iterator[File], skipped: Skipped) -> Iterator[File]:
    for file in files:
        if file.hidden:
            continue
        if file.suffix in _KNOWN and file.path.stem.lower() not in ("readme", "license", "licence"):
            yield file
        else:
            skipped.add("file", "of another kind", file.name)


def _walk(path: Path) -> Iterator[File]:
    if path.is_dir():
        return _walk_folder(path)
    return _walk_zip(path) if path.suffix.lower() == ".zip" else _walk_tar(path)


def _walk_folder(folder: Path) -> Iterator[File]:
    for path in sorted(filter(Path.is_file, folder.rglob("*"))):
        file = File(str(path), path.relative_to(folder), partial(path.open, "rb"))
        yield from _walk(path) if is_collection(path) and not file.hidden else [file]


def _walk_zip(path: Path) -> Iterator[File]:
    with unpacking(str(path), NotImplementedError), zipfile.ZipFile(path) as archive:
        check_size(str(path), sum(member.file_size for member in archive.infolist()))

        def open_member(name: str) -> IO[bytes]:
            with unpacking(f"{path}/{name}", RuntimeError):  # a password, or an unknown method
                return archive.open(name)

        for name in sorted(archive.namelist()):
            if not name.endswith("/"):
                yield File(f"{path}/{name}", PurePath(name), partial(open_member, name))


def _walk_tar(path: Path) -> Iterator[File]:
    with unpacking(str(path)), tarfile.open(path) as archive:
        for member in archive:
            check_size(str(path), member.offset_data + member.size)
            if member.isfile() and (stream := archive.extractfile(member)):
                yield File(f"{path}/{member.name}", PurePath(member.name), partial(nullcontext, stream))
