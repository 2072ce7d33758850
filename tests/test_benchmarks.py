"""The benchmarks run, and a peer with another result does not count."""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import nanstats

BENCHMARKS = Path(__file__).parents[1] / "asv_bench"
if not BENCHMARKS.exists():
    pytest.skip("the source distribution has no benchmarks", allow_module_level=True)
sys.path.append(str(BENCHMARKS))

from benchmarks.agreement import agree  # noqa: E402
from benchmarks.registry import ON_REQUEST, all_cases  # noqa: E402
from compare import compare_all  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore")

CASES = all_cases()
# These would spend their time importing and compiling. `make bench ARGS=--quick` runs them.
SLOW_FAMILIES = (
    *ON_REQUEST,
    *("libraries", "gradients/PyTorch", "survey/PyTorch", "survey/JAX", "survey/dask"),
)
QUICK_PEERS = ("NumPy", "numpy.ma", "masked", "sort", "bincount", "pandas")


def with_quick_peers(case):
    return replace(case, peers={n: peer for n, peer in case.peers.items() if n in QUICK_PEERS})


def run(*cases):
    return compare_all(cases, scale=0, seed=None, seconds=0, with_memory=True)


def test_names_are_unique():
    assert len({case.name for case in CASES}) == len(CASES)


def test_cases_run_and_agree_with_their_peers():
    cases = [
        with_quick_peers(case)
        for case in CASES
        if case.function in nanstats.__all__ and not case.family.startswith(SLOW_FAMILIES)
    ]
    ratios = run(*cases)
    assert not ratios.failures
    assert {"order", "summaries", "groups", "options", "frames", "series"} <= set(ratios.by_root())


def test_a_wrong_peer_does_not_count():
    ratios = run(replace(CASES[0], peers={"maximum": lambda a, p: np.nanmax(a, p.axis)}))
    assert ratios.failures
    assert not ratios.families


def test_a_missing_function_is_a_failure():
    assert run(replace(CASES[0], function="nanskew")).failures


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ([1.0, 2.0], [1.0, 2.000001]),
        ([1.0, 2.0], [[1.0, 2.0]]),
        ([1.0, np.nan], [1.0, 0.0]),
        ([1e-20], [2e-20]),
        ([2**62], [2**62 + 1]),
        ([1 + 1j], [1 - 1j]),
        (np.float32([1, 2]), np.float32([1, 2.01])),
        (np.ma.array([1, 2], mask=[False, True]), [1, 2]),
        (np.array([1, "NaT"], "m8[s]"), np.array([1, 0], "m8[s]")),
        ((1.0, 2.0), (1.0, 3.0)),
    ],
)
def test_different_results_disagree(ours, theirs):
    assert agree(ours, ours)
    assert not agree(ours, theirs)
    assert not agree(theirs, ours)


def test_the_rounding_of_a_narrow_input_is_allowed():
    assert agree([1.0, np.nan], [1.000001, np.nan], "f4")
