"""Time of fmax, index_fill, det and the gradients."""

import warnings

import numpy as np

import nanstats

from .cases import GRADIENT_CASES
from .other_cases import calls

CALLS = {call.name: call for call in calls()}
GRADIENTS = {case.name: case for case in GRADIENT_CASES}


class OtherFunctions:
    params = (list(CALLS),)
    param_names = ("case",)

    def setup(self, name: str) -> None:
        self.arguments = CALLS[name].make(np.random.default_rng(0))

    def time_call(self, name: str) -> None:
        CALLS[name].function(*self.arguments)


class Gradients:
    params = (list(GRADIENTS),)
    param_names = ("case",)

    def setup(self, name: str) -> None:
        warnings.simplefilter("ignore", RuntimeWarning)
        case = GRADIENTS[name]
        call = (nanstats.nanquantile, case.q) if case.quantiles else (nanstats.nanmedian,)
        a = case.make(np.random.default_rng(0))
        self.result, self.pullback = nanstats.vjp(call[0], a, *call[1:], case.axis)

    def time_pullback(self, name: str) -> None:
        self.pullback(self.result)
