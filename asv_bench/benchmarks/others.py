"""fmax, index_fill and the determinants."""

from collections.abc import Iterator
from typing import Any

import numpy as np

import nanstats

from .case import Call, Case, Data, Input, Shape, Step
from .data import counts, matrices, noise
from .modules import scipy, torch

N, SIDE = 12_000_000, 3001
SECOND_SHAPES = {
    "array": lambda shape: shape,
    "row": lambda shape: shape[1:],
    "column": lambda shape: (shape[0], 1),
}


def data_for(dtype: str) -> Data:
    return noise if dtype[0] == "f" else counts


def pair(shape: Shape, dtype: str, second: str = "array", second_dtype: str = "") -> Input:
    def view(a: np.ndarray, p: Input) -> tuple[np.ndarray, Any]:
        if second == "scalar":
            return a, 0.0
        other = data_for(dtype)(p.rng(), SECOND_SHAPES[second](p.shape))
        return a, other.astype(second_dtype or dtype)

    label = f"with {second_dtype or dtype} {second}"
    return Input(label, data_for(dtype), shape, dtype, view=view)


def indexed(shape: Shape, dtype: str, axis: int, share: float) -> Input:
    def view(a: np.ndarray, p: Input) -> tuple[np.ndarray, np.ndarray]:
        n = p.shape[axis]
        return a, p.rng().permutation(n)[: max(1, int(share * n))]

    return Input(f"{share:.0%} of", noise, shape, dtype, axis, view=view)


def batch(count: int, n: int, dtype: str) -> Input:
    if count == 1:
        return Input("", matrices, (n, n), dtype)
    return Input("", matrices, (count, n, n), dtype, fixed_axes=2)


PAIRS = [
    *(pair((N,), dtype, second) for dtype in ("f2", "f4") for second in ("array", "scalar")),
    pair((N,), "f4", second_dtype="f8"),
    *(pair((N,), dtype) for dtype in ("f8", "u1", "i4")),
    pair((N // 10,), "f4"),
    *(pair((SIDE, 4000), "f4", second) for second in ("row", "column")),
    pair((N // 3, 3), "f4", "row"),
    *(pair((size,), "f8") for size in (10, 10_000)),
]
INDEXED = [
    indexed((SIDE, 4000), "f4", 0, 0.1),
    indexed((SIDE, 4000), "f4", 1, 0.1),
    indexed((SIDE // 10, 200, 200), "f8", 1, 0.5),
    indexed((N // 3, 3), "f2", 1, 0.34),
    indexed((N // 3, 3), "f4", 0, 0.05),
    indexed((N,), "f4", 0, 0.05),
]
DETERMINANTS = [
    *(
        ("small matrices", name, batch(2_000_000 // n**2, n, dtype))
        for n in (2, 3, 4, 6, 8, 11, 16, 23, 32)
        for dtype in ("f4", "f8")
        for name in ("det", "slogdet")
    ),
    *(("one matrix", "det", batch(1, n, "f8")) for n in (3, 16, 32, 50, 300, 1500)),
    ("one matrix", "slogdet", batch(1, 3, "f8")),
    ("one matrix", "slogdet", batch(1, 1000, "f4")),
    ("one matrix", "det", batch(1, 300, "c16")),
    ("other matrices", "det", batch(20_000, 4, "c16")),
    ("other matrices", "det", batch(500, 64, "f8")),
]


def tensors(x: tuple[Any, ...], p: Input) -> list[Any]:
    return [torch.tensor(part) for part in x]


def copied(x: tuple[np.ndarray, np.ndarray], p: Input) -> tuple[np.ndarray, np.ndarray]:
    """A call that writes in place must not change the input of the next."""
    return x[0].copy(), x[1]


def assign(a: np.ndarray, index: np.ndarray, axis: int, value: float) -> np.ndarray:
    a[(*[slice(None)] * axis, index)] = value
    return a


def pairwise(family: str, name: str, p: Input) -> Case:
    peers = {
        "NumPy": lambda x, p: getattr(np, name)(*x),
        "PyTorch": Call(lambda x, p: getattr(torch, name)(*x), tensors),
    }
    return Case(family, name, p, lambda x, p: getattr(nanstats, name)(*x), peers)


def fill(name: str, p: Input, by_numpy: Step) -> Case:
    ours = Call(lambda x, p: getattr(nanstats, name)(*x, p.axis, 7), copied)
    by_torch = Call(lambda x, p: getattr(x[0], name)(p.axis, x[1], 7), tensors)
    peers = {"NumPy": Call(by_numpy, copied), "PyTorch": by_torch}
    return Case(f"others/{name}", name, p, ours, peers)


def determinant(family: str, name: str, p: Input) -> Case:
    peers = {
        "NumPy": lambda a, p: getattr(np.linalg, name)(a),
        "PyTorch": Call(lambda x, p: getattr(torch.linalg, name)(x), lambda a, p: torch.tensor(a)),
    }
    if name == "det":
        peers["SciPy"] = lambda a, p: scipy.linalg.det(a)
    return Case(f"others/{family}", name, p, lambda a, p: getattr(nanstats, name)(a), peers)


def cases() -> Iterator[Case]:
    for p in PAIRS:
        kind = ", small" if p.size < 10**6 else ", float16" if p.dtype == "f2" else ""
        yield pairwise(f"others/fmax{kind}", "fmax", p)
    for p in INDEXED:
        yield fill("index_fill", p, lambda x, p: assign(x[0].copy(), x[1], p.axis, 7))
        yield fill("index_fill_", p, lambda x, p: assign(*x, p.axis, 7))
    for family, name, p in DETERMINANTS:
        yield determinant(family, name, p)
