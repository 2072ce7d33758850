"""The benchmark cases, for asv and for the comparison with other libraries."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import nanstats

Shape = tuple[int, ...]
Rng = np.random.Generator


def noise(rng: Rng, shape: Shape, missing: float = 0.1) -> np.ndarray:
    values = rng.standard_normal(shape, dtype=np.float32).astype(np.float64)
    values[rng.random(shape, dtype=np.float32) < missing] = np.nan
    return values


def few_holes(rng: Rng, shape: Shape) -> np.ndarray:
    return noise(rng, shape, 0.001)


def frames(rng: Rng, shape: Shape) -> np.ndarray:
    """Sky with bad pixels, and the blank borders that aligning frames leaves."""
    values = 1000 + 30 * noise(rng, shape, 0.01)
    for frame in values:
        frame[: rng.integers(8)] = frame[:, : rng.integers(8)] = np.nan
    return values


def _blank_sea(rng: Rng, values: np.ndarray) -> np.ndarray:
    cells = values.reshape(len(values), -1)
    cells[:, np.sin(np.arange(cells.shape[1]) / 23 + rng.random()) > 0] = np.nan
    return values


def temperature(rng: Rng, shape: Shape) -> np.ndarray:
    season = 10 * np.sin(np.arange(shape[0]) / 58).reshape(-1, *[1] * (len(shape) - 1))
    return _blank_sea(rng, 285 + season + 4 * noise(rng, shape, 0))


def rain(rng: Rng, shape: Shape) -> np.ndarray:
    return _blank_sea(rng, np.round(np.maximum(noise(rng, shape, 0) - 0.5, 0) ** 2 * 9, 1))


def scenes(rng: Rng, shape: Shape) -> np.ndarray:
    """Reflectances from 1 to 250, and 0 under patches of cloud."""
    values = np.clip(120 + 30 * noise(rng, shape, 0), 1, 250)
    cloud = rng.random((shape[0], shape[1] // 16 + 1, shape[2] // 16 + 1)) < 0.5
    values[cloud.repeat(16, 1).repeat(16, 2)[:, : shape[1], : shape[2]]] = 0
    return values


def deep_scenes(rng: Rng, shape: Shape) -> np.ndarray:
    return 40 * scenes(rng, shape)


def table(rng: Rng, shape: Shape) -> np.ndarray:
    """Columns that start at different rows."""
    values = rng.standard_normal(shape)
    values[np.arange(shape[0])[:, None] < rng.integers(shape[0] // 5 + 1, size=shape[1])] = np.nan
    return values


def durations(rng: Rng, shape: Shape) -> np.ndarray:
    return 1e9 * table(rng, shape)


def _pattern(make: Callable[[np.ndarray], np.ndarray]) -> Callable[[Rng, Shape], np.ndarray]:
    return lambda rng, shape: make(np.broadcast_to(np.arange(float(shape[-1])), shape))


PATTERNS = {
    "sorted": _pattern(lambda i: i),
    "reversed": _pattern(lambda i: -i),
    "constant": _pattern(lambda i: 0 * i + 1),
    "organ pipe": _pattern(lambda i: np.minimum(i, i[..., ::-1])),
    "periodic": _pattern(lambda i: i % 64),
    "tied": lambda rng, shape: np.round(noise(rng, shape) * 2),
}


@dataclass(frozen=True)
class Case:
    family: str
    data: Callable[[Rng, Shape], np.ndarray]
    shape: Shape
    dtype: str
    axis: int | Shape | None
    quantiles: int = 0
    """How many; 0 is the median."""
    method: str = "linear"
    nodata: int | None = None
    view: Callable[[np.ndarray], np.ndarray] = np.asarray

    @property
    def q(self) -> Any:
        if self.quantiles < 2:
            return 0.9 if self.quantiles else None
        return np.arange(1, self.quantiles + 1) / (self.quantiles + 1)

    @property
    def name(self) -> str:
        statistic = f"{self.quantiles} q" if self.quantiles else "median"
        shape = "x".join(map(str, self.shape))
        return f"{self.family} {shape} {self.dtype} axis={self.axis} {statistic}"

    def make(self, rng: Rng) -> np.ndarray:
        return self.view(self.data(rng, self.shape).astype(self.dtype, order="C"))

    def inputs(self, rng: Rng) -> list[np.ndarray]:
        """Several if they are small: a branch predictor would learn a single one."""
        first = self.make(rng)
        return [first, *(self.make(rng) for _ in range(400_000 // first.size))]

    def run(self) -> Callable[[np.ndarray], Any]:
        axis, q, method, nodata = self.axis, self.q, self.method, self.nodata
        if q is None:
            return lambda a: nanstats.nanmedian(a, axis, nodata=nodata)
        return lambda a: nanstats.nanquantile(a, q, axis, method=method, nodata=nodata)


def _windows(width: int) -> Callable[[np.ndarray], np.ndarray]:
    return lambda a: sliding_window_view(a, width)


UNBIASED = "median_unbiased"

CASES = [
    Case("stack", frames, (5, 1400, 1500), "f4", 0),
    Case("stack", frames, (16, 1024, 1024), "f4", 0),
    Case("stack", frames, (31, 700, 650), ">f4", 0),
    Case("stack", frames, (100, 512, 512), "f4", 0),
    Case("stack", frames, (190, 250, 310), "f4", 0),
    Case("tiles", noise, (2500, 4096), "f4", -1),
    Case("tiles", noise, (40, 64, 50, 64), "f4", (1, 3)),
    Case("image", few_holes, (1100, 1000), "f4", None),
    Case("image", few_holes, (1100, 1000), "f8", None),
    Case("image", few_holes, (4000, 5000), "f4", None),
    Case("image", few_holes, (4000, 5000), "f8", None),
    Case("image", few_holes, (9000, 11000), "f4", None),
    Case("image", few_holes, (3000, 3500), "f4", None, 3),
    Case("image", few_holes, (3000, 3500), "f4", None, 99),
    Case("climate", temperature, (50, 360, 400), "f4", 0, 1),
    Case("climate", temperature, (365, 150, 180), "f4", 0),
    Case("climate", temperature, (365, 150, 180), "f4", 0, 99, UNBIASED),
    Case("climate", temperature, (1800, 70, 90), "f4", 0, 3, UNBIASED),
    Case("climate", temperature, (11000, 30, 40), "f4", 0, 1),
    Case("climate", temperature, (29000, 20, 25), "f4", 0, 19, UNBIASED),
    Case("rain", rain, (3650, 50, 60), "f4", 0, 5),
    Case("satellite", deep_scenes, (24, 700, 700), "u2", 0, nodata=0),
    Case("satellite", deep_scenes, (140, 300, 300), "i2", 0, 3, nodata=0),
    Case("satellite", scenes, (60, 450, 450), "u1", 0, nodata=0),
    Case("table", table, (1_000_000, 3), "f8", 1),
    Case("table", table, (1_000_000, 3), "f8", 0),
    Case("table", table, (400_000, 20), "f8", 1),
    Case("table", table, (400_000, 20), "f8", 0, 3),
    Case("table", table, (50_000, 130), "f8", 1),
    Case("table", table, (20_000, 400), "f8", 1, 3),
    Case("table", table, (20_000, 400), "f8", 0),
    Case("table", table, (2500, 2900), "f8", 1),
    Case("table", table, (2500, 2900), "f8", 0, 9),
    Case("table", durations, (100_000, 40), "m8[ns]", 1),
    Case("window 7", noise, (1_000_000,), "f8", -1, view=_windows(7)),
    Case("window 500", noise, (20_000,), "f8", -1, view=_windows(500)),
    Case("learning", few_holes, (64, 1_000_000), "f4", 1),
    Case("learning", few_holes, (16, 1_000_000), "f2", 1, 1),
    Case("learning", few_holes, (20_000_000,), "f2", None),
    Case("fortran", noise, (60, 400, 420), "f4", 0, view=np.asfortranarray),
    Case("middle axis", noise, (300, 75, 410), "f4", 1),
    Case("sliced", noise, (40, 900, 900), "f4", 0, view=lambda a: a[:, 50:-50:2, ::2]),
    *(Case(name, data, (10_000_000,), "f8", None) for name, data in PATTERNS.items()),
    *(Case(name, data, (2000, 3000), "f4", 1) for name, data in PATTERNS.items()),
    *(Case("loop", noise, (n,), "f8", None) for n in (10, 100, 1000, 10_000, 100_000)),
    Case("loop", noise, (1000,), "f8", None, 3),
    Case("loop", noise, (30_000,), "f4", None, 9),
    Case("small", noise, (100, 10), "f8", 1),
    Case("small", noise, (100, 10), "f8", 0),
    Case("small", noise, (11, 60, 60), "f4", 0),
    Case("small", noise, (600, 500), "f8", 1, 2),
]

# Those that PyTorch can differentiate too.
GRADIENT_CASES = [
    replace(case, method="linear")
    for case in CASES
    if case.dtype[0] == "f" and case.view is np.asarray and 10**6 <= np.prod(case.shape) < 3e7
]


def redrawn(case: Case, rng: Rng) -> Case:
    """A case of the same family with each length changed by up to 40%."""
    shape = tuple(max(2, round(n * 1.4 ** rng.uniform(-1, 1))) for n in case.shape)
    return replace(case, shape=shape)


def sweep(dtype: str, quantiles: int, items: int = 8_000_000) -> list[Case]:
    """Slice lengths from 2 to ten million, in both layouts."""
    cases = []
    for n in np.geomspace(2, 1e7, 27).round().astype(int).tolist():
        slices = max(2, items // n)
        cases.append(Case("sweep", noise, (slices, n), dtype, 1, quantiles))
        cases.append(Case("sweep", noise, (n, slices), dtype, 0, quantiles))
    return cases
