"""The tests of the installed NumPy and bottleneck, with our functions swapped in."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import needs_current_numpy

import nanstats


def passed(folder, library, *arguments):
    path = os.pathsep.join([str(Path(__file__).parent), str(Path(nanstats.__file__).parents[1])])
    plugins = "-p", f"swap_into_{library}", "-p", "no:cacheprovider"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", *plugins, "--pyargs", *arguments],
        cwd=folder,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
    return int(re.search(r"(\d+) passed", done.stdout)[1])


@pytest.mark.large
@needs_current_numpy
@pytest.mark.parametrize(
    ("module", "selection"),
    [
        ("test_nanfunctions", "not SignatureMatch"),
        ("test_function_base", "TestMedian or TestPercentile or TestQuantile"),
    ],
)
def test_numpys_own_tests_pass(module, selection, tmp_path):
    assert passed(tmp_path, "numpy", f"numpy.lib.tests.{module}", "-k", selection) > 200


@pytest.mark.large
def test_bottlenecks_own_tests_pass(tmp_path):
    kinds = "move", "reduce", "nonreduce_axis", "list_input", "scalar_input", "input_modification"
    modules = [f"bottleneck.tests.{kind}_test" for kind in kinds]
    ours = "not (partition or transpose or replace or [ss] or [rankdata])"
    assert passed(tmp_path, "bottleneck", *modules, "-k", ours, "--every", "23") > 140
