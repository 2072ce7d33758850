"""Time medians of columns and frames with nulls against each table library's own."""

import argparse
import itertools
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from harness import Ratios, begin, seconds_per_call

import nanstats

SHAPES = [(20_000, 1), (1_000_000, 1), (10_000_000, 1), (5_000, 100), (200_000, 20), (2_000_000, 5)]
ROWS_IN_CHUNK = 2**17
NULLABLE = {pa.float64(): pd.Float64Dtype(), pa.int64(): pd.Int64Dtype()}


def in_chunks(table: pa.Table) -> pa.Table:
    """Each in memory of its own, as from a file."""
    batches = table.to_batches(ROWS_IN_CHUNK)
    return pa.Table.from_batches([one.take(np.arange(len(one))) for one in batches])


def own_median(x: Any) -> Any:
    return x.median()


def arrow_median(x: Any) -> Any:
    return [pc.quantile(column, 0.5)[0].as_py() for column in getattr(x, "columns", [x])]


LIBRARIES: dict[str, tuple[Callable[[pa.Table], Any], Callable[[Any], Any]]] = {
    "pandas, nullable": (lambda table: table.to_pandas(types_mapper=NULLABLE.get), own_median),
    "pandas, Arrow": (lambda table: table.to_pandas(types_mapper=pd.ArrowDtype), own_median),
    "polars": (pl.from_arrow, own_median),
    "polars, in chunks": (lambda table: pl.from_arrow(in_chunks(table), rechunk=False), own_median),
    "pyarrow": (lambda table: table, arrow_median),
}


def main() -> None:
    options, rng = begin(argparse.ArgumentParser(description=__doc__))
    ratios = Ratios()
    print(f"\n{'nanoseconds per element':46}{'ours':>8}{'theirs':>8}{'ratio':>7}")
    for (rows, columns), dtype in itertools.product(SHAPES, ["f8", "i8"]):
        rows = rows if options.fresh is None else int(rows * rng.uniform(0.6, 1.5))
        values = (rng.standard_normal((columns, rows)) * 1e6).astype(dtype)
        arrays = [pa.array(x, mask=rng.random(rows) < 0.1) for x in values]
        table = pa.table({str(i): x for i, x in enumerate(arrays)})
        for library, (convert, median) in LIBRARIES.items():
            name = f"{library}: {rows}x{columns} {dtype}"
            if not re.search(options.pattern, name):
                continue
            x = convert(table) if columns > 1 else convert(table)["0"]
            expected = np.ravel(np.asarray(median(x), float))
            np.testing.assert_allclose(np.ravel(nanstats.nanmedian(x, 0)), expected, 1e-12)
            ours = seconds_per_call(lambda x: nanstats.nanmedian(x, 0), [x]) * 1e9 / values.size
            theirs = seconds_per_call(median, [x]) * 1e9 / values.size
            ratios[library][name] = theirs / ours
            print(f"{name:46}{ours:8.2f}{theirs:8.2f}{theirs / ours:7.1f}", flush=True)
    ratios.conclude()


if __name__ == "__main__":
    main()
