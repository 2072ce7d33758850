"""Time of the moving, filtered and grouped quantiles."""

import numpy as np

from .window_cases import WINDOW_CASES

BY_NAME = {case.name: case for case in WINDOW_CASES}


class Windows:
    params = (list(BY_NAME),)
    param_names = ("case",)

    def setup(self, name: str) -> None:
        self.arguments = BY_NAME[name].make(np.random.default_rng(0))

    def time_call(self, name: str) -> None:
        BY_NAME[name].run(*self.arguments)
