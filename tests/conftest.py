import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import engine  # noqa: F401  (prepares the environment before any library loads)
from engine.core.raster import close_idle_handles

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile(
    "seeded", derandomize=True, max_examples=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session", autouse=True)
def own_folders(tmp_path_factory):
    """Tests never touch the user's cache, preferences or autosaves."""
    os.environ["VERSANT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["VERSANT_HOME"] = str(tmp_path_factory.mktemp("home"))
    yield
    close_idle_handles()


@pytest.fixture(scope="session")
def real_data():
    """The folder of real study areas. A test that asks for it is skipped where it is absent."""
    if not SHARED_DATA.is_dir():
        pytest.skip("the real study areas are not here")
    return SHARED_DATA
