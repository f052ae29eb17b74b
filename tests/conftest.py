import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import engine  # noqa: F401  (prepares the environment before any library loads)
from engine.core.raster import close_idle_handles
from engine.practice.study import write_practice_study
from engine.project.project import Project
from engine.recipes import borrowed, ground, joint, learned, table, zoning
from engine.recipes.step import Step
from engine.results import SLOTS
from engine.study.file import read_study
from engine.workflow.runner import Runner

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


@pytest.fixture(scope="session")
def practice_file(tmp_path_factory):
    return write_practice_study(tmp_path_factory.mktemp("practice"), side_cells=280)


@pytest.fixture(scope="session")
def practice_study(practice_file):
    """With a small search, to keep the tests quick."""
    study = read_study(practice_file)
    training = study.training.but(
        population=3, generations=2, params={"rf": {"trees": 30}}, ranges={"sgb": {"trees": [50, 150], "depth": [2, 3]}}
    )
    return study.but(training=training)


@pytest.fixture(scope="session")
def practice(practice_study):
    """A runner that has done every step."""
    runner = Runner(Project(practice_study))
    runner.run(SLOTS.values())
    return runner


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Call it for a cache that holds nothing."""

    def empty():
        monkeypatch.setenv("VERSANT_CACHE", tempfile.mkdtemp(dir=tmp_path))

    return empty


@pytest.fixture
def raised_method():
    """Call it with a slot to act as a later release would, whose steps for that slot have a new method."""
    modules = (borrowed, ground, joint, learned, table, zoning)
    methods = [(step, step.method) for module in modules for step in vars(module).values() if isinstance(step, Step)]

    def raise_method(slot):
        for step, method in methods:
            if step.slot is slot:
                object.__setattr__(step, "method", method + 1)

    yield raise_method
    for step, method in methods:
        object.__setattr__(step, "method", method)
