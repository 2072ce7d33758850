"""dask arrays. An operation builds a graph for them, whose tasks come back here with its blocks."""

import math
from copy import deepcopy
from typing import Any

import dask.array as da

from nanstats._dispatch.library import Library
from nanstats._dispatch.operation import Operands, Operation, stand_ins
from nanstats._dispatch.wrappers import Unwrapped, has_unit
from nanstats._rules.space import AnyArray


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
        if any(map(math.isnan, x.shape)):
            raise ValueError(f"the chunk sizes of {name} are unknown: call compute_chunk_sizes()")

    def hand_over(self, name: str, x: AnyArray) -> Any:
        raise TypeError(f"{name} is a dask array, but the values are from another library")

    def unwrap(self, x: Any, /) -> Unwrapped:
        return Unwrapped(da.asanyarray(x))

    def call(self, operation: Operation, operands: Operands) -> Any:
        if operands["out"] is not None:
            raise TypeError("a lazy call cannot fill an array in place: use dask.array.store")
        lazy = {name: x for name, x in operands.items() if self.owns(x)}
        for name in operation.parameters:
            if name in lazy and name != "value":
                raise TypeError(f"{name} is needed to build the graph: compute it first")
            if name not in lazy:  # The caller may change it before the graph is computed.
                operands[name] = deepcopy(operands[name])
        for name, x in operands.items():
            if has_unit(lazy[name]._meta if name in lazy else x) and name != "q":
                raise TypeError(f"{name} has a unit, which cannot be used with dask arrays")
        return operation.build_graph(operands, operands | stand_ins(lazy, lambda x: x.dtype))
