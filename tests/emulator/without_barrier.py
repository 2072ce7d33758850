"""Runs each kernel with one barrier left out, and fails if a result is then wrong.

python -m emulator.without_barrier FILE LINE
"""

import sys

import bridges
import numpy as np

import nanstats
from emulator import EmulatedDevice
from nanstats._dispatch.library import NUMPY

# Kernels by the shape and the number of quantiles that reach them.
CASES = [((300, 30), 1), ((9, 3000), 20), ((9, 3000), 2), ((2, 100_000), 70)]


def main(file, line):
    def edit(code):
        head, marker, rest = code.partition(f'#line 1 "gpu/kernels/{file}"\n')
        lines = rest.split("\n")
        if marker:
            lines[line - 1] = lines[line - 1].replace("__syncthreads()", "(void)0")
        return head + marker + "\n".join(lines)

    rng, bridge = np.random.default_rng(0), bridges.Emulated(EmulatedDevice(edit=edit))
    for shape, quantiles in CASES * 3:
        a, q = rng.standard_normal(shape, "f4"), np.linspace(0.1, 0.9, quantiles)
        expected = nanstats.nanquantile(a, q, 1)
        NUMPY.backends = lambda: (bridge,)
        # `where` keeps the call away from the CPU's shortcut.
        if not np.array_equal(nanstats.nanquantile(a, q, 1, where=[True]), expected):
            sys.exit("wrong result")
        if not np.array_equal(nanstats.nanmax(a, 1, where=[True]), a.max(1)):
            sys.exit("wrong result")


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
