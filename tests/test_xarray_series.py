"""The accessor's scans, pairs, windows by time and groupers follow xarray's own."""

import inspect
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from test_xarray import assert_like, dataset, keep_attrs  # noqa: F401  (Two are fixtures.)
from xarray.groupers import BinGrouper, TimeResampler, UniqueGrouper

import nanstats
import nanstats.xarray


@pytest.fixture
def rain(dataset, keep_attrs):  # noqa: F811
    return dataset.rain


def assert_close(ours, theirs):
    xr.testing.assert_allclose(ours, theirs.transpose(*ours.dims), rtol=1e-11)


def test_scans_and_ranks(rain):
    own = rain.compute()
    assert_like(rain.nanstats.ffill("time", limit=1), own.ffill("time", 1), rain)
    assert_close(rain.nanstats.bfill("x"), own.bfill("x"))
    assert_close(rain.nanstats.cumsum("time"), own.copy(data=np.nancumsum(own.data, 1)))
    assert_close(rain.nanstats.prod("y"), own.prod("y"))
    assert_close(rain.nanstats.rank("time", pct=True), own.rank("time", pct=True))
    assert_close(rain.nanstats.anynan("y"), own.isnull().any("y"))
    assert_close(rain.nanstats.minmax("time")[1], own.max("time"))
    series = own[0, :, 0]
    assert_close(
        rain.nanstats.move_exp_mean("time", 0.2)[0, :, 0],
        series.copy(data=series.to_series().ewm(alpha=0.2).mean()),
    )


def test_labels_of_extremes(rain):
    rain = rain.where(rain.y > 10)
    for dim in "time", "y":
        assert_close(rain.nanstats.idxmax(dim), rain.compute().idxmax(dim))
    assert_close(
        rain.nanstats.idxmin("y", fill_value=-1), rain.compute().idxmin("y", fill_value=-1)
    )


def test_windows_by_time_and_pairs(rain):
    rain = rain.isel(time=[0, 1, 2, 5, 6, 20, 21, 22, 24])
    frame = rain[0].to_pandas()
    np.testing.assert_allclose(
        rain.nanstats.move_median("time", "3D")[0], frame.rolling("3D").median()
    )
    ours = rain.nanstats.move_corr(rain.isel(x=0, y=0), "time", 5, min_count=3)[0]
    np.testing.assert_allclose(ours, frame.rolling(5, 3).corr(frame[0]), 1e-10)
    matrices = rain.nanstats.covmatrix("time", "x")
    assert matrices.dims == ("y", "x", "x_2")
    assert "units" not in matrices.attrs
    np.testing.assert_allclose(matrices[0], frame.cov(), 1e-10)


def test_groupers(rain):
    rain = rain.assign_coords(zone=(rain.latitude > 0.5) * 10)
    own = rain.compute()
    for groupers in (
        {"time": TimeResampler("10D")},
        {"zone": UniqueGrouper()},
        {"latitude": BinGrouper([0.2, 0.5, 0.9, 1.5, 2])},
        {"time": TimeResampler("MS"), "zone": UniqueGrouper()},
    ):
        assert_close(rain.nanstats.group_mean(groupers), own.groupby(groupers).mean())
    several = ["time.month", "time.dayofweek"]
    assert_close(rain.nanstats.group_median(several), own.groupby(several).median())
    assert rain.nanstats.group_max("zone").dims == ("zone", "time")
    with_gap = rain.isel(time=[0, 1, 50])
    ours = with_gap.nanstats.group_max({"time": TimeResampler("10D")})
    assert_close(ours, with_gap.compute().resample(time="10D").max())


