import pytest

from opinsum import read_clusters


@pytest.fixture
def read(tmp_path):
    """Save text or bytes under a name, and read the clusters in it."""

    def read(name, content, **columns):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_clusters(path, **columns)

    return read
