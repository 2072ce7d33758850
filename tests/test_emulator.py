"""The emulator notices when a barrier is missing, whichever it is."""

import signal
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
    done = subprocess.run(command, cwd=TESTS, capture_output=True, text=True, timeout=120)
    if done.returncode == -signal.SIGSEGV:
        return "wild address"
    return done.stderr.strip().rpartition("\n")[2]


def test_with_all_barriers(emulated_kernels):
    assert len(BARRIERS) > 10
    assert outcome("none.cu", 1) == ""


@pytest.mark.parametrize(("file", "line"), BARRIERS)
def test_without_one_barrier(file, line):
    faults = "wrong result", "wild address", "different places", "shared memory"
    assert outcome(file, line).endswith(faults)
