"""From the arguments of a public function to the shape that it works over."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from nanstats._api import labels, validate
from nanstats._dispatch.operation import Arguments
from nanstats._rules.limits import MAX_BOX
from nanstats._rules.over import Filter, Group, Ints, Move, Over, Reduce
from nanstats._rules.plan import Data
from nanstats._rules.space import Array

_MODES = {name: name for name in ("reflect", "constant", "nearest", "mirror", "wrap")}
_MODES |= {"grid-mirror": "reflect", "grid-constant": "constant", "grid-wrap": "wrap"}


def _reduce(arguments: Arguments, shape: Ints) -> Over:
    keepdims = arguments["keepdims"] is not np._NoValue and bool(arguments["keepdims"])
    return Reduce(validate.axes(arguments["axis"], len(shape)), keepdims)


def _move(arguments: Arguments, shape: Ints) -> Over:
    axis = validate.axis(arguments["axis"], len(shape))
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


def with_groups_counted(arguments: Arguments, shape: Ints) -> tuple[Array, Arguments]:
    """The labels as a backend takes them, and the arguments with `num_labels` known."""
    length = shape[validate.axis(arguments["axis"], len(shape))]
    codes, count = labels.groups(arguments["labels"], length, arguments["num_labels"])
    return codes, arguments | {"num_labels": count}


def has_traced_labels(arguments: Arguments) -> bool:
    return getattr(arguments.get("labels"), "strides", None) == (0,)


def refuse_traced_labels(arguments: Arguments) -> None:
    if has_traced_labels(arguments) and arguments["num_labels"] is None:
        raise ValueError("num_labels must be given if the labels are traced")


def _group(arguments: Arguments, shape: Ints) -> Over:
    return Group((validate.axis(arguments["axis"], len(shape)),), arguments["num_labels"])


READERS: dict[type[Over], Callable[[Arguments, Ints], Over]] = {
    Reduce: _reduce,
    Move: _move,
    Filter: _filter,
    Group: _group,
}


def for_blocks(arguments: Arguments, over: Over, data: Data) -> Arguments:
    """With what was learnt of the whole array, for calls on its blocks."""
    if isinstance(over, Group):
        return arguments | {"labels": np.array(data.labels), "num_labels": over.count}
    return arguments | {"is_block": True}


def with_batch_axis(over: type[Over], arguments: Arguments, ndim: int) -> Arguments:
    """For an array that has a first axis before the `ndim` that the arguments refer to."""
    if over is Filter:
        return arguments | {"size": [1, *_box(arguments["size"], ndim)]}
    if over is not Reduce:
        return arguments | {"axis": validate.axis(arguments["axis"], ndim) + 1}
    axes = tuple(axis + 1 for axis in validate.axes(arguments["axis"], ndim))
    return {"is_flat": arguments["axis"] is None} | arguments | {"axis": axes}
