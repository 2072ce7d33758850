"""Moving windows and filters."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from typing import Any

import nanstats

from .case import Call, Case, Input, Step
from .columns import in_pandas, in_polars, levels
from .data import noise, scenes, table, temperature, walk, whole
from .modules import bottleneck, mojagg, numbagg, scipy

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
    for p in FILTER_INPUTS:
        yield Case(
            "filters",
            "nanmedian_filter",
            p,
            lambda a, p: nanstats.nanmedian_filter(a, p.window),
            {"SciPy": lambda a, p: scipy.ndimage.median_filter(a, p.window)},
        )
