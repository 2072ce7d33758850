"""Medians and quantiles along axes."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import nanstats

from .case import Case, Input, Step
from .data import (
    PATTERNS,
    deep_scenes,
    durations,
    few_holes,
    frames,
    noise,
    rain,
    scenes,
    table,
    temperature,
)
from .modules import bottleneck, numbagg, reducers, scipy

UNBIASED = "median_unbiased"


def _windows(a: np.ndarray, p: Input) -> np.ndarray:
    return sliding_window_view(a, p.window)


def _sliced(a: np.ndarray, p: Input) -> np.ndarray:
    margin = a.shape[1] // 18 + 1
    return a[:, margin:-margin:2, ::2]


INPUTS = [
    Input("stack", frames, (5, 1400, 1500), "f4", 0),
    Input("stack", frames, (16, 1024, 1024), "f4", 0),
    Input("stack", frames, (31, 700, 650), ">f4", 0),
    Input("stack", frames, (100, 512, 512), "f4", 0),
    Input("stack", frames, (190, 250, 310), "f4", 0),
    Input("tiles", noise, (2500, 4096), "f4", -1),
    Input("tiles", noise, (40, 64, 50, 64), "f4", (1, 3)),
    Input("image", few_holes, (1100, 1000), "f4", None),
    Input("image", few_holes, (1100, 1000), "f8", None),
    Input("image", few_holes, (4000, 5000), "f4", None),
    Input("image", few_holes, (4000, 5000), "f8", None),
    Input("image", few_holes, (9000, 11000), "f4", None),
    Input("image", few_holes, (3000, 3500), "f4", None, 3),
    Input("image", few_holes, (3000, 3500), "f4", None, 99),
    Input("climate", temperature, (50, 360, 400), "f4", 0, 1),
    Input("climate", temperature, (365, 150, 180), "f4", 0),
    Input("climate", temperature, (365, 150, 180), "f4", 0, 99, UNBIASED),
    Input("climate", temperature, (1800, 70, 90), "f4", 0, 3, UNBIASED),
    Input("climate", temperature, (11000, 30, 40), "f4", 0, 1),
    Input("climate", temperature, (29000, 20, 25), "f4", 0, 19, UNBIASED),
    Input("rain", rain, (3650, 50, 60), "f4", 0, 5),
    Input("satellite", deep_scenes, (24, 700, 700), "u2", 0, nodata=0),
    Input("satellite", deep_scenes, (140, 300, 300), "i2", 0, 3, nodata=0),
    Input("satellite", scenes, (60, 450, 450), "u1", 0, nodata=0),
    Input("table", table, (1_000_000, 3), "f8", 1),
    Input("table", table, (1_000_000, 3), "f8", 0),
    Input("table", table, (400_000, 20), "f8", 1),
    Input("table", table, (400_000, 20), "f8", 0, 3),
    Input("table", table, (50_000, 130), "f8", 1),
    Input("table", table, (20_000, 400), "f8", 1, 3),
    Input("table", table, (20_000, 400), "f8", 0),
    Input("table", table, (2500, 2900), "f8", 1),
    Input("table", table, (2500, 2900), "f8", 0, 9),
    Input("table", durations, (100_000, 40), "m8[ns]", 1),
    Input("sliding", noise, (1_000_000,), "f8", -1, window=7, view=_windows),
    Input("sliding", noise, (20_000,), "f8", -1, window=500, view=_windows),
    Input("learning", few_holes, (64, 1_000_000), "f4", 1),
    Input("learning", few_holes, (16, 1_000_000), "f2", 1, 1),
    Input("learning", few_holes, (20_000_000,), "f2", None),
    Input("fortran", noise, (60, 400, 420), "f4", 0, view=lambda a, p: np.asfortranarray(a)),
    Input("middle axis", noise, (300, 75, 410), "f4", 1),
    Input("sliced", noise, (40, 900, 900), "f4", 0, view=_sliced),
    *(Input(name, data, (10_000_000,), "f8", None) for name, data in PATTERNS.items()),
    *(Input(name, data, (2000, 3000), "f4", 1) for name, data in PATTERNS.items()),
    *(Input("loop", noise, (n,), "f8", None) for n in (10, 100, 1000, 10_000, 100_000)),
    Input("loop", noise, (1000,), "f8", None, 3),
    Input("loop", noise, (30_000,), "f4", None, 9),
    Input("small", noise, (100, 10), "f8", 1),
    Input("small", noise, (100, 10), "f8", 0),
    Input("small", noise, (11, 60, 60), "f4", 0),
    Input("small", noise, (600, 500), "f8", 1, 2),
]


def sweep(dtype: str, quantiles: int, items: int = 8_000_000) -> Iterator[Input]:
    """Slice lengths from 2 to ten million, in both layouts."""
    for n in np.geomspace(2, 1e7, 27).round().astype(int).tolist():
        slices = max(2, items // n)
        yield Input("sweep", noise, (slices, n), dtype, 1, quantiles)
        yield Input("sweep", noise, (n, slices), dtype, 0, quantiles)


def function(p: Input) -> str:
    return "nanquantile" if p.quantiles else "nanmedian"


def ours(a: Any, p: Input) -> Any:
    if p.quantiles:
        return nanstats.nanquantile(a, p.q, p.axis, method=p.method, nodata=p.nodata)
    return nanstats.nanmedian(a, p.axis, nodata=p.nodata)


def sort_and_gather(a: np.ndarray, p: Input) -> Any:
    """NumPy's vectorised sort, which puts NaN last, then a gather by each slice's count."""
    axes = np.lib.array_utils.normalize_axis_tuple(
        range(a.ndim) if p.axis is None else p.axis, a.ndim
    )
    rows = np.moveaxis(a, axes, range(-len(axes), 0))
    rows = np.sort(rows.reshape(*rows.shape[: -len(axes)], -1))
    if p.nodata is None:
        first, n = 0, rows.shape[-1] - np.count_nonzero(np.isnan(rows), axis=-1, keepdims=True)
    else:  # In these cases, nodata is below all values.
        first = np.count_nonzero(rows == p.nodata, axis=-1, keepdims=True)
        n = rows.shape[-1] - first
    fractions = np.atleast_1d(0.5 if p.q is None else p.q)
    rank = (n - 1) * fractions if p.method == "linear" else (n + 1 / 3) * fractions - 2 / 3
    rank = np.clip(first + rank, first, first + n - 1)
    low = rank.astype(np.intp)
    lower = np.take_along_axis(rows, low, -1)
    upper = np.take_along_axis(rows, np.ceil(rank).astype(np.intp), -1)
    result = lower + (upper - lower) * (rank - low)
    if p.nodata is not None:
        result = np.where(n > 0, result, np.nan)
    return np.moveaxis(result, -1, 0) if np.ndim(p.q) else result[..., 0]


def with_scipy(a: np.ndarray, p: Input) -> Any:
    levels = np.asarray(0.5 if p.q is None else p.q, a.dtype.newbyteorder("="))
    if p.axis is None or not levels.ndim:
        result = scipy.stats.quantile(a, levels, method=p.method, axis=p.axis, nan_policy="omit")
        return result.ravel() if levels.ndim else result
    levels = levels.reshape([-1 if i == p.axis % a.ndim else 1 for i in range(a.ndim)])
    result = scipy.stats.quantile(a, levels, method=p.method, axis=p.axis, nan_policy="omit")
    return np.moveaxis(result, p.axis, 0)


MEDIANS: dict[str, Step] = {
    "reducers": lambda a, p: reducers.nanmedian(a, p.axis),
    "bottleneck": lambda a, p: bottleneck.nanmedian(a, p.axis),
    "numbagg": lambda a, p: numbagg.nanmedian(a, axis=p.axis),
    "NumPy": lambda a, p: np.nanmedian(a, p.axis),
}
LINEAR_QUANTILES: dict[str, Step] = {
    "reducers": lambda a, p: reducers.nanquantile(a, p.q, p.axis),
    "numbagg": lambda a, p: numbagg.nanquantile(a, p.q, axis=p.axis),
}


def through_nan(peer: Step) -> Step:
    """No peer knows `nodata`, so their users convert first."""
    return lambda a, p: peer(np.where(a == p.nodata, np.float32("nan"), a), p)


def peers(p: Input) -> dict[str, Step]:
    found: dict[str, Step] = {"SciPy": with_scipy}
    if p.quantiles:
        found |= LINEAR_QUANTILES if p.method == "linear" else {}
        found["NumPy"] = lambda a, p: np.nanquantile(a, p.q, p.axis, method=p.method)
    else:
        found |= MEDIANS
    if p.nodata is not None:
        found = {name: through_nan(peer) for name, peer in found.items()}
    return {"sort": sort_and_gather, **found}


def cases(inputs: list[Input]) -> Iterator[Case]:
    for p in inputs:
        items = p.size * (p.window or 1)
        size = "under 1,000" if items < 1e3 else "1,000 to 10^6" if items < 1e6 else "10^6 and more"
        yield Case(f"order/{size}", function(p), p, ours, peers(p))
