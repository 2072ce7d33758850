"""Moving windows and filters."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import Any

import numpy as np

import nanstats

from .case import Call, Case, Input, Step
from .columns import as_table, from_tables, in_pandas, in_polars, levels, polars_frame
from .data import noise, scenes, table, temperature, walk, whole
from .modules import bottleneck, mojagg, numbagg, pd, pl, scipy

SERIES = Input("series", noise, (2_000_000,), "f8", 0)
CUBE = Input("climate", temperature, (3650, 30, 40), "f4", 0)


def over(p: Input, *windows: int) -> list[Input]:
    return [replace(p, window=n) for n in windows]


QUANTILE_INPUTS = [
    *over(SERIES, 3, 8, 21, 45, 100, 1000, 10_000),
    *over(replace(SERIES, quantiles=1), 30, 500),
    *over(replace(SERIES, quantiles=5), 200),
    *over(Input("prices", walk, (2_000_000,), "f8", 0), 20, 250, 5000),
    *over(Input("series", noise, (3_000_000,), "f4", 0), 5, 60, 600),
    *over(CUBE, 7, 31, 365),
    Input("table", table, (300_000, 8), "f8", 0, window=12),
    Input("table", table, (20_000, 130), "f8", 0, window=200),
    Input("table", table, (100_000, 24), "f8", 1, window=5),
    Input("table", table, (5000, 500), "f8", 1, window=50),
]
LAYOUTS = [
    Input(label, noise, shape, dtype, axis)
    for dtype in ("f4", "f8")
    for label, shape, axis in [
        ("series", (5_000_000,), 0),
        ("columns", (9000, 550), 0),
        ("rows", (550, 9000), 1),
    ]
]
FILTER_INPUTS = [
    *over(Input("image", whole, (1100, 1300), "f4"), 3, 7, 15),
    Input("image", whole, (1100, 1300), "f8", window=5),
    Input("satellite", scenes, (100, 110, 120), "u1", window=3),
    *over(Input("signal", whole, (2_000_000,), "f8"), 9, 501),
]

MEDIANS: dict[str, Call | Step] = {
    "bottleneck": lambda a, p: bottleneck.move_median(a, p.window, 1, p.axis),
    "pandas": in_pandas(lambda x, p: [x.rolling(p.window, 1).median()]),
    "polars": in_polars(lambda x, p: [x.rolling_median(p.window, min_samples=1)]),
}
QUANTILES = {
    "pandas": in_pandas(lambda x, p: [x.rolling(p.window, 1).quantile(q) for q in levels(p)]),
    "polars": in_polars(
        lambda x, p: [x.rolling_quantile(q, "linear", p.window, min_samples=1) for q in levels(p)]
    ),
}
MERGEABLE = ["count", "sum", "var", "std", "min", "max", "argmin", "argmax"]


def mergeable_peers(statistic: str) -> dict[str, Call | Step]:
    """Variances have `ddof=1`, since numbagg and mojagg offer no other."""
    name, is_spread = f"move_{statistic}", statistic in ("var", "std")
    ddof = {"ddof": 1} if is_spread else {}

    def by_keywords(module: Any) -> Step:
        return lambda a, p: getattr(module, name)(a, window=p.window, min_count=1, axis=p.axis)

    peers: dict[str, Call | Step] = {}
    if statistic != "count":
        peers["bottleneck"] = lambda a, p: getattr(bottleneck, name)(a, p.window, 1, p.axis, **ddof)
    if statistic in ("sum", "mean", "var", "std"):
        peers |= {"numbagg": by_keywords(numbagg), "mojagg": by_keywords(mojagg)}
    if statistic == "count":
        peers["pandas"] = in_pandas(lambda x, p: [x.rolling(p.window, 0).count()])
    elif not statistic.startswith("arg"):
        peers["pandas"] = in_pandas(lambda x, p: [getattr(x.rolling(p.window, 1), statistic)()])
        peers["polars"] = in_polars(
            lambda x, p: [getattr(x, f"rolling_{statistic}")(p.window, min_samples=1)]
        )
    return peers


def with_reversed(a: np.ndarray, p: Input) -> tuple[np.ndarray, np.ndarray]:
    return a, np.flip(a).copy()


def pair_case(statistic: str, p: Input) -> Case:
    """Three values are asked for, since with two the peers' rounding shows."""
    name, ddof = f"move_{statistic}", [1] * (statistic == "cov")

    def in_module(module: Any) -> Step:
        return lambda x, p: getattr(module, name)(*x, window=p.window, min_count=3, axis=p.axis)

    def ours(x: Any, p: Input) -> Any:
        return getattr(nanstats, name)(*x, p.window, 3, p.axis, *ddof)

    peers = {"numbagg": in_module(numbagg), "mojagg": in_module(mojagg)}
    return Case("windows/pairs", name, replace(p, view=with_reversed), ours, peers)


