"""Scans on the CPU, and the states that dask carries from block to block."""

import numpy as np

from nanstats._cy import families, mergeable
from nanstats._cy.layout import empty_for_series
from nanstats._cy.parts import each_share, parts_of
from nanstats._rules import dtypes
from nanstats._rules.over import BackScan, Decay
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import Array
from nanstats._rules.statistics import Accumulator


def _options(plan: Plan) -> tuple[bool, float]:
    """Whether it runs backwards, and its alpha."""
    alpha = plan.over.alpha if isinstance(plan.over, Decay) else None
    return isinstance(plan.over, BackScan), alpha or 0


def compute(plan: Plan, data: Data) -> Outcome | None:
    if not (parts := parts_of(plan, data)):
        return None
    has_squares = parts[0].accumulator is Accumulator.DECAYING_MOMENTS
    if has_squares and data.carried is None and mergeable.is_beyond_doubles(data.values):
        return None
    result = empty_for_series(data.values, plan.over.axes, plan.dtype)
    is_complete = not (data.may_leave_out or dtypes.has_nan(data.values.dtype))
    is_fill = parts[0].accumulator is Accumulator.LATEST_KEY
    if is_fill and is_complete and isinstance(data.values, np.ndarray):
        result[...] = data.values
        return Outcome(result)
    for i, (part, share) in enumerate(zip(parts, each_share(result, parts), strict=True)):
        carried = None if data.carried is None else data.carried[i]
        families.accumulate.scan_into(plan, part, share, carried, *_options(plan))
    return Outcome(result)


def state(plan: Plan, data: Data) -> Array:
    """At the end of each series. Its axes are the parts, the words, and the kept ones."""
    options = _options(plan)
    return np.stack(
        [families.accumulate.scan_state(plan, x, *options) for x in parts_of(plan, data)]
    )
