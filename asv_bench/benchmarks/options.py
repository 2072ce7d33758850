"""Options and dtypes that must be as fast as the plain call, against NumPy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

import nanstats

from .case import Call, Case, Data, Input, Step
from .data import counts, dates, noise, waves
from .groups import grouped
from .modules import along_axis

LAYOUTS = [("stack", (60, 300, 310), 0), ("rows", (1900, 2900), 1), ("flat", (5_500_000,), None)]


def layouts(data: Data, *dtypes: str) -> list[Input]:
    return [Input(label, data, shape, d, axis) for d in dtypes for label, shape, axis in LAYOUTS]


def with_mean(module: Any, name: str) -> Call:
    return Call(
        lambda x, p: getattr(module, name)(x[0], p.axis, mean=x[1]),
        lambda a, p: (a, np.nanmean(a, p.axis, keepdims=True)),
    )


def masked(a: np.ndarray, p: Input) -> np.ndarray:
    return np.ma.array(a, mask=~p.where)


def selected(name: str, a: np.ndarray, p: Input, where: np.ndarray) -> Any:
    """NumPy's plain reduction, which is its fastest when nothing is NaN."""
    options = {"initial": 0} if name == "nanmax" else {}
    return getattr(np, name.removeprefix("nan"))(a, p.axis, where=where, **options)


def integers(name: str, p: Input) -> Iterator[Case]:
    by_nodata = {"NumPy": lambda a, p: selected(name, a, p, a != 0)}
    by_where = {"NumPy": lambda a, p: selected(name, a, p, p.where)}
    by_mask = {"numpy.ma": Call(along_axis(np.ma, name.removeprefix("nan")).run, masked)}

    def with_where(a: np.ndarray, p: Input) -> Any:
        return getattr(nanstats, name)(a, p.axis, where=p.where)

    with_mask = Call(along_axis(nanstats, name).run, masked)
    yield Case("options/integers, nodata", name, p, along_axis(nanstats, name, nodata=0), by_nodata)
    yield Case("options/integers, where", name, p, with_where, by_where)
    yield Case("options/integers, mask", name, p, with_mask, by_mask | by_where)


def of_times(name: str) -> Step:
    """Only NumPy's extremes skip NaT, and only they take datetimes."""

    def median(a: np.ndarray, p: Input) -> Any:
        return np.nanmedian(np.where(np.isnat(a), np.nan, a.view("i8")), p.axis)

    if name in ("nanmin", "nanmax"):
        return along_axis(np, name).run
    if name == "nanmedian":
        return median
    return lambda a, p: selected(name, a.view("i8"), p, ~np.isnat(a))


def group_by_group(run: Step) -> Step:
    def loop(a: np.ndarray, p: Input) -> np.ndarray:
        members = (a.compress(p.labels == label, p.axis) for label in range(p.groups))
        return np.stack([run(one, p) for one in members], p.axis)

    return loop


def times(p: Input, names: list[str], in_groups: list[str]) -> Iterator[Case]:
    for name in names:
        yield Case("options/times", name, p, along_axis(nanstats, name), {"NumPy": of_times(name)})
    p = replace(p, axis=p.axis or 0, groups=12)
    for name in in_groups:
        peers = {"NumPy": group_by_group(of_times(name.removeprefix("group_")))}
        yield Case("options/times in groups", name, p, grouped(name), peers)


def plain(family: str, name: str, p: Input, **options: Any) -> Case:
    ours, numpys = along_axis(nanstats, name, **options), along_axis(np, name, **options)
    return Case(family, name, p, ours, {"NumPy": numpys})


def cases() -> Iterator[Case]:
    for p in layouts(noise, "f4", "f8"):
        for name in "nanmax", "nansum":
            yield plain("options/initial", name, p, initial=1.5)
        for name in "nanstd", "nanvar":
            peers = {"NumPy": with_mean(np, name)}
            yield Case("options/mean", name, p, with_mean(nanstats, name), peers)
    for p in layouts(counts, "i8", "u8"):
        for name in "nansum", "nanmean", "nanstd", "nanmax":
            yield from integers(name, p)
    for p in layouts(lambda rng, shape: 1e12 * noise(rng, shape), "m8[ns]"):
        names = ["nansum", "nanmean", "nanmax", "nanmedian"]
        yield from times(p, names, ["group_nansum", "group_nanmedian"])
    for p in layouts(dates, "M8[ns]"):
        yield from times(p, ["nanmean", "nanmin", "nanmax", "nanmedian"], ["group_nanmedian"])
    for p in layouts(waves, "c8", "c16"):
        for name in "nansum", "nanmean":
            yield plain("options/complex", name, p)
