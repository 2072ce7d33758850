"""What a backend is asked, and what it may ask in turn."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from nanstats._rules.dtypes import DType
from nanstats._rules.over import AnyWindows, Scan
from nanstats._rules.plan import Data, Outcome, Plan
from nanstats._rules.space import AnyArray, Array, Space
from nanstats._rules.statistics import COUNT, LAST

Shortcut = Callable[[tuple[Any, ...]], Any]
"""Compiled. It takes the arguments in order, and gives None unless the call is plainly valid."""
_Answer = TypeVar("_Answer")


class Comparison(NamedTuple):
    """A validated fmax or fmin. An operand without axes may be a NumPy array in any library."""

    x1: AnyArray
    x2: AnyArray
    greater: bool
    dtype: DType
    shape: tuple[int, ...]
    """Of the result. The operands and `where` broadcast to it."""
    out: AnyArray | None
    where: AnyArray | None
    """Only with an `out`."""


class Filling(NamedTuple):
    """A validated index_fill."""

    x: AnyArray
    positions: Array
    """Not negative, but in any order and perhaps repeated."""
    axis: int
    value: Array
    """0-d, in the dtype of `x`."""
    in_place: bool


class Neighbours(NamedTuple):
    """For each quantile of each slice: the values on either side, and its cotangent."""

    low: AnyArray
    high: AnyArray
    cotangent: AnyArray


class Backend(Protocol):
    """Computes and never validates. None leaves the work to the next backend."""

    def compute(self, space: "Executor", plan: Plan, data: Data) -> Outcome | None: ...

    def accumulate(self, space: Space, plan: Plan, data: Data) -> AnyArray | None:
        """The state of each slice or group, unfinished and without `initial`.

        Its axes are the parts of a complex number, the words of a state, and those of an outcome.
        """

    def distribute(
        self, space: Space, plan: Plan, data: Data, neighbours: Neighbours, out: Array | None
    ) -> AnyArray | None:
        """Give each neighbour its part of the cotangent, shared among the values that equal it.

        `out` is a place that the backend may use for the result.
        """

    def pairwise(self, space: Space, comparison: Comparison) -> AnyArray | None: ...

    def fill(self, space: Space, filling: Filling) -> AnyArray | None: ...

    def determinants(
        self, space: Space, a: AnyArray, dtype: DType, as_logarithms: bool
    ) -> tuple[AnyArray, ...] | None:
        """The determinants, or their signs and logarithms."""


class Executor(Space):
    """A space with backends. Through it, the generic backend builds on the faster ones."""

    def backends(self) -> tuple[Backend, ...]:
        """In the order in which they are asked."""
        return ()

    def ask(self, question: Callable[[Backend], _Answer | None]) -> _Answer:
        """The answer of the first backend that does not decline."""
        for backend in self.backends():
            if (answer := question(backend)) is not None:
                return answer
        raise AssertionError("every backend declined")

    def compute(self, plan: Plan, data: Data) -> Outcome:
        return self.ask(lambda backend: backend.compute(self, plan, data))

    def has_too_few(self, plan: Plan, data: Data) -> AnyArray:
        """For each result, whether it has fewer values than the plan asks."""
        counted = data._replace(weights=None, center=None, initial=None)
        if isinstance(plan.over, AnyWindows | Scan):  # A float is NaN where there are too few.
            statistic = LAST if isinstance(plan.over, Scan) else COUNT
            marks = self.compute(Plan(statistic, plan.over, np.dtype(np.float32)), counted).result
            return ~(marks >= (-math.inf if statistic is LAST else plan.min_count))
        counts = self.compute(Plan(COUNT, plan.over, np.dtype(np.intp)), counted).result
        return counts < min(plan.min_count_with(data.initial), math.prod(data.values.shape) + 1)
