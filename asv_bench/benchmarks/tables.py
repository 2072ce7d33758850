"""Medians of columns and frames with nulls, against each table library's own."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

import nanstats

from .case import Call, Case, Input, Rng, Shape, Step
from .modules import pa, pc, pd, pl

SHAPES = [(20_000, 1), (1_000_000, 1), (10_000_000, 1), (5_000, 100), (200_000, 20), (2_000_000, 5)]
ROWS_IN_CHUNK = 2**17


def amounts(rng: Rng, shape: Shape) -> np.ndarray:
    return 1e6 * rng.standard_normal(shape)


def nullable(table: Any) -> Any:
    dtypes = {pa.float64(): pd.Float64Dtype(), pa.int64(): pd.Int64Dtype()}
    return table.to_pandas(types_mapper=dtypes.get)


def in_chunks(table: Any) -> Any:
    """Each in memory of its own, as from a file."""
    batches = [one.take(np.arange(len(one))) for one in table.to_batches(ROWS_IN_CHUNK)]
    return pl.from_arrow(pa.Table.from_batches(batches), rechunk=False)


def own_median(x: Any, p: Input) -> Any:
    return x.median()


def arrow_median(x: Any, p: Input) -> Any:
    return [pc.quantile(column, 0.5)[0].as_py() for column in getattr(x, "columns", [x])]


LIBRARIES: dict[str, tuple[Callable[[Any], Any], Step]] = {
    "pandas, nullable": (nullable, own_median),
    "pandas, Arrow": (lambda table: table.to_pandas(types_mapper=pd.ArrowDtype), own_median),
    "polars": (lambda table: pl.from_arrow(table), own_median),
    "polars, in chunks": (in_chunks, own_median),
    "pyarrow": (lambda table: table, arrow_median),
}


def on_table(run: Step, convert: Callable[[Any], Any]) -> Call:
    def prepare(a: np.ndarray, p: Input) -> Any:
        columns = {str(i): pa.array(x, mask=~p.where[:, i]) for i, x in enumerate(a.T)}
        table = convert(pa.table(columns))
        return table if len(columns) > 1 else table["0"]

    return Call(run, prepare, lambda result, p: np.asarray(result, float).ravel())


def cases() -> Iterator[Case]:
    for shape, dtype in itertools.product(SHAPES, ["f8", "i8"]):
        p = Input("", amounts, shape, dtype, 0, fixed_axes=1)
        for library, (convert, median) in LIBRARIES.items():
            ours = on_table(lambda x, p: nanstats.nanmedian(x, 0), convert)
            peers = {library.partition(",")[0]: on_table(median, convert)}
            yield Case(f"tables/{library}", "nanmedian", p, ours, peers)
