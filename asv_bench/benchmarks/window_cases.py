"""The cases of the moving, filtered and grouped quantiles."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import nanstats

from .cases import Case, Rng, few_holes, noise, redrawn, scenes, table, temperature


def walk(rng: Rng, shape: tuple[int, ...]) -> np.ndarray:
    """Prices, with a few gaps."""
    return rng.standard_normal(shape).cumsum(-1) + 0 * few_holes(rng, shape)


def whole(rng: Rng, shape: tuple[int, ...]) -> np.ndarray:
    """SciPy's filters cannot skip anything."""
    return noise(rng, shape, 0)


@dataclass(frozen=True)
class WindowCase:
    kind: str
    size: int
    """Of a window, or the number of groups."""
    data: Case
    is_periodic: bool = False
    """Whether the labels go round, as days of the year do."""

    @property
    def name(self) -> str:
        return f"{self.kind} {self.size}: {self.data.name}"

    def redrawn(self, rng: Rng) -> "WindowCase":
        size = round(self.size * 1.3 ** rng.uniform(-1, 1)) | (self.kind == "filter")
        return replace(self, size=size, data=redrawn(self.data, rng))

    def make(self, rng: Rng) -> tuple[np.ndarray, np.ndarray | None]:
        """The values, and any labels."""
        a = self.data.make(rng)
        if self.kind != "group":
            return a, None
        n = a.shape[self.data.axis]
        return a, np.arange(n) % self.size if self.is_periodic else rng.integers(self.size, size=n)

    def run(self, a: Any, labels: Any) -> Any:
        q, axis = self.data.q, self.data.axis
        if self.kind == "filter":
            return nanstats.nanmedian_filter(a, self.size)
        if self.kind == "group" and q is None:
            return nanstats.group_nanmedian(a, labels, axis)
        if self.kind == "group":
            return nanstats.group_nanquantile(a, labels, q, axis)
        if q is None:
            return nanstats.move_median(a, self.size, 1, axis)
        return nanstats.move_quantile(a, q, self.size, 1, axis)


_SERIES = Case("series", noise, (2_000_000,), "f8", 0)
_CUBE = Case("climate", temperature, (3650, 30, 40), "f4", 0)

WINDOW_CASES = [
    *(WindowCase("move", n, _SERIES) for n in (3, 8, 21, 45, 100, 1000, 10_000)),
    *(WindowCase("move", n, Case("prices", walk, (2_000_000,), "f8", 0)) for n in (20, 250, 5000)),
    *(WindowCase("move", n, Case("series", noise, (3_000_000,), "f4", 0)) for n in (5, 60, 600)),
    *(
        WindowCase("move", n, replace(_SERIES, quantiles=q))
        for n, q in [(30, 1), (500, 1), (200, 5)]
    ),
    *(WindowCase("move", n, _CUBE) for n in (7, 31, 365)),
    WindowCase("move", 12, Case("table", table, (300_000, 8), "f8", 0)),
    WindowCase("move", 200, Case("table", table, (20_000, 130), "f8", 0)),
    WindowCase("move", 5, Case("table", table, (100_000, 24), "f8", 1)),
    WindowCase("move", 50, Case("table", table, (5000, 500), "f8", 1)),
    *(WindowCase("filter", n, Case("image", whole, (1100, 1300), "f4", None)) for n in (3, 7, 15)),
    WindowCase("filter", 5, Case("image", whole, (1100, 1300), "f8", None)),
    WindowCase("filter", 3, Case("satellite", scenes, (100, 110, 120), "u1", None)),
    *(WindowCase("filter", n, Case("signal", whole, (2_000_000,), "f8", None)) for n in (9, 501)),
    *(
        WindowCase("group", n, Case("series", noise, (4_000_000,), "f8", 0))
        for n in (10, 1000, 10**5)
    ),
    WindowCase("group", 10**5, Case("series", noise, (1_000_000,), "f8", 0)),
    WindowCase("group", 300, Case("series", noise, (4_000_000,), "f4", 0, 3)),
    WindowCase("group", 365, replace(_CUBE, quantiles=1), True),
    WindowCase("group", 12, _CUBE, True),
    WindowCase("group", 50, Case("table", table, (300_000, 8), "f8", 0)),
    WindowCase("group", 2000, Case("table", table, (100_000, 40), "f8", 0)),
    WindowCase("group", 24, Case("table", table, (400, 8760), "f8", 1), True),
]
