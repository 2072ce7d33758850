"""Merges axes, so that any array is a table of slices by positions."""

import math
from functools import lru_cache
from typing import NamedTuple

from nanstats.gpu.structs import MOST_AXES, Walk

Ints = tuple[int, ...]


class Shape(NamedTuple):
    """What the choice of kernel depends on."""

    slices: int
    length: int
    is_across: bool
    """Whether adjacent slices are closer in memory than adjacent positions."""
    is_flat: bool
    """Whether the positions have one stride."""


class Layout(NamedTuple):
    shape: Shape
    slices: Walk
    positions: Walk
    kept: Ints
    """The kept axes in the order of the slices, slowest first."""


def _merged(order: list[int], shape: Ints, planes: tuple[Ints, ...]) -> list[tuple[int, Ints]]:
    """Lengths and each plane's strides, fastest first."""
    merged: list[tuple[int, Ints]] = []
    for axis in order:
        strides = tuple(plane[axis] for plane in planes)
        if merged and strides == tuple(merged[-1][0] * stride for stride in merged[-1][1]):
            merged[-1] = merged[-1][0] * shape[axis], merged[-1][1]
        elif shape[axis] > 1:
            merged.append((shape[axis], strides))
    return merged or [(1, (0,) * len(planes))]


def _walk(axes: list[tuple[int, Ints]]) -> Walk:
    walk = Walk(size=math.prod(length for length, _ in axes), ndim=len(axes))
    for i, (_, strides) in enumerate(axes):
        length, before = axes[i - 1] if i else (1, (0,) * len(strides))
        # With these, the high half of 2 * index * magic, shifted, is index // length.
        walk.shift[i] = (length - 1).bit_length()
        walk.magic[i] = -(-(1 << 63 + walk.shift[i]) // length)
        for plane, stride in enumerate(strides):
            walk.steps[plane][i] = stride - length * before[plane]
    return walk


@lru_cache(256)
def layout_of(shape: Ints, planes: tuple[Ints, ...], axes: Ints) -> Layout | None:
    """`planes` has the strides of the values, then of any mask. None if there are too many axes."""
    order = sorted(range(len(shape)), key=lambda axis: (abs(planes[0][axis]) or math.inf, -axis))
    kept = [axis for axis in order if axis not in axes]
    slices = _merged(kept, shape, planes)
    positions = _merged([axis for axis in order if axis in axes], shape, planes)
    if max(len(slices), len(positions)) > MOST_AXES:
        return None
    across, along = (abs(group[0][1][0]) or math.inf for group in (slices, positions))
    walks = _walk(slices), _walk(positions)
    table = Shape(walks[0].size, walks[1].size, across < along, len(positions) == 1)
    return Layout(table, *walks, tuple(reversed(kept)))
