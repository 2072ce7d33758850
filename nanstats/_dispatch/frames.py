"""Works down each column of a long frame where it lies. Joining them would take longer."""

from typing import TYPE_CHECKING, Any

import numpy as np

from nanstats._dispatch import tables
from nanstats._dispatch.operation import Operands, Operation, as_tuple
from nanstats._dispatch.wrappers import Unwrapped
from nanstats._rules.messages import warning_once

if TYPE_CHECKING:
    from nanstats._dispatch.library import Library

_SHORTEST_COLUMN = 2**14


def by_columns(library: "Library", operation: Operation, operands: Operands) -> Any:
    """None if the columns must be joined, or are better joined."""
    axis, frame = getattr(operation, "axis", None), operands["a"]
    others = [x for name, x in operands.items() if name != "a" and name not in operation.parameters]
    if type(axis) is not int or axis not in (0, -2) or len(frame) < _SHORTEST_COLUMN:
        return None
    if any(x is not None and x is not True for x in others):
        return None
    if (columns := tables.columns_of(frame, operation.needs_order)) is None:
        return None
    results = []
    with warning_once():
        for values, nulls, zone in columns:
            a = Unwrapped(values[:, None], None if nulls is None else nulls[:, None], zone=zone)
            results.append(as_tuple(operation.run(library, operands | {"a": a})))
    joined = [
        (np.ma if any(map(np.ma.isMaskedArray, parts)) else np).concatenate(parts, axis=-1)
        for parts in zip(*results, strict=True)
    ]
    return tuple(joined) if len(joined) > 1 else joined[0]
