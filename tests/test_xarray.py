"""The accessor follows xarray's own methods."""

import dask
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from support import modest, quietly

import nanstats
import nanstats.xarray

DIMS = ["time", ["y", "time"], None, ...]


@pytest.fixture(params=["numpy", "dask"])
def dataset(request, rng):
    coords = {
        "time": pd.date_range("2001-01-01", periods=60),
        "y": ("y", [10, 20, 30], {"units": "m"}),
        "latitude": (("y", "x"), rng.random((3, 4))),
        "height": 2,
    }
    variables = {
        "rain": (("y", "time", "x"), modest(rng, (3, 60, 4), "f8"), {"units": "mm"}),
        "visits": ("time", rng.integers(9, size=60)),
    }
    made = xr.Dataset(variables, coords, {"title": "weather"})
    return made.chunk(time=25, x=3) if request.param == "dask" else made


def assert_like(ours, theirs, given):
    assert dask.is_dask_collection(ours) == dask.is_dask_collection(given)
    xr.testing.assert_allclose(ours, theirs, rtol=1e-12)
    xr.testing.assert_identical(xr.zeros_like(ours.compute()), xr.zeros_like(theirs))


@pytest.mark.parametrize("dim", DIMS, ids=str)
@pytest.mark.parametrize("name", ["median", "count", "sum", "mean", "var", "std", "min", "max"])
def test_reductions(dataset, name, dim):
    for given in (dataset, dataset.rain):
        for options in ({}, {"keep_attrs": True}, {"keep_attrs": False}):
            ours = getattr(given.nanstats, name)(dim, **options)
            assert_like(ours, getattr(given.compute(), name)(dim, **options), given)


@pytest.mark.parametrize("dim", DIMS[:3], ids=str)
@pytest.mark.parametrize("q", [0.3, [0.5], [0.9, 0.1]], ids=str)
def test_quantiles(dataset, dim, q):
    assert dataset.nanstats.quantile(q, dim).height == 2  # xarray's own drops it.
    dataset = dataset.drop_vars("height")
    for given in (dataset, dataset.rain, dataset.rain.astype("f4")):
        for options in ({"method": "hazen", "keep_attrs": True}, {"skipna": False}):
            theirs = given.compute().quantile(q, dim, **options)
            ours = given.nanstats.quantile(q, dim, **options)
            assert_like(ours.astype("f4"), theirs.astype("f4"), given)


def test_positions_and_robust_statistics(dataset):
    rain, a = dataset.rain, dataset.rain.values
    assert_like(rain.nanstats.argmax("time"), rain.compute().argmax("time"), rain)
    like = rain.compute().mean("time")
    assert_like(rain.nanstats.mad("time", scale=2), like.copy(data=nanstats.nanmad(a, 1) / 2), rain)
    stats = dataset.nanstats.sigma_clipped_stats("time", sigma=2)
    assert_like(
        stats.std.rain, like.copy(data=nanstats.sigma_clipped_stats(a, 1, sigma=2).std), rain
    )
    assert_like(
        rain.nanstats.sigma_clip(sigma=1), rain.copy(data=nanstats.sigma_clip(a, sigma=1)), rain
    )


def test_where_and_nodata(dataset):
    is_late, rain = dataset.time > dataset.time[20], dataset.rain
    ours = rain.fillna(-9).nanstats.median("time", where=is_late, nodata=-9)
    assert_like(ours, rain.compute().where(is_late).median("time"), rain)
    with pytest.raises(ValueError, match="align"):
        rain.nanstats.median("time", where=is_late[::-1])
    with pytest.raises(ValueError, match="not among"):
        rain.nanstats.median("z")


def test_variables_that_a_statistic_does_not_apply_to(dataset):
    given = dataset.assign(label=("time", ["a"] * 60), area=("x", [1, 2, 3, 4]))
    ours = given.nanstats.median("time")
    assert set(ours) == {"rain", "visits", "area"}
    xr.testing.assert_identical(ours.area, given.area)


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_reduce(dataset):
    rain = dataset.rain
    for split, arguments in [
        (lambda x: x, ["time"]),
        (lambda x: x.groupby("time.month"), []),
        (lambda x: x.rolling(time=5, min_periods=2), []),
        (lambda x: x.coarsen(time=6, x=2), []),
    ]:
        ours = split(rain).reduce(nanstats.nanmedian, *arguments)
        assert_like(ours, split(rain.compute()).reduce(np.nanmedian, *arguments), rain)


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_windows_and_groups(dataset):
    rain, whole = dataset.rain, dataset.rain.compute()
    ours = dataset.nanstats.move_median("time", 6, min_count=2, center=True).rain
    assert_like(ours, whole.rolling(time=6, min_periods=2, center=True).reduce(np.nanmedian), rain)
    ours = rain.nanstats.move_quantile([0, 1], "time", 4).sel(quantile=1, drop=True)
    assert_like(ours, whole.rolling(time=4).reduce(np.nanmax), rain)
    expected = whole.copy(data=nanstats.nanmedian_filter(whole.values, (2, 1, 3), mode="wrap"))
    assert_like(rain.nanstats.median_filter({"x": 3, "y": 2}, mode="wrap"), expected, rain)
    for group in ("time.dayofweek", xr.DataArray([*"abc"] * 20, dims="time", name="kind")):
        theirs = whole.groupby(group).reduce(np.nanmedian)
        assert_like(rain.nanstats.group_median(group), theirs, rain)
        ours = dataset.nanstats.group_quantile(group, [0.5, 1]).rain.sel(quantile=0.5, drop=True)
        assert_like(ours, theirs, rain)


def test_options_are_matched_by_dimension():
    a = xr.DataArray(np.arange(9.0).reshape(3, 3) ** 2, dims=("t", "x"))
    xr.testing.assert_allclose(a.nanstats.var("x", mean=a.mean("x"), skipna=True), a.var("x"))
    assert a.nanstats.quantile(0.5, weights=a.T, method="inverted_cdf") == 49
    with pytest.raises(ValueError, match="where has the dimensions"):
        xr.Dataset({"a": a, "b": a[:, 0]}).nanstats.median("t", where=a > 0)
    with pytest.raises(ValueError, match="needs the name 'quantile'"):
        a.quantile([0, 1], "t").nanstats.quantile([0.5], "x")


def test_datasets_with_their_own_groups_and_scalars():
    given = xr.Dataset({"a": ("t", [1.0, 2, 3]), "g": ("t", [0, 0, 1])})
    xr.testing.assert_identical(
        given.nanstats.group_median("g"), quietly(given.groupby("g").median)
    )
    given = given.assign(z=3.0, other=("x", [5, 6]))
    for name in ("count", "std", "sum"):
        xr.testing.assert_identical(getattr(given.nanstats, name)("t"), getattr(given, name)("t"))
