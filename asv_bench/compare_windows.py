"""Time the moving, filtered and grouped quantiles beside bottleneck, pandas, polars and SciPy."""

import argparse
import re
import time
from collections.abc import Callable
from typing import Any

import bottleneck
import numpy as np
import pandas as pd
import polars as pl
import scipy.ndimage
from benchmarks.window_cases import WINDOW_CASES, WindowCase
from harness import Ratios, begin, seconds_per_call

FAMILIES = {"move": "moving windows", "filter": "filters", "group": "groups"}


def peers(case: WindowCase, a: np.ndarray, labels: Any) -> dict[str, Callable[[], list[Any]]]:
    """Each gives a table for each quantile. The frames are made beforehand, which is not timed."""
    size, is_median = case.size, case.data.q is None
    if case.kind == "filter":
        return {"SciPy": lambda: [scipy.ndimage.median_filter(a, size)]}
    qs = [0.5] if is_median else np.atleast_1d(case.data.q).tolist()
    table = as_table(case, a)
    pandas, polars = pd.DataFrame(table), pl.from_numpy(table, orient="row").fill_nan(None)
    if case.kind == "move":
        rolling = pandas.rolling(size, min_periods=1)

        def in_polars(q: float) -> pl.Expr:
            if is_median:
                return pl.all().rolling_median(size, min_samples=1)
            return pl.all().rolling_quantile(q, "linear", size, min_samples=1)

        return {
            "pandas": lambda: [rolling.median() if is_median else rolling.quantile(q) for q in qs],
            "polars": lambda: [polars.select(in_polars(q)) for q in qs],
        } | (
            {"bottleneck": lambda: [bottleneck.move_median(a, size, 1, case.data.axis)]}
            if is_median
            else {}
        )
    columns, polars = polars.columns, polars.with_columns(label=labels)

    def by_pandas() -> list[Any]:
        groups = pandas.groupby(labels)
        return [groups.median() if is_median else groups.quantile(q) for q in qs]

    def by_polars() -> list[Any]:
        each = pl.col(columns)
        wanted = (each.median() if is_median else each.quantile(q, "linear") for q in qs)
        named = [one.name.prefix(f"{i}:") for i, one in enumerate(wanted)]
        found = polars.group_by("label").agg(named).sort("label")
        return [found.select(f"^{i}:.*$") for i in range(len(qs))]

    return {"pandas": by_pandas, "polars": by_polars}


def as_table(case: WindowCase, a: np.ndarray) -> np.ndarray:
    moved = np.moveaxis(a, case.data.axis, 0)
    return moved.reshape(len(moved), -1)


def fastest_peer(case: WindowCase, a: np.ndarray, labels: Any) -> tuple[float, str]:
    expected, best = case.run(a, labels), (np.inf, "")
    expected = expected[0] if np.ndim(case.data.q) else expected
    for name, peer in peers(case, a, labels).items():
        start = time.perf_counter()
        first = peer()[0]
        seconds = time.perf_counter() - start
        wanted = expected if isinstance(first, np.ndarray) else as_table(case, expected)
        wanted = wanted if labels is None else wanted[np.unique(labels)]
        np.testing.assert_allclose(np.asarray(first), wanted, 1e-5, 1e-6, err_msg=name)
        if seconds < min(0.5, 3 * best[0]):
            seconds = seconds_per_call(lambda _, peer=peer: peer(), [a])
        best = min(best, (seconds, name))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    options, rng = begin(parser)
    ratios = Ratios()
    print(f"\n{'nanoseconds per element':62}{'ours':>8}{'peer':>8}{'ratio':>7}")
    for case in (case for case in WINDOW_CASES if re.search(options.pattern, case.name)):
        case = case if options.fresh is None else case.redrawn(rng)
        a, labels = case.make(rng)
        theirs, peer = fastest_peer(case, a, labels)
        ours = seconds_per_call(lambda a, case=case, labels=labels: case.run(a, labels), [a])
        ratios[FAMILIES[case.kind]][case.name] = theirs / ours
        figures = f"{ours * 1e9 / a.size:8.2f}{theirs * 1e9 / a.size:8.2f}{theirs / ours:7.1f}"
        print(f"{case.name:62}{figures}  {peer}", flush=True)
    ratios.conclude()


if __name__ == "__main__":
    main()
