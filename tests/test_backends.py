"""Each call is answered by the backend that docs/backends.md names."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from libraries import HOLDERS

import nanstats
from nanstats import _generic
from nanstats._dispatch.operation import OPERATIONS, SHORTCUTS, declines
from nanstats._rules.backend import Executor

PAGE = (Path(__file__).parents[1] / "docs" / "backends.md").read_text()
FUNCTIONS, CASES = (
    [line.strip("| ").split(" | ") for line in table.splitlines()[2:]]
    for table in re.findall(r"(?:^\|.*\n)+", PAGE, re.M)
)
ROWS = {name: row for names, *row in FUNCTIONS for name in re.findall(r"`(\w+)`", names)}
A = np.arange(25.0).reshape(5, 5) % 7
REQUIRED = {"q": 0.3, "window": 2, "size": 2, "labels": [0, 1, 0, 1, 1], "x2": 3.0}
REQUIRED |= {"index": [1], "axis": 0, "value": 9.0, "b": [1.0, 2, 4, 3, 0], "alpha": 0.5}
TIMES = A.astype("m8[s]")
CALLS = {
    "`initial=`, `min_count=`, `fill_value=`": [
        *((name, A, {"initial": 3}) for name in ("nansum", "nanmax")),
        *((name, A, {"min_count": 3, "fill_value": 0}) for name in ("nansum", "nanmedian")),
    ],
    "`mean=`": [("nanstd", A, {"mean": 3.0}), ("nanvar", A.astype(int), {"mean": 3})],
    "`weights=`": [("nanquantile", A, {"q": 0.5, "method": "inverted_cdf", "weights": A + 1})],
    "Datetimes and timedeltas": [
        *((name, TIMES, {}) for name in ("nansum", "nanmean", "nanmin", "nanargmax", "nancount")),
        *((name, TIMES, {}) for name in ("nanmedian", "group_nanmedian", "group_nansum")),
        *((name, TIMES + np.datetime64("2020"), {}) for name in ("move_mean", "move_median")),
    ],
    "Complex counts, sums, means and variances": [
        (name, A + 1j, {}) for name in ("nancount", "nansum", "nanmean", "nanstd")
    ],
    "`times=`": [(name, A, {"times": [0, 1, 3, 4, 9]}) for name in ("move_mean", "move_median")],
    "Complex products, extremes and medians": [
        (name, A + 1j, {}) for name in ("nanprod", "nanmax", "nanmedian")
    ],
    "Long doubles and objects": [("nansum", A.astype(kind), {}) for kind in "gO"],
    "`dtype=` that turns the floats of a sum or a moment into integers or complex numbers": [
        ("nansum", A, {"dtype": dtype}) for dtype in ("int64", "complex128")
    ],
    "Grouped order statistics of wide rows, such as those of a cube along its first axis": [
        ("group_nanmedian", np.tile(A, 20), {"axis": 0})
    ],
    "`nanmad` of 32- or 64-bit integers in slices of over 32,768": [
        ("nanmad", np.arange(32_769, dtype="i4"), {})
    ],
    "`sigma_clip`, `move_cov` and `move_exp_nanvar` of integers beyond 2^53": [
        (name, A.astype(int) + 2**54, {}) for name in ("sigma_clip", "move_cov", "move_exp_nanvar")
    ],
}


@pytest.fixture
def answered_by(monkeypatch, emulated_kernels):
    """In the page's words, for a call in the column with this number."""
    by_kernels = []

    def ask(self, question):
        for backend in self.backends():
            if (answer := question(backend)) is not None:
                by_kernels.append(backend is not _generic)
                return answer
        raise AssertionError("every backend declined")

    def answered_by(column, name, a, options):
        put = (
            np.array
            if column == 0
            else HOLDERS[["torch emulated", "strict"][column - 1]](monkeypatch).put
        )
        function = getattr(nanstats, name)
        _, *others = inspect.signature(function).parameters.values()
        required = {p.name: REQUIRED[p.name] for p in others if p.default is p.empty}
        options = {k: put(x) if isinstance(x, np.ndarray) else x for k, x in options.items()}
        by_kernels.clear()
        if name.startswith("group_nanarg"):
            options["fill_value"] = -1
        if "x2" in required:
            function(put(a), required["x2"])
        else:
            function(put(a), **required | options)
        return "Kernel" if all(by_kernels) else "Combined" if any(by_kernels) else "Library"

    monkeypatch.setattr(Executor, "ask", ask)
    for name in SHORTCUTS:
        monkeypatch.setitem(SHORTCUTS, name, declines)
    return answered_by


@pytest.mark.parametrize("name", OPERATIONS)
def test_functions(answered_by, name):
    operation, calls = OPERATIONS[name], [(A, {})]
    if "nodata" in operation.names:
        calls += [(A.astype(dtype), {"nodata": 3, "where": A < 6}) for dtype in ("f4", "u1", "i8")]
    for column in range(3):
        for a, options in calls:
            found, listed = answered_by(column, name, a, options), ROWS[name][column]
            # For a spread, wide integers are first counted from their median.
            is_shifted = column == 1 and a.dtype == "i8" and name.startswith("move_exp")
            assert found == listed.partition(";")[0] or (is_shifted and found == "Combined")
    has_gradient = bool(operation.differentiable) and name != "index_fill_"
    assert ROWS[name][-1] == ("Yes" if has_gradient else "No")


@pytest.mark.parametrize(("case", "cpu", "cuda"), CASES, ids=range(len(CASES)))
def test_options_and_dtypes(answered_by, case, cpu, cuda):
    for call in CALLS[case]:
        assert answered_by(0, *call) == cpu, call[0]
    for call in CALLS[case] if " " not in cuda else ():
        assert answered_by(1, *call) == cuda, call[0]
