import os
from pathlib import Path

import pytest
from django.core.cache import cache
from hypothesis import settings

pytest_plugins = [
    "tests.support.browser",
    "tests.support.cast",
    "tests.support.datadog",
    "tests.support.server",
    "tests.accounts.fixtures",
    "tests.annotation.fixtures",
    "tests.annotation.screen",
    "tests.annotation.rules.fixtures",
    "tests.exports.datasets.fixtures",
    "tests.ingestion.fixtures",
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def empty_cache():
    cache.clear()


@pytest.fixture(scope="session")
def shared_samples():
    """Other people's traces and labels, which this repository may not hold."""
    if not (folder := os.environ.get("TRACEJURY_TEST_SAMPLES")):
        pytest.skip("TRACEJURY_TEST_SAMPLES is not set")
    return Path(folder)
