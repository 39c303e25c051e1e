"""Wang and Ling's archive of both corpora."""

import logging
from collections.abc import Callable
from http.client import HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.request import urlopen

from opinsum.atomic import atomic_path
from opinsum.corpus.files import check_size, find_files
from opinsum.corpus.skipped import Skipped
from opinsum.errors import OpinsumError

log = logging.getLogger(__name__)

MOVIES_FILE, IDEBATE_FILE = FILES = "rottentomatoes.json", "idebate.json"
TIMEOUT_SECONDS = 60
_CHUNK_BYTES = 1 << 20


def download(url: str, folder: Path, progress: Callable[..., None]) -> None:
    """Fetch the archive and leave its two corpora in `folder`. No file there is replaced."""
    if not url.startswith(("https://", "http://")):
        raise OpinsumError(f"{url}: the address must start with https:// or http://")
    if taken := [folder / name for name in FILES if (folder / name).exists()]:
        raise OpinsumError(f"{taken[0]} is there already; remove it, or choose another folder")
    with TemporaryDirectory() as scratch:
        archive = Path(scratch, "download.zip")
        try:
            _fetch(url, archive, progress)
        except (OSError, HTTPException, ValueError) as error:
            raise OpinsumError(f"cannot download {url}: {error}") from error
        unpack(archive, folder)
    log.info("Saved %s in %s", " and ".join(FILES), folder)


def unpack(archive: Path, folder: Path) -> None:
    """Only the two corpora are taken, under our own names, so no path or link in the archive is ever followed."""
    found = {file.path.name: file.read_bytes() for file in find_files(archive, Skipped()) if file.path.name in FILES}
    if missing := [name for name in FILES if name not in found]:
        raise OpinsumError(f"{archive.name} holds no {missing[0]}, so it is not Wang and Ling's archive")
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in found.items():
        with atomic_path(folder / name) as scratch:
            scratch.write_bytes(data)


def _fetch(url: str, path: Path, progress: Callable[..., None]) -> None:
    with urlopen(url, timeout=TIMEOUT_SECONDS) as response, path.open("wb") as file:
        total = int(response.headers.get("Content-Length", 0))
        while chunk := response.read(_CHUNK_BYTES):
            file.write(chunk)
            check_size("the file", max(total, file.tell()))
            progress(completed=file.tell(), total=total or None)