def timed_case(statistic: str, p: Input) -> Case:
    """The window is in minutes."""

    def ours(a: np.ndarray, p: Input) -> Any:
        window = np.timedelta64(p.window, "m")
        return getattr(nanstats, f"move_{statistic}")(a, window, 1, p.axis, times=p.times)

    def by_polars(frame: Any, p: Input) -> list[Any]:
        return [
            frame.select(getattr(pl.exclude("t"), f"rolling_{statistic}_by")("t", f"{p.window}m"))
        ]

    peers = {
        "pandas": Call(
            lambda x, p: [getattr(x.rolling(f"{p.window}min"), statistic)()],
            lambda a, p: pd.DataFrame(as_table(a, p), p.times),
            from_tables,
        ),
        "polars": Call(
            by_polars, lambda a, p: polars_frame(a, p).with_columns(t=p.times), from_tables
        ),
    }
    return Case("windows/by time", f"move_{statistic}", p, ours, peers)


def rank_peers() -> dict[str, Call | Step]:
    def by_pandas(x: Any, p: Input) -> list[Any]:
        windows = x.rolling(p.window, 1)
        counts = windows.count()
        return [(2 * windows.rank() - counts - 1) / (counts - 1).clip(lower=1)]

    return {
        "bottleneck": lambda a, p: bottleneck.move_rank(a, p.window, 1, p.axis),
        "pandas": in_pandas(by_pandas),
    }


def mads_by_bottleneck(a: np.ndarray, p: Input) -> np.ndarray:
    """No library has them, so users take two medians of a view."""
    padding = [(p.window - 1, 0) if axis == p.axis else (0, 0) for axis in range(a.ndim)]
    padded = np.pad(a, padding, constant_values=np.nan)
    windows = np.lib.stride_tricks.sliding_window_view(padded, p.window, p.axis)
    return bottleneck.nanmedian(
        abs(windows - bottleneck.move_median(a, p.window, 1, p.axis)[..., None]), -1
    )


def moving(name: str) -> Step:
    if "quantile" in name:
        return lambda a, p: getattr(nanstats, name)(a, p.q, p.window, 1, p.axis)
    least, ddof = int(name != "move_count"), [1] * (name in ("move_var", "move_std"))
    return lambda a, p: getattr(nanstats, name)(a, p.window, least, p.axis, *ddof)


def cases() -> Iterator[Case]:
    for p in QUANTILE_INPUTS:
        name, peers = ("move_quantile", QUANTILES) if p.quantiles else ("move_median", MEDIANS)
        yield Case("windows/quantiles", name, p, moving(name), peers)
    for layout in LAYOUTS:
        for p in over(layout, 3, 20, 200, 2000):
            yield Case(
                "windows/means", "move_mean", p, moving("move_mean"), mergeable_peers("mean")
            )
        for statistic, p in zip(MERGEABLE, cycle(over(layout, 10, 100, 1000)), strict=False):
            name = f"move_{statistic}"
            yield Case("windows/mergeable", name, p, moving(name), mergeable_peers(statistic))
        for p in over(layout, 10, 500):
            yield Case("windows/ranks", "move_rank", p, moving("move_rank"), rank_peers())
        short, long = over(layout, 10, 300)
        yield Case(
            "windows/ranks",
            "move_mad",
            short,
            moving("move_mad"),
            {"bottleneck": mads_by_bottleneck},
        )
        yield from (pair_case("cov", short), pair_case("corr", long))
        yield from (timed_case("mean", short), timed_case("max", long), timed_case("median", short))
    for p in FILTER_INPUTS:
        yield Case(
            "filters",
            "nanmedian_filter",
            p,
            lambda a, p: nanstats.nanmedian_filter(a, p.window),
            {"SciPy": lambda a, p: scipy.ndimage.median_filter(a, p.window)},
        )
