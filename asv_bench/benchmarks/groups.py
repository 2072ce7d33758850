"""Statistics of groups."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

import nanstats

from .case import Call, Case, Input, Step
from .columns import as_table, from_tables, in_pandas, in_polars, levels
from .data import growth, noise, table
from .modules import astropy, flox, mojagg, numbagg
from .windows import CUBE, LAYOUTS

QUANTILE_INPUTS = [
    *(Input("series", noise, (4_000_000,), "f8", 0, groups=n) for n in (10, 1000, 10**5)),
    Input("series", noise, (1_000_000,), "f8", 0, groups=10**5),
    Input("series", noise, (4_000_000,), "f4", 0, 3, groups=300),
    replace(CUBE, quantiles=1, groups=365, is_periodic=True),
    replace(CUBE, groups=12, is_periodic=True),
    Input("table", table, (300_000, 8), "f8", 0, groups=50),
    Input("table", table, (100_000, 40), "f8", 0, groups=2000),
    Input("table", table, (400, 8760), "f8", 1, groups=24, is_periodic=True),
]
SUM_INPUTS = [
    replace(p, groups=n) for p in LAYOUTS for n in (10, 100, 1000, 100_000) if n < p.shape[p.axis]
]


def groups_last(run: Step) -> Call:
    return Call(run, finish=lambda result, p: np.moveaxis(result, -1, p.axis))


def sums_by_bincount(a: np.ndarray, p: Input) -> list[np.ndarray]:
    columns = as_table(np.where(np.isnan(a), 0, a), p).T
    return [np.stack([np.bincount(p.labels, column) for column in columns], 1)]


MEDIANS = {
    "pandas": in_pandas(lambda x, p: [x.groupby(p.labels).median()]),
    "polars": in_polars(lambda x, p: [x.median()]),
}
QUANTILES = {
    "pandas": in_pandas(lambda x, p: list(map(x.groupby(p.labels).quantile, levels(p)))),
    "polars": in_polars(lambda x, p: [x.quantile(q, "linear") for q in levels(p)]),
}
MERGEABLE = ["count", "mean", "var", "std", "min", "max", "argmin", "argmax", "first", "last"]


def mergeable_peers(statistic: str) -> dict[str, Call | Step]:
    name = f"group_nan{statistic}"
    in_frames = statistic.replace("arg", "idx")

    def in_module(module: Any) -> Call:
        return groups_last(lambda a, p: getattr(module, name)(a, p.labels, axis=p.axis))

    peers: dict[str, Call | Step] = {"numbagg": in_module(numbagg), "mojagg": in_module(mojagg)}
    peers["pandas"] = in_pandas(lambda x, p: [getattr(x.groupby(p.labels), in_frames)()])
    if statistic not in ("argmin", "argmax", "first", "last", "prod"):
        peers["polars"] = in_polars(lambda x, p: [getattr(x, statistic)()])
    if "arg" not in statistic:
        ddof = {"finalize_kwargs": {"ddof": 1}} if statistic in ("var", "std") else {}
        options = {"func": statistic if statistic == "count" else f"nan{statistic}", **ddof}
        peers["flox"] = groups_last(
            lambda a, p: flox.groupby_reduce(np.moveaxis(a, p.axis, -1), p.labels, **options)[0]
        )
    if statistic == "sum":
        peers["bincount"] = Call(sums_by_bincount, finish=from_tables)
    return peers


def mads_by_pandas(x: Any, p: Input) -> list[Any]:
    return [(x - x.groupby(p.labels).transform("median")).abs().groupby(p.labels).median()]


MADS = {
    "pandas": in_pandas(mads_by_pandas),
    "polars": in_polars(lambda x, p: [(x - x.median()).abs().median()]),
}


def clipped_by_astropy(a: np.ndarray, p: Input) -> tuple[np.ndarray, ...]:
    groups = (a.compress(p.labels == group, p.axis) for group in range(p.groups))
    found = [astropy.sigma_clipped_stats(one, axis=p.axis) for one in groups]
    return tuple(np.stack(each, p.axis) for each in zip(*found, strict=True))


def grouped(name: str) -> Step:
    if "quantile" in name:
        return lambda a, p: getattr(nanstats, name)(a, p.labels, p.q, p.axis)
    options = {"ddof": 1} if name.endswith(("var", "std")) else {}  # As the peers have it.
    options |= {"fill_value": -1} if "arg" in name else {}
    return lambda a, p: getattr(nanstats, name)(a, p.labels, p.axis, **options)


def cases() -> Iterator[Case]:
    for p in QUANTILE_INPUTS:
        name = "group_nanquantile" if p.quantiles else "group_nanmedian"
        peers = QUANTILES if p.quantiles else MEDIANS
        yield Case("groups/quantiles", name, p, grouped(name), peers)
    for p in SUM_INPUTS:
        yield Case(
            "groups/sums", "group_nansum", p, grouped("group_nansum"), mergeable_peers("sum")
        )
    for layout in LAYOUTS:
        for statistic, groups in zip(MERGEABLE, cycle((12, 100, 365)), strict=False):
            name, p = f"group_nan{statistic}", replace(layout, groups=groups)
            yield Case("groups/mergeable", name, p, grouped(name), mergeable_peers(statistic))
        p = replace(layout, groups=30)
        yield Case("groups/robust", "group_nanmad", p, grouped("group_nanmad"), MADS)
        name = "group_sigma_clipped_stats"
        yield Case("groups/robust", name, p, grouped(name), {"astropy": clipped_by_astropy})
        name, p = "group_nanprod", replace(p, data=growth)
        yield Case("groups/mergeable", name, p, grouped(name), mergeable_peers("prod"))
