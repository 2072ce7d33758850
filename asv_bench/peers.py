"""The other libraries' ways to compute a case, each at its defaults."""

from collections.abc import Callable
from typing import Any

import bottleneck
import numbagg
import numpy as np
import reducers
import scipy.stats
from benchmarks.cases import Case

Peer = Callable[[np.ndarray], Any]


def sort_and_gather(a: np.ndarray, case: Case, q: Any) -> Any:
    """NumPy's vectorised sort, which puts NaN last, then a gather by each slice's count."""
    axes = np.lib.array_utils.normalize_axis_tuple(
        range(a.ndim) if case.axis is None else case.axis, a.ndim
    )
    rows = np.moveaxis(a, axes, range(-len(axes), 0))
    rows = np.sort(rows.reshape(*rows.shape[: -len(axes)], -1))
    if case.nodata is None:
        first, n = 0, rows.shape[-1] - np.count_nonzero(np.isnan(rows), axis=-1, keepdims=True)
    else:  # In these cases, nodata is below all values.
        first = np.count_nonzero(rows == case.nodata, axis=-1, keepdims=True)
        n = rows.shape[-1] - first
    fractions = np.atleast_1d(0.5 if q is None else q)
    rank = (n - 1) * fractions if case.method == "linear" else (n + 1 / 3) * fractions - 2 / 3
    rank = np.clip(first + rank, first, first + n - 1)
    low = rank.astype(np.intp)
    lower = np.take_along_axis(rows, low, -1)
    upper = np.take_along_axis(rows, np.ceil(rank).astype(np.intp), -1)
    result = lower + (upper - lower) * (rank - low)
    if case.nodata is not None:
        result = np.where(n > 0, result, np.nan)
    return np.moveaxis(result, -1, 0) if np.ndim(q) else result[..., 0]


def _with_scipy(a: np.ndarray, case: Case, q: Any) -> Any:
    p = np.asarray(0.5 if q is None else q, a.dtype.newbyteorder("="))
    if case.axis is None or not p.ndim:
        return scipy.stats.quantile(a, p, method=case.method, axis=case.axis, nan_policy="omit")
    p = p.reshape([-1 if i == case.axis % a.ndim else 1 for i in range(a.ndim)])
    result = scipy.stats.quantile(a, p, method=case.method, axis=case.axis, nan_policy="omit")
    return np.moveaxis(result, case.axis, 0)


def peers(case: Case) -> dict[str, Peer]:
    """Every candidate. Those that refuse the case or get it wrong are dropped by the caller."""
    axis, q = case.axis, case.q
    found: dict[str, Peer] = {"SciPy": lambda a: _with_scipy(a, case, q)}
    if q is None:
        found["reducers"] = lambda a: reducers.nanmedian(a, axis)
        found["bottleneck"] = lambda a: bottleneck.nanmedian(a, axis)
        found["numbagg"] = lambda a: numbagg.nanmedian(a, axis=axis)
        found["NumPy"] = lambda a: np.nanmedian(a, axis)
    else:
        if case.method == "linear":
            found["reducers"] = lambda a: reducers.nanquantile(a, q, axis)
            found["numbagg"] = lambda a: numbagg.nanquantile(a, q, axis=axis)
        found["NumPy"] = lambda a: np.nanquantile(a, q, axis, method=case.method)
    if case.nodata is not None:  # None of them knows nodata, so their users convert first.
        found = {
            name: lambda a, peer=peer: peer(np.where(a == case.nodata, np.float32("nan"), a))
            for name, peer in found.items()
        }
    return {"sort": lambda a: sort_and_gather(a, case, q), **found}
