"""Merges axes, so that any array is a table of slices by positions."""

import math
from functools import lru_cache
from typing import NamedTuple

from nanstats._rules.space import AnyArray, Space
from nanstats.gpu.structs import MAX_AXES, Walk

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


def merged(order: list[int], shape: Ints, planes: tuple[Ints, ...]) -> list[tuple[int, Ints]]:
    """Lengths and each plane's strides, fastest first."""
    axes: list[tuple[int, Ints]] = []
    for axis in order:
        strides = tuple(plane[axis] for plane in planes)
        if axes and strides == tuple(axes[-1][0] * stride for stride in axes[-1][1]):
            axes[-1] = axes[-1][0] * shape[axis], axes[-1][1]
        elif shape[axis] > 1:
            axes.append((shape[axis], strides))
    return axes or [(1, (0,) * len(planes))]


def walk_of(axes: list[tuple[int, Ints]]) -> Walk:
    walk = Walk(size=math.prod(length for length, _ in axes), ndim=len(axes))
    for i, (_, strides) in enumerate(axes):
        length, before = axes[i - 1] if i else (1, (0,) * len(strides))
        # With these, the high half of 2 * index * magic, shifted, is index // length.
        walk.shift[i] = (length - 1).bit_length()
        walk.magic[i] = -(-(1 << 63 + walk.shift[i]) // length)
        for plane, stride in enumerate(strides):
            walk.steps[plane][i] = stride - length * before[plane]
    return walk


def by_memory(strides: Ints) -> list[int]:
    """The axes, fastest first. One that is broadcast counts as the slowest."""
    return sorted(range(len(strides)), key=lambda axis: (abs(strides[axis]) or math.inf, -axis))


def in_axis_order(space: Space, array: AnyArray, axes: Ints) -> AnyArray:
    """A view of an array whose last axes were laid out in the order `axes`."""
    if list(axes) == sorted(axes):
        return array
    lead = array.ndim - len(axes)
    return space.xp.permute_dims(
        array, (*range(lead), *(lead + axes.index(i) for i in sorted(axes)))
    )


@lru_cache(256)
def layout_of(shape: Ints, planes: tuple[Ints, ...], axes: Ints, in_order: bool) -> Layout | None:
    """`planes` has the strides of the values, then of any mask. None if there are too many axes."""
    order = by_memory(planes[0])
    kept = [axis for axis in order if axis not in axes]
    slices = merged(kept, shape, planes)
    reduced = sorted(axes, reverse=True) if in_order else [axis for axis in order if axis in axes]
    positions = merged(reduced, shape, planes)
    if max(len(slices), len(positions)) > MAX_AXES:
        return None
    across, along = (abs(group[0][1][0]) or math.inf for group in (slices, positions))
    walks = walk_of(slices), walk_of(positions)
    table = Shape(walks[0].size, walks[1].size, across < along, len(positions) == 1)
    return Layout(table, *walks, tuple(reversed(kept)))
