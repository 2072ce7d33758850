"""From the arguments of a public function to the shape that it works over."""

import datetime
import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from nanstats._api import labels, times, validate
from nanstats._dispatch.operation import Arguments
from nanstats._rules.limits import MAX_BOX
from nanstats._rules.over import (
    BackScan,
    Decay,
    Filter,
    Group,
    Ints,
    Move,
    Over,
    Pairs,
    Period,
    Rank,
    Reduce,
    Scan,
)
from nanstats._rules.plan import Data
from nanstats._rules.space import Array

_MODES = {name: name for name in ("reflect", "constant", "nearest", "mirror", "wrap")}
_MODES |= {"grid-mirror": "reflect", "grid-constant": "constant", "grid-wrap": "wrap"}
_TIES = ("average", "min", "max", "dense", "ordinal")


def _reduce(arguments: Arguments, shape: Ints) -> Over:
    keepdims = arguments["keepdims"] is not np._NoValue and bool(arguments["keepdims"])
    return Reduce(validate.axes(arguments["axis"], len(shape)), keepdims)


def with_times_read(arguments: Arguments, shape: Ints) -> tuple[Array, Arguments, Any]:
    """The times as a backend takes them, the arguments with `reaches`, and the window in ticks."""
    length = shape[validate.axis(arguments["axis"], len(shape))]
    ticks, duration = times.read(arguments["times"], arguments["window"], length)
    reaches = times.reaches(ticks, duration, bool(arguments["center"]))
    return ticks, arguments | {"window": None, "reaches": reaches}, duration


def _move(arguments: Arguments, shape: Ints) -> Over:
    axis = validate.axis(arguments["axis"], len(shape))
    if "reaches" in arguments:
        min_count = 1 if arguments["min_count"] is None else arguments["min_count"]
        min_count = min(validate.integer(min_count, "min_count", 0), shape[axis] + 1)
        back, ahead = arguments["reaches"]
        return Period((axis,), back, ahead, min_count)
    if isinstance(arguments["window"], (datetime.timedelta, np.timedelta64, str)):
        raise TypeError("window must be an integer, unless times= gives each position a time")
    window = validate.integer(arguments["window"], "window", 1)
    min_count = window if arguments["min_count"] is None else arguments["min_count"]
    min_count = validate.integer(min_count, "min_count", 0, window)
    before = window // 2 if arguments["center"] else window - 1
    # What lies beyond the series from every position is left out, however long the window.
    reach = max(shape[axis] - 1, 0)
    before, after = min(before, reach), min(window - 1 - before, reach)
    size = before + 1 + after
    return Move((axis,), (size,), (before,), min(min_count, size + 1))


def has_constant(arguments: Arguments) -> bool:
    """Whether `cval` lies beyond the ends of a filter."""
    mode = arguments.get("mode")
    return isinstance(mode, str) and _MODES.get(mode) == "constant"


def _box(size: Any, ndim: int) -> list[int]:
    given = list(size) if np.ndim(size) else [size] * ndim
    if len(given) != ndim or not ndim:
        raise ValueError(f"size must be one integer, or one for each of a's {ndim} axes")
    return [validate.integer(one, "size", 1) for one in given]


