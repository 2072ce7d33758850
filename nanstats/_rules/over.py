"""The shapes: which values each result is taken over."""

from dataclasses import dataclass

Ints = tuple[int, ...]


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
class Group:
    """The positions along one axis that have the same label."""

    axes: Ints
    count: int

    def result_shape(self, shape: Ints) -> Ints:
        return tuple(self.count if axis in self.axes else n for axis, n in enumerate(shape))


Over = Reduce | Windows | Group
