"""Warnings and errors that more than one layer raises."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from nanstats._rules.plan import Data, Plan
from nanstats._rules.statistics import Empty, Statistic

IS_SILENT = ContextVar("is_silent", default=False)
_GIVEN: ContextVar[set[str] | None] = ContextVar("given", default=None)
BAD_WEIGHTS_MESSAGE = "Weights included NaN, inf or were all zero."
UNFIT_MESSAGE = (
    "a result does not fit dtype, or is beyond 2**53 and cannot be rounded exactly: ask for another"
)
UNMARKED_MESSAGE = (
    "a result is NaN, as for too few values, and an integer dtype cannot hold that: lower "
    "min_count, or mark it by a mask, a group's fill_value=, or a nodata= that the dtype holds. "
    "nodata marks no counts, positions, ranks or sums of groups"
)


@contextmanager
def warning_once() -> Iterator[None]:
    """For a call that is made in parts."""
    token = _GIVEN.set(set())
    try:
        yield
    finally:
        _GIVEN.reset(token)


def _warn(message: str) -> None:
    """At the line that called nanstats."""
    given = _GIVEN.get()
    if IS_SILENT.get() or message in (given or ()):
        return
    if given is not None:
        given.add(message)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("nanstats."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, RuntimeWarning, stacklevel=level)


def complain_of_empty(statistic: Statistic, warns: bool = True, of_times: bool = False) -> None:
    """Of a slice without values, as NumPy does."""
    message = statistic.complaint.format("NaT" if of_times else "NaN")
    if statistic.empty is Empty.ERROR:
        raise ValueError(message)
    if warns and statistic.empty is Empty.MISSING:
        _warn(message)


def refuse_no_values(plan: Plan, data: Data) -> None:
    """For slices of length 0."""
    if plan.statistic.refusal is not None and data.initial is None and plan.asked_count is None:
        raise ValueError(plan.statistic.refusal)
