"""A table's columns as the CPU kernels read them."""

from typing import NamedTuple

from nanstats._rules.space import Array


class Chunk(NamedTuple):
    """A piece of a table's column. It is not empty, and its arrays are native and contiguous."""

    values: Array
    nulls: Array | None = None
    """Booleans, as pandas has them."""
    validity: Array | None = None
    """Packed bits, as Arrow has them."""
    first_bit: int = 0


class ChunkedColumn(list[Chunk]):
    """Chunks of one dtype."""


class ChunkedTable(NamedTuple):
    """For the shortcuts of medians and quantiles, along axis 0 or all axes."""

    stand_in: Array
    """With the shape and the dtype, and no strides."""
    chunks: list[Chunk]
    """Of one column after another."""