@pytest.mark.parametrize("window", [4, 5])
def test_a_climatology_with_a_window(rain, window):
    shifted = rain.compute().rolling(time=window, center=True).construct("shift")
    by_day = shifted.groupby("time.day")
    ours = rain.nanstats.group_quantile("time.day", [0.1, 0.9], window=window)
    assert_close(
        ours.drop_vars(["height", "latitude"]),
        by_day.quantile([0.1, 0.9], ["time", "shift"]).drop_vars(
            ["height", "latitude"], errors="ignore"
        ),
    )
    assert_close(
        rain.nanstats.group_mean("time.day", window=window), by_day.mean(["time", "shift"])
    )


def test_a_window_does_not_copy_the_values_for_each_shift():
    time = pd.date_range("2001", periods=3650)
    cube = xr.DataArray(np.ones((3650, 40, 50), "f4"), {"time": time}, ["time", "y", "x"])
    tracemalloc.start()
    cube.nanstats.group_quantile("time.dayofyear", 0.9, window=15)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.5 * cube.nbytes


def test_methods_show_their_keywords():
    for name, method in inspect.getmembers(nanstats.xarray.Accessor, inspect.isfunction):
        kinds = {x.name: x.kind for x in inspect.signature(method).parameters.values()}
        if name[0] != "_":
            assert inspect.Parameter.VAR_KEYWORD not in kinds.values()
            assert {"where", "nodata", "keep_attrs"} <= kinds.keys()
            assert "axis" not in kinds


def days(n):
    return xr.DataArray(np.arange(float(n)), {"time": xr.date_range("2000", periods=n)}, "time")


@pytest.mark.parametrize("name", ["mean", "median", "sum", "first"])
def test_seasons_that_overlap(name):
    groupers = pytest.importorskip("xarray.groupers")
    if not hasattr(groupers, "SeasonGrouper"):
        pytest.skip("this xarray has no seasons")
    seasons, a = {"time": groupers.SeasonGrouper(["DJFM", "MAMJ", "JJAS", "SOND"])}, days(730)
    months = [[12, 1, 2, 3], [3, 4, 5, 6], [6, 7, 8, 9], [9, 10, 11, 12]]
    each = [a.values[a.time.dt.month.isin(some)] for some in months]
    expected = [x[0] if name == "first" else getattr(np, name)(x) for x in each]
    for given in a, a.chunk(100):
        np.testing.assert_allclose(getattr(given.nanstats, f"group_{name}")(seasons), expected)
    with pytest.raises(ValueError, match="not for positions"):
        a.nanstats.group_argmax(seasons)


def test_a_month_that_the_data_lacks_has_no_sum():
    a = days(91).isel(time=np.r_[0:31, 60:91])
    for given in a, a.astype(int), a.chunk(20):
        ours = given.nanstats.group_sum({"time": TimeResampler("MS")})
        np.testing.assert_array_equal(ours, [465, np.nan, 2325])


@pytest.mark.parametrize("name", ["move_std", "move_sum", "move_var", "move_mad", "move_mean"])
def test_results_that_stay_packed_decode_rightly(name):
    attrs = {"_FillValue": np.int16(-99), "scale_factor": 0.5}
    packed = xr.Dataset({"p": ("t", np.int16([10, -99, 30, 20]), attrs)})
    ours = getattr(packed.nanstats, name)("t", 2, dtype="i2", keep_attrs=True)
    xr.testing.assert_equal(
        xr.decode_cf(ours), getattr(xr.decode_cf(packed).nanstats, name)("t", 2)
    )


def test_labels_of_extremes_keep_their_integers():
    a = xr.DataArray([[0.0, 1], [2, 3]], {"y": [1, 2], "x": ["a", "b"]}).stack(p=("y", "x"))
    found = a.nanstats.idxmax().item()
    assert found == (2, "b")
    assert not isinstance(found[0], float)


@pytest.mark.parametrize("group", [{"time": "MS"}, TimeResampler("MS")], ids=["text", "unnamed"])
def test_a_misplaced_grouper_is_named(group):
    with pytest.raises(TypeError, match="grouper"):
        days(40).nanstats.group_mean(group)
