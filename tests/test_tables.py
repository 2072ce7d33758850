"""Columns and frames of pandas, polars and pyarrow, and Python's own `None`."""

import datetime
import itertools
import tracemalloc
from decimal import Decimal

import dask.array as da
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
import xarray as xr
from numpy import nan
from support import SUMMARIES, assert_same, modest, quietly, run_python

import nanstats
import nanstats.xarray
from nanstats._dispatch import table_calls


def in_arrow(values, nulls):
    """With an offset that is no whole byte of the nulls."""
    return pa.array(np.r_[values[:3], values], mask=np.r_[nulls[:3], nulls])[len(values[:3]) :]


def in_chunks(values, nulls):
    whole = in_arrow(values, nulls)
    return pa.chunked_array([whole[:11], whole[:0], whole[11:]])


def in_pandas(values, nulls):
    array = pd.array(values)
    array[nulls] = None
    return pd.Series(array)


COLUMNS = {
    "pandas": in_pandas,
    "pandas arrow": lambda *given: pd.Series(pd.arrays.ArrowExtensionArray(in_chunks(*given))),
    "polars": lambda *given: pl.Series(in_arrow(*given)),
    "polars chunks": lambda *given: pl.from_arrow(in_chunks(*given), rechunk=False),
    "pyarrow": in_arrow,
    "pyarrow chunks": in_chunks,
}
FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}


@pytest.fixture(params=COLUMNS)
def column(request):
    def make(values, nulls=False):
        values = np.asarray(values)
        return COLUMNS[request.param](values, np.broadcast_to(nulls, values.shape).copy())

    make.library = request.param.split()[0]
    return make


@pytest.fixture(params=["joined", "by columns"])
def frame(request, column, monkeypatch):
    if request.param == "by columns":
        monkeypatch.setattr(table_calls, "_SHORTEST_VALIDATED", 0)
    return lambda *columns: FRAMES[column.library]({str(i): x for i, x in enumerate(columns)})


@pytest.mark.parametrize("dtype", ["f4", "f8", "i1", "u2", "i8", "u8", "?", "m8[ms]", "M8[ns]"])
def test_a_column_is_its_values_without_the_nulls(column, rng, dtype):
    values, nulls = modest(rng, 40, dtype, missing=0), rng.random(40) < 0.3
    given = column(values, nulls)
    names = ["nanmedian", "nanmin", "nancount", "nanmean"]
    for name in names + ["nansum", "nanmad"] * (dtype[0] not in "mM"):
        function = getattr(nanstats, name)
        assert_same(function(given), function(values, where=~nulls))
    assert nanstats.nanargmax(given) == nanstats.nanargmax(values, where=~nulls)
    assert_same(nanstats.move_median(given, 4, 2), nanstats.move_median(values, 4, 2, where=~nulls))
    assert_same(nanstats.nanmedian(column(values)), nanstats.nanmedian(values))


def test_wide_integers_keep_their_digits(column):
    b = 17 * 10**17
    given = column([b + 1, 0, b + 9], [False, True, False])
    assert nanstats.nanargmax(given) == 2
    assert_same(nanstats.nanmin(given), np.int64(b + 1))
    assert nanstats.fmax(given, b + 2).tolist() == [b + 2, b + 2, b + 9]
    assert nanstats.nanmax([b + 1, None, b + 9]) == b + 9


def test_a_nullable_column_in_xarray():
    assert xr.DataArray(pd.array([1, None, 3]), dims="t").nanstats.count() == 2


def test_records_are_refused():
    with pytest.raises(TypeError, match="fields"):
        nanstats.nancount(np.zeros(2, "f8,f8"))


def test_a_null_is_a_nan_in_any_dtype(column):
    some, none = column([1, 7, 3], [False, True, False]), column([1, 2], True)
    assert np.isnan(nanstats.median(some))
    assert nanstats.median(some, where=[True, False, True]) == 2
    assert nanstats.quantile(some, 0.5, method="lower") is np.ma.masked
    assert_same(nanstats.index_fill(column([1.0, 2], True), [0], 0, 5), np.array([5, nan]))
    assert nanstats.index_fill(none, [0], 0, 5).tolist() == [5, None]
    assert nanstats.nanmax(none) is np.ma.masked
    assert nanstats.nansum(none) == nanstats.nancount(none) == 0
    for function in nanstats.nanmedian, nanstats.nanmean, nanstats.nanmad:
        with pytest.warns(RuntimeWarning):
            assert np.isnan(function(none))
    with pytest.raises(ValueError, match="All-NaN"):
        nanstats.nanargmax(none)


