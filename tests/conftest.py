import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, so that a failure repeats; no deadline, because a first call compiles.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of third-party bars and reports, which cannot be shipped with the project."""
    folder = os.environ.get("TRADESIM_TEST_DATA")
    if not folder:
        pytest.skip("TRADESIM_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _private_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("TRADESIM_WORKSPACE", str(tmp_path / "workspace"))
