"""The labels of groups, as users have them, to the integers that the backends take."""

from typing import Any

import numpy as np

from nanstats._api import validate
from nanstats._dispatch import columns, tables, wrappers
from nanstats._dispatch.library import NUMPY
from nanstats._rules import dtypes
from nanstats._rules.limits import MAX_GROUPS_PER_LABEL, MAX_LABEL
from nanstats._rules.over import Ints, Reduce
from nanstats._rules.plan import Data, Plan
from nanstats._rules.space import Array
from nanstats._rules.statistics import MAX

_FEWEST_FOR_THREADS = 2**18
_ADVICE = "number other keys first, as pandas.factorize does"


def _whole_numbers(given: Any) -> Array:
    """A missing label becomes -1."""
    values, mask, *_ = wrappers.with_nulls(wrappers.unwrap(given))
    if values.dtype.kind == "O":
        values = columns.with_inferred_dtype(values)
    kind = dtypes.kind(values.dtype)
    if kind not in "biuf" and values.size:
        raise ValueError(f"labels must be whole numbers, not of dtype {values.dtype}: {_ADVICE}")
    if kind == "f":
        with np.errstate(invalid="ignore"):
            mask = np.isnan(values) if mask is None else np.isnan(values) | mask
            if not np.all(mask | ((values == np.floor(values)) & np.isfinite(values))):
                raise ValueError(f"labels must be whole numbers, but some are not: {_ADVICE}")
    if mask is None:
        return values
    # A bare -1 would wrap around in an unsigned dtype.
    return np.where(mask, np.int8(-1), values)


def _greatest(labels: Array) -> int:
    """Of many labels, NumPy's single thread would take longer than the statistic."""
    if labels.size < _FEWEST_FOR_THREADS:
        return int(labels.max())
    plan = Plan(MAX, Reduce(tuple(range(labels.ndim))), dtypes.selected_dtype(labels.dtype))
    return int(NUMPY.compute(plan, Data(labels)).result)


def groups(given: Any, shape: Ints, axes: Ints, num_labels: Any) -> tuple[Array, int]:
    """The labels as `Data` has them, and the number of groups. They are given for these axes."""
    categorical, expected = tables.categorical(given), tuple(shape[axis] for axis in axes)
    labels = _whole_numbers(given) if categorical is None else categorical.codes
    if labels.shape != expected:
        advice = ": axis must name one axis for each of theirs" * (labels.ndim != len(axes))
        raise ValueError(f"labels must have the shape {expected}, not {labels.shape}{advice}")
    if len(axes) > 1:
        labels = labels.transpose(np.argsort(axes))
    length = labels.size
    greatest = max(_greatest(labels), -1) if length else -1
    if num_labels is not None:
        most = np.iinfo(np.intp).max
        count = validate.integer(num_labels, "num_labels, to cover the labels,", greatest + 1, most)
    elif categorical is not None:
        count = len(categorical.categories.values)
    elif greatest > max(MAX_LABEL, MAX_GROUPS_PER_LABEL * length):
        raise ValueError(
            f"labels count the groups from 0, but one of these {length:,} is {greatest:,}: "
            f"{_ADVICE}, or pass num_labels if there really are so many groups"
        )
    else:
        count = greatest + 1
    if dtypes.kind(labels.dtype) == "f":
        labels = np.maximum(labels, -1)  # So that the cast cannot overflow.
    is_narrow = labels.itemsize <= 4 and count < 2**31
    return np.require(labels, np.int32 if is_narrow else np.int64, ["C", "A"]), count