def test_columns_as_other_arguments(column):
    a, nulls = np.array([1.0, 50, 3]), [False, True, False]
    assert nanstats.nanmax(a, where=column([True] * 3, nulls)) == 3
    assert nanstats.nanmax(da.from_array(a, 2), where=column([True] * 3, nulls)).compute() == 3
    assert np.isnan(nanstats.nanvar(a, mean=column([2.0] * 3, nulls)))
    assert nanstats.nanmedian([column(a, nulls), column(a + 2)], 0).tolist() == [2, 52, 4]
    weighted = {"method": "inverted_cdf", "weights": column([1, 9, 2], nulls)}
    assert nanstats.nanquantile([1, nan, 3], 0.5, **weighted) == 3
    with pytest.raises(ValueError, match="NaN"):
        nanstats.nanquantile(a, 0.5, **weighted)


@pytest.mark.parametrize("axis", [0, 1, None])
def test_a_frame_is_its_columns_side_by_side(column, frame, rng, axis):
    values, nulls = rng.integers(99, size=(30, 3)), rng.random((30, 3)) < [0.3, 0.3, 0]
    given = frame(*map(column, [values[:, 0], values[:, 1] * 1.0, values[:, 2]], nulls.T))
    a = np.where(nulls, nan, values)
    for name in [*SUMMARIES, "nancount", "nanmedian", "median", "nanmad", "sigma_clip"]:
        function = getattr(nanstats, name)
        np.testing.assert_allclose(function(given, axis=axis), function(a, axis=axis), 1e-14)
    assert_same(nanstats.nanquantile(given, [0.2, 1], axis), np.nanquantile(a, [0.2, 1], axis))
    assert_same(nanstats.nanmax(given, axis, keepdims=True), np.nanmax(a, axis, keepdims=True))
    stats = (nanstats.sigma_clipped_stats(x, axis=axis).median for x in (given, a))
    assert_same(*stats)
    assert_same(*(nanstats.move_median(x, 3, 1, axis or 0) for x in (given, a)))


def test_wide_integers_beside_floats_keep_their_digits(column, frame):
    b = 17 * 10**17
    given = frame(column([b, b + 1, 0], [False, False, True]), column([1.0, 0, 2]))
    for axis in (0, -2, np.int64(0), (0,)):
        for options in ({}, {"nodata": -1}, {"where": np.ones(2, bool)}):
            assert nanstats.nanargmax(given, axis, **options).tolist() == [1, 2]
    assert nanstats.nanargmax(given, 0, nodata=b + 1).tolist() == [0, 2]
    assert_same(nanstats.nanmax(given, 0, where=[False, True]), np.array([nan, 2]))
    beside_none = frame(column([1, 2], True), column([1.0, 3]))
    assert_same(nanstats.nanmax(beside_none, 0), np.array([nan, 3]))


def test_nodata_is_found_in_each_columns_own_dtype(column, frame):
    given = frame(column(np.float32([1, 2, -9999.9])), column([1.0, 2, 3]))
    assert nanstats.nanmedian(given, 0, nodata=-9999.9).tolist() == [1.5, 2]
    assert nanstats.nanmin(given, 1, nodata=-9999.9).tolist() == [1, 2, 3]


def test_integers_with_nulls_take_floats_as_arguments(column):
    given = column([1, 7, 3], [False, True, False])
    assert nanstats.median(given, nodata=nan) == 2
    assert nanstats.nanmax(given, initial=-np.inf) == 3
    assert_same(nanstats.index_fill(given, [0], 0, nan), np.array([nan, nan, 3]))
    assert np.isnan(quietly(nanstats.nanmax, column([1], True), out=np.zeros(())))


