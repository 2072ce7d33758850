"""Time of the sums, moments, extremes and robust statistics."""

import warnings

import numpy as np

import nanstats

from .summary_cases import ROBUST, SUMMARIES, SUMMARY_CASES

BY_NAME = {case.name.removesuffix(" median"): case for case in SUMMARY_CASES}


class Summaries:
    params = (SUMMARIES + ROBUST, list(BY_NAME))
    param_names = ("function", "case")

    def setup(self, function: str, name: str) -> None:
        warnings.simplefilter("ignore", RuntimeWarning)
        self.a, self.axis = BY_NAME[name].make(np.random.default_rng(0)), BY_NAME[name].axis
        if function == "nanargmin" and not nanstats.nancount(self.a, axis=self.axis).all():
            raise NotImplementedError("an empty slice has no position")  # asv skips the case.

    def time_call(self, function: str, name: str) -> None:
        getattr(nanstats, function)(self.a, axis=self.axis)
