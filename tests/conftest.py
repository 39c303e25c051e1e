import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    if "OPINSUM_DATA" not in os.environ:
        pytest.skip("set OPINSUM_DATA to the folder of real corpora")
    return Path(os.environ["OPINSUM_DATA"])
