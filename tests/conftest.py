import gc
import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None)
settings.load_profile("seeded")


def pytest_collection_finish():
    """The collector would otherwise walk every imported library again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture
def real_file():
    """Finds a real table in the folder that PARIBUS_DATA names. None of them ships with the project."""

    def find(name):
        path = Path(os.environ.get("PARIBUS_DATA", "data")) / (name if "." in name else f"{name}.csv")
        if not path.exists():
            pytest.skip(f"{path.name} is not in the folder that PARIBUS_DATA names")
        return path

    return find


@pytest.fixture
def followers_unchecked(monkeypatch):
    """For a test that takes away one safeguard to show a fault, which this one would catch too."""
    monkeypatch.setattr("paribus._methods.followers.Followers.check", lambda *_: None)
