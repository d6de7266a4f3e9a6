import numpy as np
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    """The tests run in parallel processes, whose thread pools would fight."""
    with threadpool_limits(1):
        yield


@pytest.fixture(autouse=True)
def repeatable(monkeypatch):
    """A call without a seed draws afresh each time, but alike in every run of its test."""
    seeds, default_rng = np.random.SeedSequence(0), np.random.default_rng

    def seeded(seed=None):
        return default_rng(seeds.spawn(1)[0] if seed is None else seed)

    monkeypatch.setattr(np.random, "default_rng", seeded)
