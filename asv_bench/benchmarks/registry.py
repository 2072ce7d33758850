"""Every case, for the runner, asv and the tests."""

from . import (
    cluster,
    frames,
    groups,
    libraries,
    options,
    order,
    others,
    series,
    summaries,
    survey,
    tables,
    windows,
)
from .case import Case

ON_REQUEST = ("cuda", "dask")
"""The families that need a GPU, or worker processes and 8 GiB of disk."""


def all_cases(seed: int | None = None) -> list[Case]:
    """Cases that share their data are neighbours, so that it is drawn once."""
    return [
        *order.cases(order.INPUTS),
        *summaries.cases(),
        *windows.cases(),
        *groups.cases(),
        *series.cases(),
        *others.cases(),
        *options.cases(),
        *frames.cases(),
        *tables.cases(),
        *libraries.cases(order.INPUTS),
        *cluster.cases(),
        *survey.cases(seed or 0),
    ]


def swept_cases(dtype: str, quantiles: int) -> list[Case]:
    inputs = list(order.sweep(dtype, quantiles))
    return [*order.cases(inputs), *libraries.cases(inputs)]
