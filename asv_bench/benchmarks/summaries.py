"""Sums, moments, extremes and robust statistics."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import nanstats

from .case import Call, Case, Input, Step
from .data import few_holes, frames, noise, scenes, table, temperature, without_empty_slices
from .modules import along_axis, astropy, bottleneck, mojagg, numbagg, reducers, scipy

SUMMARIES = ["nansum", "nanmean", "nanstd", "nanmax", "nanargmin", "nancount"]
LIBRARIES = {
    "mojagg": mojagg,
    "numbagg": numbagg,
    "reducers": reducers,
    "bottleneck": bottleneck,
    "NumPy": np,
}

INPUTS = [
    Input("stack", frames, (7, 1300, 1400), "f4", 0),
    Input("stack", frames, (100, 400, 410), "f4", 0),
    Input("stack", frames, (31, 700, 650), ">f4", 0),
    Input("climate", temperature, (11000, 30, 40), "f4", 0),
    Input("tiles", noise, (3000, 4096), "f4", -1),
    Input("middle axis", noise, (300, 75, 410), "f4", 1),
    Input("image", few_holes, (4000, 4100), "f4", None),
    Input("satellite", scenes, (60, 450, 450), "i2", 0),
    Input("table", table, (400_000, 20), "f8", 1),
    Input("table", table, (400_000, 20), "f8", 0),
    Input("table", table, (50_000, 130), "f8", 1),
    Input("table", table, (2_000_000, 3), "f8", 1),
    Input("table", table, (2_000_000, 3), "f8", 0),
    Input("loop", noise, (100,), "f8", None),
]


def peers(name: str) -> dict[str, Call | Step]:
    options = {"ddof": 0} if name in ("nanstd", "nanvar") else {}
    found = {label: along_axis(module, name, **options) for label, module in LIBRARIES.items()}
    if name == "nancount":
        found["NumPy"] = Call(lambda a, p: np.count_nonzero(a == a, p.axis))
    return found


def two_medians(nanmedian: Any, a: np.ndarray, p: Input) -> Any:
    center = nanmedian(a, p.axis)
    if p.axis is not None:
        center = np.expand_dims(center, p.axis)
    return nanmedian(abs(a - center), p.axis)


def as_stack(a: np.ndarray, p: Input) -> np.ndarray:
    return a.reshape(-1, 1) if p.axis is None else np.moveaxis(a, p.axis, 0)


def clipped_by_reducers(a: np.ndarray, p: Input) -> np.ndarray:
    return np.where(reducers.sigclip_mask(as_stack(a, p)), np.nan, as_stack(a, p))


def clipped_by_astropy(a: np.ndarray, p: Input) -> np.ndarray:
    """Without an axis it would drop the clipped values, where we put NaN."""
    axis = tuple(range(a.ndim)) if p.axis is None else p.axis
    return astropy.sigma_clip(a, axis=axis, masked=False)


KEEPS_CLIPPED = "it never takes a clipped value back"
ROBUST: dict[str, dict[str, Call | Step]] = {
    "nanmad": {
        "reducers": lambda a, p: two_medians(reducers.nanmedian, a, p),
        "astropy": along_axis(astropy, "median_absolute_deviation", ignore_nan=True),
        "SciPy": lambda a, p: scipy.stats.median_abs_deviation(a, p.axis, nan_policy="omit"),
    },
    "sigma_clipped_stats": {
        "reducers": Call(
            lambda a, p: reducers.sigclip_combine(as_stack(a, p), combine="mean"),
            differs=f"it gives only the mean, and {KEEPS_CLIPPED}",
        ),
        "astropy": along_axis(astropy, "sigma_clipped_stats"),
    },
    "sigma_clip": {
        "reducers": Call(clipped_by_reducers, differs=KEEPS_CLIPPED),
        "astropy": clipped_by_astropy,
    },
}


def summary(family: str, name: str, p: Input) -> Case:
    p = replace(p, view=without_empty_slices) if "arg" in name else p
    return Case(family, name, p, along_axis(nanstats, name), peers(name))


def cases() -> Iterator[Case]:
    for p in INPUTS:
        is_small = p.size < 10**6
        for name in SUMMARIES:
            yield summary("summaries/small" if is_small else "summaries/large", name, p)
        for name, others in ROBUST.items():
            family = "robust/small" if is_small else f"robust/{name}"
            yield Case(family, name, p, along_axis(nanstats, name), others)
