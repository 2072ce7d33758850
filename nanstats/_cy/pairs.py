"""The sums of the pairs of few series. For more, products of matrices are faster."""

import numpy as np

from nanstats._cy import families
from nanstats._rules import dtypes
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.statistics import CORR_SUMS, COV_SUMS

_MOST_SERIES, _MOST_COMPLETE_SERIES = 128, 64


def _seems_complete(data: Data) -> bool:
    """Then one product of matrices does the work of three or four."""
    some = data.values[:, :: data.values.shape[1] // 256 + 1]
    return not data.may_leave_out and bool((some == some).all())


@np.errstate(all="ignore")
def compute(plan: Plan, data: Data) -> Outcome | None:
    values, statistic = data.values, plan.statistic
    if statistic not in (COV_SUMS, CORR_SUMS) or not dtypes.has_keys(values.dtype):
        return None
    if values.ndim != 2 or len(values) > _MOST_SERIES:
        return None
    if len(values) > _MOST_COMPLETE_SERIES and _seems_complete(data):
        return None
    centers = np.array(data.center, np.float64, order="C")
    parts = families.accumulate.sum_pairs(plan, data, centers, statistic is CORR_SUMS)
    return Outcome(parts.sum(axis=0))
