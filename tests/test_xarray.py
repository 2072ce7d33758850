"""The accessor follows xarray's own methods."""

from operator import methodcaller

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


@pytest.fixture
def keep_attrs():
    """Older versions of xarray have a default for each method."""
    with xr.set_options(keep_attrs=True):
        yield


def test_positions_and_robust_statistics(dataset, keep_attrs):
    rain, a = dataset.rain, dataset.rain.values
    assert_like(rain.nanstats.argmax("time"), rain.compute().argmax("time"), rain)
    like = rain.compute().mean("time")
    assert_like(rain.nanstats.mad("time", scale=2), like.copy(data=nanstats.nanmad(a, 1) / 2), rain)
    stats = dataset.nanstats.sigma_clipped_stats("time", sigma=2)
    assert_like(
        stats.std.rain, like.copy(data=nanstats.sigma_clipped_stats(a, axis=1, sigma=2).std), rain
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


@pytest.mark.filterwarnings("ignore:All-NaN", "ignore:Degrees of freedom", "ignore:Mean of empty")
def test_windows_and_groups(dataset, keep_attrs):
    rain, whole = dataset.rain, dataset.rain.compute()
    ours = dataset.nanstats.move_median("time", 6, min_count=2, center=True).rain
    assert_like(ours, whole.rolling(time=6, min_periods=2, center=True).reduce(np.nanmedian), rain)
    for name in ("sum", "mean", "var", "std", "min", "max"):
        reduce = getattr(np, f"nan{name}")
        ours = getattr(rain.nanstats, f"move_{name}")("time", 6, min_count=2)
        xr.testing.assert_allclose(ours, whole.rolling(time=6, min_periods=2).reduce(reduce))
        ours = getattr(rain.nanstats, f"group_{name}")("time.dayofweek")
        xr.testing.assert_allclose(ours, whole.groupby("time.dayofweek").reduce(reduce))
    for name in ("first", "last"):
        ours = getattr(rain.nanstats, f"group_{name}")("time.dayofweek")
        xr.testing.assert_equal(ours, getattr(whole.groupby("time.dayofweek"), name)())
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


def test_a_variable_without_the_dimension_has_slices_of_one_value():
    given = xr.Dataset({"a": ("t", [1.0, 2, 3]), "area": ("x", [5.0, 6])})
    single = given.area.expand_dims("t")
    for name in ("argmin", "argmax", "count", "std", "var", "sum", "median"):
        ours = getattr(given.nanstats, name)("t").area
        xr.testing.assert_identical(ours, getattr(single, name)("t"))
        grouped = getattr(given.nanstats, f"group_{name}")(given.a.rename("k"))
        xr.testing.assert_identical(grouped.area, ours)
        xr.testing.assert_identical(
            getattr(given.nanstats, f"move_{name}")("t", 2).area, given.area
        )
    assert given.nanstats.std("t", min_count=2).area.values.tolist() == [0, 0]
    assert given.nanstats.count("t", where=given.a > 1).area.values.tolist() == [1, 1]
    stats = given.nanstats.sigma_clipped_stats("t")
    assert [one.area.values.tolist() for one in stats] == [[5, 6], [5, 6], [0, 0]]


@pytest.mark.parametrize("name", ["count", "sum", "mean", "median", "min", "argmax", "quantile"])
@pytest.mark.parametrize(
    "values",
    [
        np.array([True, False, True]),
        np.array([3j, 2, 4]),
        np.array([0, 1, 5], "M8[D]").astype("M8[s]"),
        np.array([0, 1, 5], "m8[s]"),
        np.array(["b", "a", "c"]),
        np.array(["b", "a", "c"], object),
        np.array([1.0, 2, 6], object),
        xr.date_range("2000", periods=3, calendar="noleap", use_cftime=True).values,
    ],
    ids=lambda values: type(values[0]).__name__,
)
def test_no_variable_is_dropped_that_xarray_keeps(name, values):
    given, q = xr.Dataset({"a": ("t", values)}), [0.5] * (name == "quantile")
    try:
        theirs = quietly(getattr(given, name), *q, "t")
    except TypeError:
        pytest.skip("xarray fails on this dtype")
    ours = getattr(given.nanstats, name)(*q, "t")
    assert set(ours) >= set(theirs)
    assert "a" not in theirs or ours.a.values.tolist() == theirs.a.values.tolist()


PACKED = np.int16([[0, 30, -9, 10, 20], [-9, -9, 5, 5, 5], [-3, -6, -9, -9, -9]])
PACKING = {"_FillValue": np.int16(-9), "scale_factor": 0.5, "add_offset": 100.0, "units": "K"}


def decoded(x):
    return xr.decode_cf(x.to_dataset(name="a")).a


@pytest.mark.parametrize(
    "attrs",
    [
        PACKING,
        PACKING | {"_FillValue": np.int16(0), "add_offset": 0},
        PACKING | {"scale_factor": -0.5},
    ],
)
@pytest.mark.parametrize(
    "call",
    [
        *(
            methodcaller(name, "t")
            for name in ("count", "argmin", "mean", "median", "max", "std", "var", "mad")
        ),
        methodcaller("median", "t", skipna=False),
        methodcaller("quantile", [0.5], "t", method="lower"),
        methodcaller("move_median", "t", 3, min_count=1),
        lambda accessor: accessor.sigma_clipped_stats("t").std,
    ],
)
def test_a_result_of_packed_data_reads_back_as_that_of_the_decoded(tmp_path, call, attrs):
    given = xr.DataArray(PACKED, dims=("x", "t"), attrs=attrs, name="a")
    with xr.set_options(keep_attrs=True):
        quietly(call, given.nanstats).to_netcdf(tmp_path / "a.nc", engine="scipy")
    expected = quietly(call, decoded(given).nanstats)
    xr.testing.assert_allclose(xr.load_dataarray(tmp_path / "a.nc", engine="scipy"), expected)


def test_an_empty_slice_of_integers_keeps_its_fill_value():
    given = xr.DataArray(np.int16([[3], [-9]]), dims=("x", "t"), attrs=PACKING)
    assert quietly(given.nanstats.max, "t", keep_attrs=False).nanstats.mean() == 3


def test_a_float32_q_picks_what_numpy_picks():
    assert xr.DataArray(np.arange(11)).nanstats.quantile(np.float32(0.1), method="higher") == 1


def test_sums_of_packed_data():
    given = xr.DataArray(PACKED, dims=("x", "t"), attrs=PACKING)
    total = given.nanstats.sum("t", keep_attrs=True)
    assert (total.values.tolist(), total.attrs) == ([60, 15, -9], {})
    given.attrs = PACKING | {"add_offset": 0.0}
    ours = decoded(given.nanstats.sum("t", keep_attrs=True))
    xr.testing.assert_allclose(ours, decoded(given).sum("t"))


@pytest.mark.parametrize("dtype", ["i2", "u2"])
def test_too_few_packed_values_read_back_as_missing(dtype):
    attrs = {"_FillValue": np.dtype(dtype).type(40), "scale_factor": 0.5}
    labels = {"k": ("t", [0, 1, 0, 1])}
    given = xr.DataArray(np.array([10, 40, 30, 40], dtype), labels, "t", attrs=attrs)
    for ours, expected in [
        (given.nanstats.group_sum("k", min_count=1, keep_attrs=True), [20, np.nan]),
        (given.nanstats.group_mean("k", fill_value=40, keep_attrs=True), [10, np.nan]),
        (given.nanstats.sum("t", min_count=3, keep_attrs=True), np.nan),
    ]:
        np.testing.assert_array_equal(decoded(ours), expected)


def test_fill_values_are_missing_unless_nodata_says_otherwise():
    given = xr.DataArray(np.int8([-1, -2, 5, 7, -56]), dims="t", attrs={"_FillValue": -1})
    assert (given.nanstats.count(), given.nanstats.count(nodata=None)) == (4, 5)
    assert given.nanstats.sum(nodata=-56) == 9
    assert given.assign_attrs(missing_value=[-2, -56, 999]).chunk(2).nanstats.sum().compute() == 12
    unsigned = given.assign_attrs(_Unsigned="true")
    assert unsigned.nanstats.max() == decoded(unsigned).max() == 254
    groups = xr.DataArray([0, 0, 1, 1, -9], dims="t", name="g", attrs={"_FillValue": -9})
    assert given.nanstats.group_median(groups).values.tolist() == [-2, 6]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (methodcaller("median", axis=0), r"median\(\) has no keyword 'axis'"),
        (methodcaller("mean", "t", kinds=1), r"mean\(\) has no keyword 'kinds'"),
        (methodcaller("sum", "t", keepdims=True), r"sum\(\) has no keyword 'keepdims'"),
        (methodcaller("mean", "t", skipna=False), "skipna=False.*not by mean"),
        (methodcaller("max", 0), "dim names"),
        (methodcaller("quantile", "t"), "q must be real"),
        (methodcaller("move_median", ["t"], 2), "dim must be"),
        (methodcaller("move_median", "t", 2.5), "window must be"),
        (methodcaller("median_filter", 3), "size must map"),
        (methodcaller("median_filter", {"z": 3}), "size names"),
        (methodcaller("group_median", np.arange(2)), "group must be"),
        (methodcaller("group_median", "z"), "group is 'z'"),
        (methodcaller("group_median", "t", num_labels=2), "no keyword 'num_labels'"),
        (methodcaller("mad"), "mad.*the variable 'when', of dtype datetime64"),
    ],
)
def test_errors_name_the_users_argument(call, message):
    given = xr.DataArray(np.zeros(2, "M8[s]"), {"t": [1, 2]}, name="when")
    with pytest.raises((KeyError, TypeError, ValueError), match=message):
        call(given.nanstats)
