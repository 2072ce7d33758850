"""The emulator notices when a barrier is missing, whichever it is."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.large

TESTS = Path(__file__).parent
BARRIERS = [
    (file.name, number)
    for file in sorted((TESTS.parent / "nanstats/gpu/kernels").glob("*.cu"))
    for number, line in enumerate(file.read_text().splitlines(), 1)
    if "__syncthreads()" in line
]


def outcome(file, line):
    command = [sys.executable, "-m", "emulator.without_barrier", file, str(line)]
    try:
        done = subprocess.run(command, cwd=TESTS, capture_output=True, text=True, timeout=20)
    except subprocess.TimeoutExpired:
        return "wrong result"
    return "wrong result" if done.returncode < 0 else done.stderr.strip().rpartition("\n")[2]


def test_with_all_barriers(emulated_kernels):
    assert len(BARRIERS) > 10
    assert outcome("none.cu", 1) == ""


@pytest.mark.parametrize(("file", "line"), BARRIERS)
def test_without_one_barrier(file, line):
    assert outcome(file, line).endswith(("wrong result", "different places", "shared memory"))