def test_gradients_treat_a_null_as_nan(column, frame):
    given = column([1.0, 7, 3], [False, True, False])
    assert nanstats.vjp(nanstats.median, given)[1](1.0)[0].tolist() == [0, 0, 0]
    assert nanstats.vjp(nanstats.nanmedian, given)[1](1.0)[0].tolist() == [0.5, 0, 0.5]
    matrix = frame(column([1.0, 2], [False, True]), column([2.0, 3]))
    assert np.isnan(nanstats.vjp(nanstats.det, matrix)[1](1.0)[0]).any()


def test_numbers_beside_times_can_only_be_counted(column, frame):
    given = frame(column([1, 2], [False, True]), column(np.array([0, 1], "M8[ns]"), [True, False]))
    assert nanstats.nancount(given, 0).tolist() == nanstats.nancount(given, 1).tolist() == [1, 1]
    with pytest.raises(TypeError, match="no common dtype"):
        nanstats.nanmax(given, 0)


def test_empty_columns_of_a_frame(column, frame):
    given = frame(column([2**60 + 1, 2]), column([1, 2], True), column([1, 2], True))
    assert nanstats.nanmax(given, 0).tolist() == [2**60 + 1, None, None]
    with pytest.warns(RuntimeWarning) as caught:
        assert np.isnan(nanstats.nanmedian(given, 0)).tolist() == [False, True, True]
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize("dtype", ["f4", "f8", "i2", "u8", "m8[s]"])
def test_chunks_and_their_nulls_on_every_path(cpu_regime, force_threads, rng, dtype):
    force_threads(2)
    for n in (1, 70, 5000):
        values, nulls = modest(rng, n, dtype), rng.random(n) < rng.choice([0.05, 0.9])
        nulls[0], values[0] = False, 1
        whole, ends = in_arrow(values, nulls), [0, *np.sort(rng.integers(n, size=3)), n]
        chunked = pa.chunked_array([whole[i:j] for i, j in itertools.pairwise(ends)])
        for given in (chunked, whole, in_pandas(values, nulls)):
            for q in (0.5, [0.0, 1.0], np.linspace(0, 1, 12)):
                expected = nanstats.nanquantile(values[~nulls], q)
                assert_same(nanstats.nanquantile(given, q), expected)
        table = pa.table([chunked, values[::-1].copy(), whole] * 3, [*map(str, range(9))])
        a = np.stack([values, values[::-1], values] * 3, 1)
        shown = np.stack([~nulls, np.ones(n, bool), ~nulls] * 3, 1)
        for axis, q in itertools.product((0, None), (0.3, [0.1, 0.9])):
            expected = quietly(nanstats.nanquantile, a, q, axis, where=shown, keepdims=True)
            assert_same(quietly(nanstats.nanquantile, table, q, axis, keepdims=True), expected)


