"""An array as the columns of a frame, for the windows and groups of pandas and polars."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .case import Call, Input, Step
from .modules import pd, pl


def as_table(a: np.ndarray, p: Input) -> np.ndarray:
    return np.moveaxis(a, p.axis, 0).reshape(a.shape[p.axis], -1)


def from_tables(tables: list[Any], p: Input) -> np.ndarray:
    """There is one for each quantile."""
    kept = np.delete(p.shape, p.axis)
    arrays = [np.moveaxis(np.asarray(t, p.dtype).reshape(-1, *kept), 0, p.axis) for t in tables]
    return np.stack(arrays) if p.quantiles > 1 else arrays[0]


def levels(p: Input) -> list[float]:
    return np.atleast_1d(p.q).tolist()


def in_pandas(run: Step) -> Call:
    return Call(run, lambda a, p: pd.DataFrame(as_table(a, p)), from_tables)


def polars_frame(a: np.ndarray, p: Input) -> Any:
    return pl.from_numpy(as_table(a, p), orient="row").fill_nan(None)


def in_polars(expressions: Callable[[Any, Input], list[Any]]) -> Call:
    """`expressions` takes one that selects the columns of values."""

    def moving(frame: Any, p: Input) -> list[Any]:
        return [frame.select(one) for one in expressions(pl.all(), p)]

    def grouped(frame: Any, p: Input) -> list[Any]:
        wanted = expressions(pl.exclude("label"), p)
        named = [one.name.prefix(f"{i}:") for i, one in enumerate(wanted)]
        found = frame.group_by("label").agg(named).sort("label")
        return [found.select(f"^{i}:.*$") for i in range(len(wanted))]

    def prepare(a: np.ndarray, p: Input) -> Any:
        frame = polars_frame(a, p)
        return frame.with_columns(label=p.labels) if p.groups else frame

    return Call(lambda x, p: grouped(x, p) if p.groups else moving(x, p), prepare, from_tables)
