"""The gradient rules, each written once for all libraries. Their operands are validated."""

from nanstats._autodiff import mergeable, order
from nanstats._dispatch.library import Library
from nanstats._rules.over import Group, Move, Over, Reduce
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import AnyArray
from nanstats._rules.statistics import MAD, MAX, MEAN, MIN, QUANTILE, STD, SUM, VAR, Statistic

# Each rule, and the shapes that it holds for. In a window, a value has many means and extremes.
_RULES = {
    SUM: (mergeable.of_sum, (Reduce, Group, Move)),
    MEAN: (mergeable.of_mean, (Reduce, Group, Move)),
    VAR: (mergeable.of_variance, (Reduce, Group)),
    STD: (mergeable.of_variance, (Reduce, Group)),
    MIN: (mergeable.of_extreme, (Reduce, Group)),
    MAX: (mergeable.of_extreme, (Reduce, Group)),
    QUANTILE: (order.of_quantiles, (Reduce,)),
    MAD: (order.of_mad, (Reduce,)),
}


def has_gradient(statistic: Statistic, over: type[Over]) -> bool:
    return statistic in _RULES and over in _RULES[statistic][1]


def gradient(library: Library, plan: Plan, data: Data, cotangent: AnyArray) -> AnyArray:
    rule, _ = _RULES[plan.statistic]
    return rule(library, plan._replace(reports_empty=False, stored_as=None), data, cotangent)
