"""The gradient rules, each written once for all libraries. Their operands are validated."""

from collections.abc import Callable
from typing import Any

from nanstats._autodiff import mergeable, order, windows
from nanstats._dispatch.library import Library
from nanstats._rules import statistics
from nanstats._rules.over import Group, Move, Over, Reduce
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import Statistic

# In windows, a value has many means and extremes, so these need rules of their own.
_VARIANCES = {
    Reduce: mergeable.of_variance,
    Group: mergeable.of_variance,
    Move: windows.of_variance,
}
_EXTREMES = {Reduce: mergeable.of_extreme, Group: mergeable.of_extreme, Move: windows.of_extreme}
_RULES: dict[Statistic, dict[Any, Callable[..., AnyArray]]] = {
    statistics.SUM: dict.fromkeys((Reduce, Group, Move), mergeable.of_sum),
    statistics.MEAN: dict.fromkeys((Reduce, Group, Move), mergeable.of_mean),
    statistics.VAR: _VARIANCES,
    statistics.STD: _VARIANCES,
    statistics.MIN: _EXTREMES,
    statistics.MAX: _EXTREMES,
    statistics.FIRST: {Group: mergeable.of_end},
    statistics.LAST: {Group: mergeable.of_end},
    statistics.QUANTILE: {Reduce: order.of_quantiles},
    statistics.MAD: {Reduce: order.of_mad},
}


def has_gradient(statistic: Statistic, over: type[Over]) -> bool:
    return over in _RULES.get(statistic, ())


def gradient(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    if plan.asked_count is not None:  # A fill value does not depend on the values.
        shape = plan.over.result_shape(data.values.shape)
        is_few = library.xp.reshape(library.has_too_few(plan, data), shape)
        cotangent = library.xp.where(is_few, 0, cotangent)
    plan = plan._replace(reports_empty=False, stored_as=None, asked_count=None)
    return _RULES[plan.statistic][type(plan.over)](library, plan, data, cotangent)
