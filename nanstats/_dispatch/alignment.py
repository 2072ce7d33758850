"""Operands are matched by position. If they have labels, these must say the same."""

import sys
from typing import Any

from numpy.lib.array_utils import normalize_axis_tuple

from nanstats._dispatch.operation import Arguments, Operation, Role, has_role


def _labels_by_axis(x: Any) -> list[tuple[Any, Any]] | None:
    """The name and the index of each axis; either may be None."""
    pd, xr = sys.modules.get("pandas"), sys.modules.get("xarray")
    if pd is not None and isinstance(x, (pd.Series, pd.DataFrame)):
        return [(None, index) for index in x.axes]
    if xr is not None and isinstance(x, (xr.DataArray, xr.Variable)):
        return [(dim, getattr(x, "indexes", {}).get(dim)) for dim in x.dims]
    return None


def check(operation: Operation, arguments: Arguments) -> None:
    given = {n: x for n in operation.operands if (x := arguments[n]) is not None and x is not True}
    if len(given) < 2:
        return
    names = (name for name in given if has_role(name, Role.ALIGNED))
    labelled = {name: labels for name in names if (labels := _labels_by_axis(given[name]))}
    first = next((name for name in operation.data if name in labelled), None)
    if first is None:
        return
    model = labelled.pop(first)
    for name, labels in labelled.items():
        along, axis = model, arguments.get("axis")
        if has_role(name, Role.ALONG_AXIS) and len(labels) < len(model) and axis is not None:
            along = [model[i] for i in normalize_axis_tuple(axis, len(model))]
        for (dim, index), (own_dim, own_index) in zip(along[::-1], labels[::-1], strict=False):
            if None not in (dim, own_dim) and dim != own_dim:
                raise ValueError(
                    f"{name} has the dimension {own_dim!r} where {first} has {dim!r}: "
                    "align and transpose them first"
                )
            if index is None or own_index is None or (name == "mean" and len(own_index) == 1):
                continue
            if not index.equals(own_index):
                raise ValueError(
                    f"{first} and {name} have different labels: align them first, "
                    "or pass plain arrays to match them by position"
                )
