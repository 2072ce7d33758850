"""Statistics of groups."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

import nanstats

from .case import Call, Case, Input, Step
from .columns import as_table, from_tables, in_pandas, in_polars, levels
from .data import noise, table
from .modules import mojagg, numbagg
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
SUMS = {
    "numbagg": groups_last(lambda a, p: numbagg.group_nansum(a, p.labels, axis=p.axis)),
    "mojagg": groups_last(lambda a, p: mojagg.group_nansum(a, p.labels, axis=p.axis)),
    "bincount": Call(sums_by_bincount, finish=from_tables),
    "pandas": in_pandas(lambda x, p: [x.groupby(p.labels).sum()]),
    "polars": in_polars(lambda x, p: [x.sum()]),
}


def grouped(name: str) -> Step:
    if "quantile" in name:
        return lambda a, p: getattr(nanstats, name)(a, p.labels, p.q, p.axis)
    return lambda a, p: getattr(nanstats, name)(a, p.labels, p.axis)


def cases() -> Iterator[Case]:
    for p in QUANTILE_INPUTS:
        name = "group_nanquantile" if p.quantiles else "group_nanmedian"
        peers = QUANTILES if p.quantiles else MEDIANS
        yield Case("groups/quantiles", name, p, grouped(name), peers)
    for p in SUM_INPUTS:
        yield Case("groups/sums", "group_nansum", p, grouped("group_nansum"), SUMS)
