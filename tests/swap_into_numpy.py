"""A pytest plugin that runs NumPy's own tests on nanstats' functions."""

import numpy as np
import pytest
from support import NAMES, SUMMARIES

import nanstats

# Tests that pin behaviour from which nanstats departs on purpose.
DEPARTURES = {
    "TestNanFunctions_Median::test_allnans": "one warning per call, not one per slice",
    "TestMedian::test_empty": "one warning for an empty slice, not two",
    "TestMedian::test_subclass": "a subclass's mean is not called",
    "test_memmap_takes_fast_route": "the wording of an error",
    "test_all_masked": "masked entries are left out",
}

for name in [*NAMES, *SUMMARIES, "nanprod", "nancumsum", "nancumprod"]:
    setattr(np, name, getattr(nanstats, name))


def pytest_collection_modifyitems(items):
    for item in items:
        for test, reason in DEPARTURES.items():
            if item.nodeid.partition("[")[0].endswith(f"::{test}"):
                item.add_marker(pytest.mark.xfail(reason=reason, strict=False))
