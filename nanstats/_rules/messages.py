"""Warnings and errors that more than one layer raises."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

IS_SILENT = ContextVar("is_silent", default=False)
_GIVEN: ContextVar[set[str] | None] = ContextVar("given", default=None)
BAD_WEIGHTS_MESSAGE = "Weights included NaN, inf or were all zero."
_ALL_NAN = "All-NaN slice encountered"
_ALL_NAT = "All-NaT slice encountered"
_NO_FREEDOM = "Degrees of freedom <= 0 for slice."
_OF_EMPTY = {"mean": "Mean of empty slice", "var": _NO_FREEDOM, "std": _NO_FREEDOM}


@contextmanager
def warning_once() -> Iterator[None]:
    """For a call that is made in parts."""
    token = _GIVEN.set(set())
    try:
        yield
    finally:
        _GIVEN.reset(token)


def warn_empty(message: str = _ALL_NAN) -> None:
    """Warn of a slice without values, at the line that called nanstats."""
    given = _GIVEN.get()
    if IS_SILENT.get() or message in (given or ()):
        return
    if given is not None:
        given.add(message)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("nanstats."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def complain_of_empty(statistic: str, warns: bool = True, of_times: bool = False) -> None:
    """As NumPy does."""
    message = _OF_EMPTY.get(statistic, _ALL_NAT if of_times else _ALL_NAN)
    if statistic in ("argmin", "argmax"):
        raise ValueError(message)
    if warns and statistic not in ("count", "sum"):
        warn_empty(message)


def refuse_no_values(statistic: str, has_initial: bool) -> None:
    """As NumPy does, for slices of length 0."""
    if statistic in ("argmin", "argmax"):
        raise ValueError(f"attempt to get {statistic} of an empty sequence")
    if statistic in ("min", "max") and not has_initial:
        raise ValueError(
            f"zero-size array to reduction operation f{statistic} which has no identity"
        )
