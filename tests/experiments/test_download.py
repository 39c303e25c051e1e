import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest

from opinsum.corpus import files


@pytest.fixture
def download(run, tmp_path_factory, monkeypatch):
    """Serves an archive of `members` from this machine, and downloads `name` into data/."""
    site = tmp_path_factory.mktemp("site")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def download(members, name="corpora.zip"):
            with zipfile.ZipFile(site / "corpora.zip", "w", zipfile.ZIP_DEFLATED) as archive:
                for member, text in members.items():
                    archive.writestr(member, text)
            return run("download", "data", "--url", f"http://127.0.0.1:{server.server_port}/{name}")

        yield download
        server.shutdown()


def saved():
    return {path.as_posix(): path.read_text() for path in Path().rglob("*") if path.is_file()}


def test_only_the_corpora_are_unpacked_whatever_their_paths(download, corpora):
    assert download({f"../{name}": text for name, text in corpora.items()} | {"other.json": "[]"})[0] == 0
    assert saved() == {f"data/{name}": text for name, text in corpora.items()}


def test_files_are_never_replaced(download, corpora):
    download(corpora)
    before = saved()
    assert "is there already" in download(dict.fromkeys(corpora, "[]"))[2]
    assert saved() == before


@pytest.mark.parametrize(
    ("name", "members", "message"),
    [
        ("moved.zip", {}, "HTTP Error 404"),
        ("", {}, "damaged, or not what its name says"),  # a web page
        ("corpora.zip", {"idebate.json": "[]"}, "holds no rottentomatoes.json"),
        ("corpora.zip", {"idebate.json": " " * 5000}, "more than the limit"),  # once unpacked
        ("corpora.zip", {str(number): "" for number in range(50)}, "more than the limit"),  # as sent
    ],
)
def test_a_bad_download_leaves_nothing(download, monkeypatch, name, members, message):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    status, _, errors = download(members, name)
    assert (status, saved()) == (1, {})
    assert message in errors


def test_a_path_is_not_an_address(run, archive):
    assert "must start with https://" in run("download", "data", "--url", archive.as_uri())[2]
