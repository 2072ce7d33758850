"""Scans, decaying statistics, ranks, searches and pairs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import nanstats

from .case import Call, Case, Input, Step
from .columns import as_table, in_pandas, in_polars
from .data import growth, noise, ratings, whole, without_empty_slices
from .modules import along_axis, bottleneck, mojagg, numbagg, pd, reducers, scipy
from .windows import LAYOUTS

ALPHA = 0.1
COMPILED = {"numbagg": numbagg, "mojagg": mojagg}
MATRIX_INPUTS = [
    Input("table", noise, shape, dtype, 1)
    for shape, dtype in [((6, 400_000), "f8"), ((60, 30_000), "f4"), ((700, 2500), "f8")]
]
MATRIX_INPUTS.append(Input("complete table", whole, (150, 9000), "f8", 1))


def by_keywords(name: str, **options: Any) -> dict[str, Call | Step]:
    return {label: along_axis(module, name, **options) for label, module in COMPILED.items()}


def of_columns(run: Step) -> Call:
    """A reduction by polars."""
    call = in_polars(lambda x, p: [run(x, p)])
    return replace(
        call, finish=lambda found, p: found[0].to_numpy().reshape(np.delete(p.shape, p.axis))
    )


def running_peers(name: str) -> dict[str, Call | Step]:
    operation, identity = ("sum", 0) if name == "nancumsum" else ("prod", 1)
    return {
        "NumPy": along_axis(np, name),
        "pandas": in_pandas(lambda x, p: [getattr(x.fillna(identity), f"cum{operation}")()]),
        "polars": in_polars(lambda x, p: [getattr(x.fill_null(identity), f"cum_{operation}")()]),
    }


def fill_peers(name: str) -> dict[str, Call | Step]:
    strategy = "forward" if name == "ffill" else "backward"
    peers = by_keywords(name)
    peers["pandas"] = in_pandas(lambda x, p: [getattr(x, name)()])
    peers["polars"] = in_polars(lambda x, p: [x.fill_null(strategy=strategy)])
    return peers | ({"bottleneck": along_axis(bottleneck, "push")} if name == "ffill" else {})


def decay_peers(statistic: str) -> dict[str, Call | Step]:
    peers = by_keywords(f"move_exp_nan{statistic}", alpha=ALPHA)
    if statistic != "count":
        peers["pandas"] = in_pandas(lambda x, p: [getattr(x.ewm(alpha=ALPHA), statistic)()])
    return peers


RANK_PEERS: dict[str, Call | Step] = {
    "bottleneck": along_axis(bottleneck, "nanrankdata"),
    "pandas": in_pandas(lambda x, p: [x.rank()]),
    "polars": in_polars(lambda x, p: [x.rank()]),
}
MODE_PEERS: dict[str, Call | Step] = {
    "SciPy": lambda a, p: scipy.stats.mode(a, p.axis, nan_policy="omit").mode,
    "polars": of_columns(lambda x, p: x.drop_nulls().mode().min()),
}


def minmax_peers() -> dict[str, Call | Step]:
    def both(module: Any) -> Step:
        return lambda a, p: (module.nanmin(a, axis=p.axis), module.nanmax(a, axis=p.axis))

    modules = COMPILED | {"reducers": reducers, "bottleneck": bottleneck, "NumPy": np}
    return {label: both(module) for label, module in modules.items()}


def position_by_numpy(a: np.ndarray, p: Input) -> Any:
    return np.argmax(a == np.nanquantile(a, p.q, p.axis, method="lower", keepdims=True), p.axis)


def search_peers(name: str) -> dict[str, Call | Step]:
    in_numpy = np.any if name == "anynan" else np.all
    peers = by_keywords(name) | {"bottleneck": along_axis(bottleneck, name)}
    return peers | {"NumPy": lambda a, p: in_numpy(np.isnan(a), p.axis)}


def matrix_peers(statistic: str) -> dict[str, Call | Step]:
    def in_module(module: Any) -> Step:
        return lambda a, p: getattr(module, f"nan{statistic}matrix")(a)

    frame = Call(lambda x, p: getattr(x, statistic)(), lambda a, p: pd.DataFrame(as_table(a, p)))
    return {label: in_module(module) for label, module in COMPILED.items()} | {"pandas": frame}


def plain(family: str, name: str, p: Input, peers: dict[str, Call | Step], **options: Any) -> Case:
    return Case(f"series/{family}", name, p, along_axis(nanstats, name, **options), peers)


def cases() -> Iterator[Case]:
    for p in LAYOUTS:
        yield plain("running", "nancumsum", p, running_peers("nancumsum"))
        for name in "ffill", "bfill":
            yield plain("fills", name, p, fill_peers(name))
        for statistic in "count", "sum", "mean", "var", "std":
            name = f"move_exp_nan{statistic}"
            yield plain("decay", name, p, decay_peers(statistic), alpha=ALPHA)
        yield plain("ranks", "nanrankdata", p, RANK_PEERS)
        yield plain("reductions", "nanminmax", p, minmax_peers())
        for name in "anynan", "allnan":
            yield plain("searches", name, p, search_peers(name))
        ninetieth = replace(p, quantiles=1, view=without_empty_slices)
        yield plain("ranks", "nanargquantile", ninetieth, {"NumPy": position_by_numpy}, q=0.9)
        complete = replace(p, label=f"complete {p.label}", data=whole)
        yield plain("searches", "anynan", complete, search_peers("anynan"))
        factors = replace(p, data=growth)
        yield plain("running", "nancumprod", factors, running_peers("nancumprod"))
        product_peers = {
            "mojagg": along_axis(mojagg, "nanprod"),
            "NumPy": along_axis(np, "nanprod"),
        }
        yield plain("reductions", "nanprod", factors, product_peers)
        yield plain("ranks", "nanmode", replace(p, data=ratings), MODE_PEERS)
    for p in MATRIX_INPUTS:
        for statistic in "cov", "corr":
            yield plain("matrices", f"nan{statistic}matrix", p, matrix_peers(statistic))
