"""Time and peak memory of every case."""

import itertools
import tracemalloc
import warnings

import numpy as np

from .cases import CASES

BY_NAME = {case.name: case for case in CASES}


class OrderStatistics:
    params = (list(BY_NAME),)
    param_names = ("case",)
    timeout = 300

    def setup(self, name: str) -> None:
        warnings.simplefilter("ignore", RuntimeWarning)
        self.inputs = itertools.cycle(BY_NAME[name].inputs(np.random.default_rng(0)))
        self.run = BY_NAME[name].run()

    def time_call(self, name: str) -> None:
        self.run(next(self.inputs))

    def track_peak_memory(self, name: str) -> int:
        """Of the call, result included. The process's own peak is that of making the data."""
        tracemalloc.start()
        self.run(next(self.inputs))
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    track_peak_memory.unit = "bytes"
