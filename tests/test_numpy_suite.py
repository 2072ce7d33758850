"""The installed NumPy's tests, with our functions swapped in."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import needs_current_numpy

import nanstats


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
    path = os.pathsep.join([str(Path(__file__).parent), str(Path(nanstats.__file__).parents[1])])
    arguments = ["-q", "-p", "swap_into_numpy", "-p", "no:cacheprovider", "-k", selection]
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *arguments, "--pyargs", f"numpy.lib.tests.{module}"],
        cwd=tmp_path,
        env={**os.environ, "PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 200
