"""The arithmetic of exact selection in two passes, for one slice.

The first pass makes a sketch: evenly spaced order statistics, which bound the rank of any value.
That gives each wanted rank a bracket. The second pass counts the values below and at the brackets'
ends, and keeps those strictly inside. Their number is bounded whatever the order or the ties.
"""

from typing import Any, NamedTuple

import numpy as np

from nanstats._dask.passes import CHANGED
from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.space import AnyArray, Array


def _flipped(bits: AnyArray) -> AnyArray:
    return bits ^ (bits >> 8 * bits.itemsize - 1 & np.iinfo(bits.dtype).max)


def keys_of(values: AnyArray) -> AnyArray:
    """Integers in the order of the values, with -0 before +0 as in the kernels."""
    letter = dtypes.kind(values.dtype)
    bits = values.view(f"{'u' if letter in 'bu' else 'i'}{values.itemsize}")
    return _flipped(bits) if letter == "f" else bits


def values_of(keys: Array, dtype: DType) -> Array:
    values: Array = (_flipped(keys) if dtypes.kind(dtype) == "f" else keys).view(dtype)
    return values


class Sketch(NamedTuple):
    """For any x, the weight of the keys up to x is at most `slack` short of the values' count."""

    keys: Array
    """Ascending, from the least to the greatest value."""
    weights: Array
    slack: int
    is_poisoned: bool
    """Whether there is a NaN that is not to be skipped."""

    @classmethod
    def of(cls, samples: Array, ranks: Array, is_poisoned: bool) -> "Sketch":
        weights = np.diff(ranks, prepend=-1)
        return cls(keys_of(samples), weights, int(weights.max(initial=1)) - 1, is_poisoned)

    @property
    def total(self) -> int:
        return int(self.weights.sum())

    def brackets(self, low: Array, high: Array) -> "Brackets":
        """Around the ranks from each `low` to its `high`."""
        reached = np.cumsum(self.weights)
        starts = self.keys[np.searchsorted(reached, low + 1 - self.slack)]
        ends = self.keys[np.searchsorted(reached, high + 1)]
        edges = np.union1d(starts, ends)
        opened, closed = (np.searchsorted(np.sort(x), edges, "right") for x in (starts, ends))
        return Brackets(edges, (opened > closed)[:-1])


def merged_sketch(sketches: list[Sketch], max_keys: int) -> Sketch:
    keys = np.concatenate([one.keys for one in sketches])
    order = np.argsort(keys, kind="stable")
    keys, weights = keys[order], np.concatenate([one.weights for one in sketches])[order]
    slack = sum(one.slack for one in sketches)
    if len(keys) > max_keys:
        reached = np.cumsum(weights)
        marks = np.linspace(0, reached[-1], max_keys).astype(np.int64)
        chosen = np.union1d(np.searchsorted(reached, marks), [len(keys) - 1])
        joined = np.diff(reached[chosen], prepend=0)
        slack += int((joined - weights[chosen]).max())
        keys, weights = keys[chosen], joined
    return Sketch(keys, weights, slack, any(one.is_poisoned for one in sketches))


class Brackets(NamedTuple):
    edges: Array
    is_wanted: Array
    """For each gap between two edges."""

    def tally(self, xp: Any, keys: AnyArray, to_numpy: Any) -> "Tally":
        """Of some keys, which it may reorder."""
        keys.sort()
        edges = xp.asarray(self.edges)
        below, up_to = (to_numpy(xp.searchsorted(keys, edges, side=s)) for s in ("left", "right"))
        gaps = zip(up_to[:-1][self.is_wanted], below[1:][self.is_wanted], strict=True)
        inside = xp.concatenate([keys[:0], *(keys[start:end] for start, end in gaps)])
        return Tally(below, up_to, to_numpy(inside))

    def select(self, tally: "Tally", ranks: Array) -> Array:
        below, up_to, inside = tally
        sizes = np.append((below[1:] - up_to[:-1]) * self.is_wanted, 0)
        at = np.searchsorted(below, ranks, "right") - 1
        beyond = ranks - up_to[at]
        if (at < 0).any() or (beyond >= sizes[at]).any():
            raise RuntimeError(CHANGED)
        keys: Array = self.edges[at]
        keys[beyond >= 0] = np.sort(inside)[((np.cumsum(sizes) - sizes)[at] + beyond)[beyond >= 0]]
        return keys


class Tally(NamedTuple):
    below: Array
    up_to: Array
    """Both count the values, for each edge."""
    inside: Array
    """The keys in the wanted gaps."""


def merged_tally(tallies: list[Tally]) -> Tally:
    below, up_to, inside = zip(*tallies, strict=True)
    return Tally(np.sum(below, axis=0), np.sum(up_to, axis=0), np.concatenate(inside))
