"""dask arrays. An operation builds a graph for them, whose tasks come back here with its blocks."""

from copy import copy, deepcopy
from typing import Any

import dask.array as da
import numpy as np

from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import Arguments, Operation, Role, stand_ins
from nanstats._dispatch.wrappers import Unwrapped, has_unit, is_sparse, unwrap
from nanstats._rules.space import AnyArray


def as_lazy(x: Any) -> Any:
    """A dask array of anything that nanstats takes. Nulls become a mask."""
    if isinstance(x, da.Array):
        return x
    source = unwrap(x)
    if source.unit is not None or source.zone is not None:
        raise TypeError("units and time zones cannot be mixed with plain dask arrays")
    # dask names an array by its memory, so a square one and its transpose would share a name.
    plain = np.asarray(source.values, order="C")
    if source.mask is not None:
        plain = np.ma.array(plain, mask=np.asarray(source.mask, order="C"))
    return da.asanyarray(plain)


class DaskArrays(Library):
    @classmethod
    def of(cls, x: AnyArray) -> Library:
        return cls(da, None, None)

    @staticmethod
    def place_of(x: AnyArray) -> None:
        return None

    def owns(self, x: Any) -> bool:
        return isinstance(x, da.Array)

    def admit(self, name: str, x: AnyArray) -> None:
        if is_sparse(x._meta):
            raise TypeError(f"{name} has sparse chunks, which are not supported: make them dense")

    def hand_over(self, name: str, x: AnyArray) -> Any:
        raise TypeError(f"{name} is a dask array, but the values are from another library")

    def unwrap(self, x: Any, /) -> Unwrapped:
        return Unwrapped(as_lazy(x))

    def call(self, operation: Operation, arguments: Arguments) -> Any:
        if arguments["out"] is not None:
            raise TypeError("a lazy call cannot fill an array in place: use dask.array.store")
        lazy = {name: x for name, x in operation.operands_of(arguments).items() if self.owns(x)}
        has_unknown_sizes = any(np.isnan(x.size) for x in lazy.values())
        along_axis = [arguments[name] for name in operation.with_role(Role.ALONG_AXIS)]
        if has_unknown_sizes and (operation.needs_shape or any(x is not None for x in along_axis)):
            raise ValueError("this needs known chunk sizes: call compute_chunk_sizes() first")
        for name in operation.parameters:
            if name in lazy and name not in operation.differentiable:
                raise TypeError(f"{name} is needed to build the graph: compute it first")
            if name not in lazy:  # The caller may change it before the graph is computed.
                arguments[name] = deepcopy(arguments[name])
        for name, x in operation.operands_of(arguments).items():
            if (
                has_unit(lazy[name]._meta if name in lazy else x)
                and name not in operation.fractions
            ):
                raise TypeError(f"{name} has a unit, which cannot be used with dask arrays")
        arguments |= {name: copy(arguments[name]) for name in arguments.keys() - operation.operands}
        return operation.build_graph(arguments, arguments | stand_ins(lazy, lambda x: x.dtype))