def test_long_columns_are_not_copied(column, frame):
    values = np.arange(2.0**21)
    given = frame(*[column(values, values % 7 == 0)] * 2)
    nanstats.nanmedian(given, 0)
    tracemalloc.start()
    nanstats.nanmedian(given, 0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 3


@pytest.mark.parametrize(
    "given",
    [
        [1, None, 3],
        [[1.0, None], [pd.NA, 3]],
        ["a", None, "b"],
        ["a", nan, "b"],
        np.array(["a", None, "b"], np.dtypes.StringDType(na_object=None)),
        np.array([1, None, 3], object),
        np.ma.array([1, None, 3, 4], object, mask=[0, 0, 0, 1]),
        pd.Series(["a", None, "b"], dtype="string"),
        pd.Series(["a", None, "b"], dtype="category"),
        pd.DataFrame({"a": pd.array([1, None]), "b": ["x", None]}),
        pl.Series([True, None, False]),
        pl.Series(["a", None, "b"]),
        pl.Series([Decimal(1), None, Decimal(3)]),
        pl.Series([datetime.date(2020, 1, 1), None, datetime.date(2020, 1, 3)]),
        pl.DataFrame({"a": [1, None], "b": ["x", None], "c": [None, None]}),
    ],
    ids=lambda x: type(x).__name__,
)
def test_none_is_missing(given):
    assert nanstats.nancount(given) == 2
    if not hasattr(given, "columns"):
        assert nanstats.nanmin(given) < nanstats.nanmax(given)


def test_none_in_lists_and_objects():
    assert_same(nanstats.nanmedian([1, None, 4]), np.float64(2.5))
    assert nanstats.fmax([1, None], [None, 2]).tolist() == [1, 2]
    objects = np.array([1, None, 4], object)
    assert nanstats.nanmean(objects) == 2.5
    assert nanstats.index_fill(objects, [0], 0, 7).tolist() == [7, None, 4]
    assert objects.tolist() == [1, None, 4]


RANKS = ["low", "mid", "high"]
RANKED = [
    pd.Series(pd.Categorical(["high", None, "low", "mid"], RANKS, ordered=True)),
    pd.Categorical([1, None, 3, 2], [3, 2, 1], ordered=True),
    pd.DataFrame({"a": pd.Categorical(["high", None, "low", "mid"], RANKS, ordered=True)}),
    pl.Series(["high", None, "low", "mid"], dtype=pl.Enum(RANKS)),
    pa.DictionaryArray.from_arrays(pa.array([2, None, 0, 1]), RANKS, ordered=True),
]


@pytest.mark.parametrize("given", RANKED, ids=lambda x: type(x).__name__)
def test_ordered_categories_are_not_ranked_by_their_values(given):
    assert nanstats.nancount(given) == 3
    for call in nanstats.nanmax, nanstats.nanargmin, lambda x: nanstats.fmax(x, x):
        with pytest.raises(TypeError, match="ordered categorical"):
            call(given)


def test_categories_that_are_ranked_by_their_values():
    values = [30, None, 10, 20]
    for given in pd.Categorical(values, ordered=True), pa.array(values).dictionary_encode():
        assert (nanstats.nanmax(given), nanstats.nanmedian(given)) == (30, 20)


@pytest.mark.parametrize(
    "dtype", ["datetime64[ns, Asia/Tokyo]", "timestamp[ns, Asia/Tokyo][pyarrow]"]
)
def test_times_with_a_zone(dtype):
    def day(n):
        return pd.Timestamp(2020, 1, n, tz="Asia/Tokyo")

    if "arrow" in dtype:
        dtype = pd.ArrowDtype(pa.timestamp("ns", "Asia/Tokyo"))
    given = pd.Series([day(1), None, day(3), day(9)], dtype=dtype)
    for function in nanstats.nanmedian, lambda x: nanstats.nanmean(x[:3]) + pd.Timedelta(days=1):
        assert str(function(given)) == str(day(3))
    assert nanstats.move_median(given, 3, 2).tolist() == [pd.NaT, pd.NaT, day(2), day(6)]
    assert nanstats.nanmedian_filter(given, 3)[1] == day(2)
    assert nanstats.group_nanmedian(given, [0, 1, 0, 2]).tolist() == [day(2), pd.NaT, day(9)]
    assert nanstats.nanmax(given, nodata=day(9).to_pydatetime()) == day(3)
    assert nanstats.fmax(given, day(2)).tolist() == [day(2), day(2), day(3), day(9)]
    assert nanstats.nanmax(pd.DataFrame({"a": given, "b": given}), 0).tolist() == [day(9)] * 2


@pytest.mark.parametrize(
    "labels",
    [
        [1.0, 0, nan, 1],
        [1, 0, None, 1],
        np.float16([1, 0, -3, 1]),
        np.array([1, 0, None, 1], object),
        np.ma.array(np.uint64([1, 0, 2**63, 1]), mask=[0, 0, 1, 0]),
        np.ma.array([True, False, True, True], mask=[0, 0, 1, 0]),
        pd.Series([1, 0, None, 1], dtype="UInt8"),
        pd.Series([True, False, None, True], dtype="boolean"),
        pd.Series(["y", "x", None, "y"], dtype="category"),
        pd.Categorical([1990, 2020, None, 1990], [2020, 1990]),
        pl.Series([1, 0, None, 1]),
        pl.Series(["a", "b", None, "a"], dtype=pl.Enum(["b", "a"])),
        pa.chunked_array(
            [
                pa.DictionaryArray.from_arrays([1, 0], ["x", "y"]),
                pa.array([None, "y"]).dictionary_encode().cast(pa.dictionary("int64", "string")),
            ]
        ),
    ],
    ids=lambda x: type(x).__name__,
)
def test_labels_as_users_have_them(labels):
    a = np.array([1.0, 10, 99, 3])
    assert nanstats.group_nanmedian(a, labels).tolist() == [10, 2]
    assert nanstats.group_nanquantile(da.from_array(a, 2), labels, 1).compute().tolist() == [10, 3]


def test_every_category_is_a_group():
    labels = pd.Categorical(["a", "a"], ["a", "b"])
    assert_same(nanstats.group_nanmedian([1, 3], labels), np.array([2, nan]))
    assert nanstats.group_nanmedian([1, 3], [True, False]).tolist() == [3, 1]


@pytest.mark.parametrize(
    "labels", [["a", "b"], [0.5, 1], [np.inf, 1], np.zeros(2, "M8[D]")], ids=str
)
def test_other_keys_are_sent_to_factorize(labels):
    with pytest.raises(ValueError, match=r"pandas\.factorize"):
        nanstats.group_nanmedian([1, 2], labels)


def test_labelled_operands_must_agree():
    a, other = pd.Series([1, 2], ["a", "b"]), pd.Series([5, 0], ["b", "a"])
    table = pd.DataFrame([[1, 2], [3, 4]], a.index, ["x", "y"])
    weighted = {"q": 0.5, "method": "inverted_cdf"}
    for call in (
        lambda x: nanstats.fmax(a, x),
        lambda x: nanstats.fmin([1, 2], a, where=x > 0),
        lambda x: nanstats.nanmedian(a, where=x > 0),
        lambda x: nanstats.nanvar(table.T, 0, mean=x),
        lambda x: nanstats.nanquantile(table, axis=0, weights=x, **weighted),
        lambda x: nanstats.group_nanmedian(table, x, 0),
    ):
        with pytest.raises(ValueError, match="different labels"):
            call(other)
        assert_same(*(call(x) for x in (other[a.index], other[a.index].to_numpy())))
    assert nanstats.nanvar(table, 0, mean=table.mean().to_frame().T).tolist() == [1, 1]
    grid = xr.DataArray(np.eye(2), {"x": [1, 2]}, ("y", "x"))
    with pytest.raises(ValueError, match="dimension"):
        nanstats.nanmedian(grid, where=grid.T > 0)
    with pytest.raises(ValueError, match="different labels"):
        nanstats.fmax(grid, grid[:, ::-1])


@pytest.mark.parametrize("make", [scipy.sparse.csr_matrix, scipy.sparse.coo_array])
def test_a_sparse_matrix_is_named(make):
    a = make(np.eye(2))
    for call in (
        lambda: nanstats.nanmedian(a, 0),
        lambda: nanstats.nancount([a, a]),
        lambda: nanstats.nanmax(np.eye(2), where=a > 0),
        lambda: nanstats.fmax(1, a),
        lambda: nanstats.det(a),
        lambda: nanstats.nansum(da.ones((2, 2)).map_blocks(make)).compute(),
    ):
        with pytest.raises(TypeError, match="sparse"):
            call()


@pytest.mark.parametrize(
    "given",
    [{1, 2}, {"a": 1}.values(), iter([1]), pl.LazyFrame({"a": [1]}), object()],
    ids=lambda x: type(x).__name__,
)
def test_what_numpy_would_take_for_one_value_is_refused(given):
    with pytest.raises(TypeError, match="not an array"):
        quietly(nanstats.nancount, given)


@pytest.mark.large
def test_polars_needs_neither_pandas_nor_pyarrow():
    code = """
    import sys, polars, nanstats
    print(nanstats.nanmedian(polars.DataFrame({"a": [1, None, 3]}), 0))
    print("pandas" in sys.modules, "pyarrow" in sys.modules)
    """
    assert run_python(code).split() == ["[2.]", "False", "False"]
