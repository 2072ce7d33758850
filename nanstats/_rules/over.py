"""The shapes: which values each result is taken over."""

import math
from dataclasses import dataclass

Ints = tuple[int, ...]


def _with_one_for(axes: Ints, length: int, shape: Ints) -> Ints:
    """An axis of this length in the place of the first of the axes, and none of the others."""
    first = min(axes, default=0)
    after = (n for axis, n in enumerate(shape) if axis >= first and axis not in axes)
    return (*shape[:first], length, *after)


@dataclass(frozen=True, slots=True)
class Reduce:
    """Each slice along the axes."""

    axes: Ints
    keepdims: bool = False
    """A backend ignores this."""

    def kept(self, shape: Ints) -> Ints:
        return tuple(n for axis, n in enumerate(shape) if axis not in self.axes)

    def with_ones(self, shape: Ints) -> Ints:
        return tuple(1 if axis in self.axes else n for axis, n in enumerate(shape))

    def result_shape(self, shape: Ints) -> Ints:
        return self.with_ones(shape) if self.keepdims else self.kept(shape)


@dataclass(frozen=True, slots=True)
class Windows:
    """A box at each position. One with fewer than `min_count` values gives NaN."""

    axes: Ints
    sizes: Ints
    before: Ints
    """How many positions of a box come before that of its result."""
    min_count: int
    mode: str = "constant"
    """What lies beyond the ends, as `scipy.ndimage` names it."""

    def result_shape(self, shape: Ints) -> Ints:
        return shape


class Move(Windows):
    """Along one axis, with nothing beyond its ends."""

    __slots__ = ()


class Filter(Windows):
    """Along any axes, with any mode."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Period:
    """A window at each position of one axis, which holds those whose times are near its own."""

    axes: Ints
    back: float | None
    ahead: float | None
    """The greatest differences of time that it takes in, which are integers if the times are.
    With None, it stops at its own position, even if the next has the same time."""
    min_count: int

    def result_shape(self, shape: Ints) -> Ints:
        return shape


@dataclass(frozen=True, slots=True)
class Group:
    """The positions along the axes that have the same label. The axes are ascending."""

    axes: Ints
    count: int

    def result_shape(self, shape: Ints) -> Ints:
        return _with_one_for(self.axes, self.count, shape)


@dataclass(frozen=True, slots=True)
class Series:
    """A result for each value of a series. That runs along one axis, or through all in C order."""

    axes: Ints

    def result_shape(self, shape: Ints) -> Ints:
        return shape if len(self.axes) == 1 else (math.prod(shape),)


@dataclass(frozen=True, slots=True)
class Scan(Series):
    """All values up to each position."""

    limit: float = math.inf
    """How many positions back the last value may lie."""


class BackScan(Scan):
    """All values from each position on."""

    __slots__ = ()


@dataclass(frozen=True, slots=True)
class Decay(Scan):
    """Each position multiplies the weights of the values before it by 1 - alpha."""

    alpha: float | None = None
    """None if the data has one for each value."""
    min_weight: float = 0


@dataclass(frozen=True, slots=True)
class Rank(Series):
    """Each value among all of its series."""

    method: str
    """For equal values, as `scipy.stats.rankdata` names it."""
    is_share: bool
    """Whether ranks are divided by the count, or for "dense" by that of the distinct values."""


@dataclass(frozen=True, slots=True)
class Pairs:
    """Any two series that differ only on the last of the other axes."""

    axes: Ints
    min_count: int

    def result_shape(self, shape: Ints) -> Ints:
        *others, series = Reduce(self.axes).kept(shape)
        return (*others, series, series)


AnyWindows = Windows | Period
Over = Reduce | AnyWindows | Group | Series | Pairs
