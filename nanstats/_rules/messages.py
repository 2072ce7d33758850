"""Warnings and errors that more than one layer raises."""

import sys
import warnings

BAD_WEIGHTS_MESSAGE = "Weights included NaN, inf or were all zero."


def warn_empty() -> None:
    """Warn of a slice without values, at the line that called nanstats."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("nanstats."):
        frame, level = frame.f_back, level + 1
    warnings.warn("All-NaN slice encountered", RuntimeWarning, stacklevel=level)
