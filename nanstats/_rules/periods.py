"""Which positions the windows along one axis hold."""

import numpy as np

from nanstats._rules.over import AnyWindows, Period
from nanstats._rules.space import Array


def _extents(times: Array, positions: Array, reach: float | None, direction: int) -> Array:
    """How many positions each window has on one side of its own."""
    found, step = np.zeros_like(positions), 1
    if reach is None:
        return found
    ticks = times if times.dtype.kind == "f" else times.view(np.uint64)

    def takes_in(steps: Array) -> Array:
        others = positions + direction * steps
        own, other = ticks[positions], ticks.take(others, mode="clip")
        is_near = (other - own if direction > 0 else own - other) <= reach
        return is_near & (others >= 0) & (others < len(times))  # type: ignore[no-any-return]

    while takes_in(found + step).any():
        step *= 2
    while step := step // 2:
        found += step * takes_in(found + step)
    return found


def bounds(
    over: AnyWindows, times: Array | None, positions: Array, length: int
) -> tuple[Array, Array]:
    """The first position of each of these windows, and the one after its last."""
    if isinstance(over, Period):
        assert times is not None
        back = _extents(times, positions, over.back, -1)
        return positions - back, positions + 1 + _extents(times, positions, over.ahead, 1)
    starts = positions - over.before[0]
    return np.maximum(starts, 0), np.minimum(starts + over.sizes[0], length)
