import logging

import pytest

from opinsum.corpus import read_clusters


@pytest.fixture
def read(tmp_path, caplog):
    """Save text or bytes under a name, and read the clusters in it."""
    caplog.set_level(logging.INFO, "opinsum")

    def read(name, content, **columns):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_clusters(path, **columns)

    return read
