"""The cases of fmax, index_fill, det and the gradients, for asv and for the comparison."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import nanstats

from .cases import Rng, Shape, noise

Arguments = tuple[Any, ...]


class Call(NamedTuple):
    family: str
    name: str
    function: Callable[..., Any]
    make: Callable[[Rng], Arguments]


def _values(rng: Rng, shape: Shape, dtype: str) -> np.ndarray:
    return (noise(rng, shape) if dtype[0] == "f" else rng.integers(100, size=shape)).astype(dtype)


def _extreme(shapes: tuple[Shape, Shape | None], dtypes: tuple[str, str]) -> Call:
    def make(rng: Rng) -> Arguments:
        pairs = zip(shapes, dtypes, strict=True)
        return tuple(0.0 if shape is None else _values(rng, shape, dtype) for shape, dtype in pairs)

    family = (
        "fmax, small"
        if np.prod(shapes[0]) < 10**6
        else "fmax, float16"
        if "f2" in dtypes
        else "fmax"
    )
    return Call(family, f"fmax {shapes} {dtypes}", nanstats.fmax, make)


def _fill(function: Callable[..., Any], shape: Shape, dtype: str, axis: int, share: float) -> Call:
    def make(rng: Rng) -> Arguments:
        index = rng.permutation(shape[axis])[: max(1, int(share * shape[axis]))]
        return _values(rng, shape, dtype), index, axis, 7

    name = f"{function.__name__} {shape} {dtype} axis={axis} {share:.0%}"
    return Call(function.__name__, name, function, make)


def _determinants(function: Callable[..., Any], count: int, n: int, dtype: str) -> Call:
    def make(rng: Rng) -> Arguments:
        a = rng.standard_normal((count, n, n)) * (2.7 / n) ** 0.5
        return ((a if count > 1 else a[0]).astype(dtype),)

    family = (
        "one matrix"
        if count == 1
        else "small matrices"
        if n <= 32 and dtype[0] == "f"
        else "other matrices"
    )
    return Call(family, f"{function.__name__} {count}x{n}x{n} {dtype}", function, make)


def calls(scale: float = 1) -> list[Call]:
    """`scale` changes the sizes of the large ones."""
    n, side, both = int(scale * 12_000_000), int(scale * 3001), (nanstats.det, nanstats.slogdet)
    return [
        *(_extreme(((n,), (n,)), (dtype, dtype)) for dtype in ("f2", "f4", "f8", "u1", "i4")),
        *(_extreme(((n,), None), (dtype, dtype)) for dtype in ("f2", "f4")),
        _extreme(((n // 10,), (n // 10,)), ("f4", "f4")),
        _extreme(((n,), (n,)), ("f4", "f8")),
        *(_extreme(((side, 4000), shape), ("f4", "f4")) for shape in [(4000,), (side, 1)]),
        _extreme(((n // 3, 3), (3,)), ("f4", "f4")),
        *(_extreme(((size,), (size,)), ("f8", "f8")) for size in (10, 10_000)),
        *(
            _fill(function, *case)
            for function in (nanstats.index_fill, nanstats.index_fill_)
            for case in [
                ((side, 4000), "f4", 0, 0.1),
                ((side, 4000), "f4", 1, 0.1),
                ((side // 10, 200, 200), "f8", 1, 0.5),
                ((n // 3, 3), "f2", 1, 0.34),
                ((n // 3, 3), "f4", 0, 0.05),
                ((n,), "f4", 0, 0.05),
            ]
        ),
        *(
            _determinants(function, int(scale * 2_000_000) // order**2, order, dtype)
            for order in (2, 3, 4, 6, 8, 11, 16, 23, 32)
            for function in both
            for dtype in ("f4", "f8")
        ),
        *(_determinants(nanstats.det, 1, order, "f8") for order in (3, 16, 32, 50, 300, 1500)),
        _determinants(nanstats.slogdet, 1, 3, "f8"),
        _determinants(nanstats.slogdet, 1, 1000, "f4"),
        _determinants(nanstats.det, 1, 300, "c16"),
        _determinants(nanstats.det, 20_000, 4, "c16"),
        _determinants(nanstats.det, 500, 64, "f8"),
    ]