def _filter(arguments: Arguments, shape: Ints) -> Over:
    box, mode = _box(arguments["size"], len(shape)), arguments["mode"]
    if math.prod(box) > max(MAX_BOX, math.prod(shape)) and not arguments.get("is_block"):
        raise ValueError(
            f"size gives a box of {math.prod(box):,} entries, which is larger than both "
            f"the array and the limit of {MAX_BOX:,}"
        )
    if not isinstance(mode, str) or mode not in _MODES:
        raise ValueError(f"mode must be one of {', '.join(map(repr, _MODES))}, not {mode!r}")
    axes = tuple(axis for axis, size in enumerate(box) if size > 1) or (0,)
    sizes = tuple(box[axis] for axis in axes)
    before, cval = tuple(size // 2 for size in sizes), arguments["cval"]
    if len(axes) == 1 and has_constant(arguments) and np.any(cval != cval):
        return Move(axes, sizes, before, 1)
    return Filter(axes, sizes, before, 1, _MODES[mode])


def _grouped_axes(axis: Any, ndim: int) -> Ints:
    is_one = axis is not None and not isinstance(axis, (tuple, list))
    if not (axes := (validate.axis(axis, ndim),) if is_one else validate.axes(axis, ndim)):
        raise ValueError("groups need at least one axis")
    return axes


def with_groups_counted(arguments: Arguments, shape: Ints) -> tuple[Array, Arguments]:
    """The labels as a backend takes them, and the arguments with `num_labels` known."""
    axes = _grouped_axes(arguments["axis"], len(shape))
    codes, count = labels.groups(arguments["labels"], shape, axes, arguments["num_labels"])
    return codes, arguments | {"num_labels": count}


def is_traced(x: Any) -> bool:
    """Whether it is the stand-in of an array whose values are not known yet."""
    return not any(getattr(x, "strides", [True]))


def refuse_traced_labels(arguments: Arguments) -> None:
    if is_traced(arguments.get("labels")) and arguments["num_labels"] is None:
        raise ValueError("num_labels must be given if the labels are traced")


def _group(arguments: Arguments, shape: Ints) -> Over:
    axes = _grouped_axes(arguments["axis"], len(shape))
    return Group(tuple(sorted(axes)), arguments["num_labels"])


def _axis_or_all(axis: Any, ndim: int) -> Ints:
    if axis is None or not ndim:  # As in NumPy, a single number counts as a series of one.
        validate.axis(0 if axis is None else axis, 1)
        return tuple(range(ndim))
    return (validate.axis(axis, ndim),)


def _scan(kind: type[Scan], arguments: Arguments, shape: Ints) -> Over:
    if "limit" not in arguments:
        return kind(_axis_or_all(arguments["axis"], len(shape)))
    axes, limit = (validate.axis(arguments["axis"], len(shape)),), arguments["limit"]
    return kind(
        axes, math.inf if limit is None else min(validate.integer(limit, "limit", 0), 2**63)
    )


def _decay(arguments: Arguments, shape: Ints) -> Over:
    axes, min_weight = (validate.axis(arguments["axis"], len(shape)),), arguments["min_weight"]
    if not isinstance(min_weight, Real) or not float(min_weight) >= 0:
        raise ValueError(f"min_weight must be a number that is not negative, not {min_weight!r}")
    return Decay(axes, alpha=arguments["single_alpha"], min_weight=float(min_weight))


def _rank(arguments: Arguments, shape: Ints) -> Over:
    if not isinstance(method := arguments["method"], str) or method not in _TIES:
        raise ValueError(f"method must be one of {', '.join(map(repr, _TIES))}, not {method!r}")
    return Rank(_axis_or_all(arguments["axis"], len(shape)), method, bool(arguments["pct"]))


def _pairs(arguments: Arguments, shape: Ints) -> Over:
    if len(shape) < 2:
        raise ValueError(f"a must have an axis of series and one of values, not the shape {shape}")
    min_count = 1 if arguments["min_count"] is None else arguments["min_count"]
    axis = validate.axis(arguments["axis"], len(shape))
    return Pairs((axis,), min(validate.integer(min_count, "min_count", 0), 2**53))


READERS: dict[type[Over], Callable[[Arguments, Ints], Over]] = {
    Reduce: _reduce,
    Move: _move,
    Filter: _filter,
    Group: _group,
    Scan: partial(_scan, Scan),
    BackScan: partial(_scan, BackScan),
    Decay: _decay,
    Rank: _rank,
    Pairs: _pairs,
}


def as_read(arguments: Arguments, over: Over, data: Data) -> Arguments:
    """Labels and times as they were read, for calls that a graph makes later."""
    if isinstance(over, Group):
        return {"labels": data.labels, "num_labels": over.count, "axis": over.axes}
    if isinstance(over, Period):
        return {"times": data.times, "window": with_times_read(arguments, data.values.shape)[2]}
    return {}


def with_batch_axis(over: type[Over], arguments: Arguments, ndim: int) -> Arguments | None:
    """For an array that has a first axis before the `ndim` that the arguments refer to."""
    axis = arguments.get("axis")
    if over is Filter:
        return arguments | {"size": [1, *_box(arguments["size"], ndim)]}
    if over is Group:
        return arguments | {"axis": tuple(one + 1 for one in _grouped_axes(axis, ndim))}
    if over is Reduce:
        axes = tuple(one + 1 for one in validate.axes(axis, ndim))
        return {"is_flat": axis is None} | arguments | {"axis": axes}
    if axis is None or ndim < 1 + (over is Pairs):
        return None
    return arguments | {"axis": validate.axis(axis, ndim) + 1}
