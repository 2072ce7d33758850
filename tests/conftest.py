import importlib

import numpy as np
import pytest

from nanstats import _cy
from nanstats._api import order

# Each sends small arrays down a path that otherwise takes a large or an unlucky one.
LONG = {"short_scale": 0, "longest_medium": 0}
REGIMES = {
    "default": {},
    "lanes": {"short_scale": 100},
    "introselect": {"short_scale": 0},
    "linear fallback": {"short_scale": 0, "patience": 0},
    "brackets": LONG,
    "missed brackets": {**LONG, "margin": 0},
    "buckets": {**LONG, "most_brackets": 0},
    "missed buckets": {**LONG, "most_brackets": 0, "margin": 0},
    "in place": {**LONG, "margin": 100, "largest_copy": 40},
    "in place, linear fallback": {**LONG, "margin": 100, "largest_copy": 40, "patience": 0},
}


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture(params=_cy.cpu.instruction_sets())
def kernels(request, monkeypatch):
    """Run the test once for each instruction set that this machine has."""
    module = importlib.import_module(f"nanstats._cy.{request.param}")
    monkeypatch.setattr(_cy, "kernels", module)
    monkeypatch.setattr(order, "quick_median", module.quick_median)
    monkeypatch.setattr(order, "quick_quantile", module.quick_quantile)
    return module


@pytest.fixture(params=REGIMES)
def regime(request, kernels):
    """Run the test once for each kernel and fallback, on each instruction set."""
    before = kernels.retune(**REGIMES[request.param])
    yield
    kernels.retune(**before)


@pytest.fixture
def force_threads():
    yield _cy.threads.force
    _cy.threads.force(0)
