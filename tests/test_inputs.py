"""Arrays as users have them: wrapped, masked, with units, on disk."""

import collections
import datetime

import astropy.units as u
import numpy as np
import pandas as pd
import pint
import pytest
from astropy.io import fits
from astropy.nddata import CCDData
from astropy.table import Column, MaskedColumn
from astropy.utils.masked import Masked
from numpy import nan
from support import assert_same

import nanstats

VALUES = np.array([[1.0, 2, 9], [4, nan, 6]])


def test_masked_entries_are_left_out_and_empty_slices_masked():
    a = np.ma.array([[1, 2, 3, 50, 60], [1, 2, 3, 4, 5]], mask=[[0, 0, 0, 1, 1], [1] * 5])
    assert_same(nanstats.nanmedian(a), np.float64(2))
    assert nanstats.median(a[1]) is np.ma.masked
    assert nanstats.median(a, axis=1).tolist() == [2, None]
    lower = nanstats.quantile(a, [0, 1], axis=1, method="lower", keepdims=True)
    assert (lower.dtype, lower.tolist()) == (a.dtype, [[[1], [None]], [[3], [None]]])
    assert nanstats.median(a.astype("g"), axis=1).tolist() == [2, None]


def test_a_masked_nan_does_not_propagate():
    assert nanstats.median(np.ma.masked_invalid(VALUES), axis=1).tolist() == [2, 5]
    unmasked = nanstats.median(np.ma.array(VALUES), axis=1)
    assert isinstance(unmasked, np.ma.MaskedArray)
    assert_same(unmasked.filled(-1), np.array([2, nan]))


def test_out_for_masked_input():
    a = np.ma.array(VALUES, mask=[[0, 0, 0], [1, 1, 1]])
    assert nanstats.median(a, 1, np.ma.zeros(2)).tolist() == [2, None]
    with pytest.warns(RuntimeWarning):
        assert_same(nanstats.median(a, 1, np.zeros(2)), np.array([2, nan]))


def test_masks_within_sequences():
    frames = [np.ma.array([1, 100], mask=[0, 1]), np.array([3, 5])]
    assert nanstats.median(frames, axis=0).tolist() == [2, 5]
    m = np.ma.array([1.0, 2, 99], mask=[0, 0, 1])
    ccd = CCDData(m.data, unit="adu", mask=m.mask)
    for a in ([[m], [m]], collections.deque([m]), list(m), list(Masked(m.data, m.mask))):
        assert nanstats.median(a) == 1.5
    assert nanstats.median([ccd] * 2) == 1.5 * u.adu
    assert nanstats.median([pint.Quantity(m, "m")] * 2) == pint.Quantity(1.5, "m")


def test_units_within_sequences():
    for wrap in (lambda x: x, lambda x: [x], np.ma.array):
        assert nanstats.median([wrap([1] * u.m), wrap([300] * u.cm)]) == 2 * u.m
    columns = nanstats.median([Column([1.0], unit="m"), Column([300.0], unit="cm")], axis=0)
    assert (columns.tolist(), columns.unit) == ([2], u.m)
    assert nanstats.median([pint.Quantity(x, "deg") for x in (1, 2)]) == pint.Quantity(1.5, "deg")
    with pytest.raises(TypeError, match="no unit"):
        nanstats.median([[1] * u.m, [300]])


def test_table_columns_keep_their_type_and_unit():
    for column in (Column([1, 3], unit="m"), MaskedColumn([1, 3, 9], mask=[0, 0, 1], unit="m")):
        result = nanstats.quantile(column, [0.25, 0.5])
        assert (type(result), result.unit, result.tolist()) == (type(column), u.m, [1.5, 2])
    with pytest.raises(ValueError, match="unit"):
        nanstats.median(VALUES * u.m, axis=0, out=Column(np.zeros(3), unit="cm"))


def test_times_from_python_and_pandas():
    ticks = np.array([0, 10, 20])
    assert nanstats.median(ticks.astype("M8[ns]"), nodata=pd.Timestamp(20)).astype(int) == 5
    for nodata in (datetime.timedelta(seconds=20), pd.Timedelta(seconds=20)):
        assert nanstats.median(ticks.astype("m8[s]"), nodata=nodata).astype(int) == 5
    assert nanstats.median(np.array([4, "NaT"], "m8[s]"), nodata=pd.NaT).astype(int) == 4
    zoned = pd.Series(pd.to_datetime(["2020-01-01", None, "2020-01-03"], utc=True))
    assert nanstats.nanmedian(zoned) == pd.Timestamp("2020-01-02", tz="UTC")


def test_astropy_quantities_keep_their_unit():
    a = VALUES * u.km
    assert nanstats.nanmedian(a) == 4 * u.km
    assert (nanstats.nanpercentile(a, [0, 100], axis=1) == [[1, 4], [9, 6]] * u.km).all()
    assert nanstats.nanquantile(a, 50 * u.percent) == 4 * u.km
    assert nanstats.nanmedian(a, nodata=9000 * u.m) == 3 * u.km
    assert (nanstats.nanmedian(a, 1, np.zeros(2) * u.m) == [2, 5] * u.km).all()
    with pytest.raises(u.UnitsError):
        nanstats.nanmedian(a, nodata=9 * u.s)


def test_masks_and_units_together():
    mask = [[0, 0, 1], [1, 1, 1]]
    result = nanstats.median(Masked(VALUES * u.km, mask), axis=1)
    assert (result.mask.tolist(), result.unmasked[0]) == ([False, True], 1.5 * u.km)
    assert nanstats.median(np.ma.array(VALUES * u.km, mask=mask)) == 1.5 * u.km


def test_pint_quantities_keep_their_unit():
    units = pint.UnitRegistry()
    a = units.Quantity(VALUES, "km")
    assert nanstats.nanmedian(a, nodata=units.Quantity(9000, "m")) == units.Quantity(3, "km")


def test_subclasses_keep_their_type_and_attributes():
    class Tagged(np.ndarray):
        def __array_finalize__(self, source):
            self.tag = getattr(source, "tag", None)

        def mean(self, *args, **kwargs):
            raise AssertionError

    a = VALUES.view(Tagged)
    a.tag = "raw"
    for result, expected in [(nanstats.nanmedian(a, 1), [2, 5]), (nanstats.nanmedian(a), 4)]:
        assert (type(result), result.tag, result.tolist()) == (Tagged, "raw", expected)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_matrices_stay_two_dimensional(axis):
    a = np.matrix([[1.0, 2, 9], [4, 5, 6]])
    assert_same(
        nanstats.median(a, axis), np.median(a, axis) if axis is not None else np.float64(4.5)
    )


def test_lists_and_pandas_objects():
    for a in (VALUES.tolist(), pd.DataFrame(VALUES), tuple(VALUES)):
        assert_same(nanstats.nanmedian(a, axis=1), np.array([2.0, 5]))
    for series in (pd.Series([1, None, 4]), pd.Series([1, None, 4], dtype="Int64")):
        assert_same(nanstats.nanpercentile(series, 50), np.float64(2.5))
    assert nanstats.nanmedian(pd.to_timedelta([1, None, 3], "s")) == np.timedelta64(2, "s")
    assert nanstats.median(range(5)) == 2


def test_memory_mapped_files(tmp_path, rng):
    stack = rng.random((7, 30, 40), "f4")
    np.save(tmp_path / "stack.npy", stack)
    fits.writeto(tmp_path / "stack.fits", stack)
    expected = np.median(stack, axis=0)
    assert_same(nanstats.nanmedian(np.load(tmp_path / "stack.npy", mmap_mode="r"), 0), expected)
    with fits.open(tmp_path / "stack.fits", memmap=True) as file:
        assert file[0].data.dtype == ">f4"
        assert_same(nanstats.nanmedian(file[0].data, 0), expected)


def test_a_field_of_packed_records(rng):
    records = np.zeros(1000, [("flag", "u1"), ("flux", ">f8")])
    records["flux"] = flux = rng.random(1000)
    assert_same(nanstats.median(records["flux"]), np.median(flux))


def test_any_nonzero_byte_is_true(backend):
    flags = np.uint8([255, 0, 128, 2, 0]).view(bool)
    assert nanstats.median(flags) == 1
    assert nanstats.median([1, 50, 2, 3, 60], where=flags) == 2
    assert nanstats.median(np.ma.array([1, 50, 2, 3, 60], mask=flags)) == 55


@pytest.mark.parametrize("units", [u, pint.UnitRegistry()], ids=["astropy", "pint"])
def test_units_of_the_other_functions(units):
    lengths = np.array([1.0, nan]) * units.m
    assert (nanstats.fmax(lengths, np.array([50, 200]) * units.cm) == [1, 2] * units.m).all()
    assert (nanstats.fmin(0, lengths) == [0, 0] * units.m).all()
    assert (nanstats.fmax(lengths, 300 * units.cm) == [3, 3] * units.m).all()
    assert nanstats.fmax(np.array([100, 200]) * units.percent, 1.5).tolist() == [1.5, 2]
    with pytest.raises((TypeError, ValueError), match="convert"):
        nanstats.fmax(lengths, 2)
    pair = np.array([1.0, 5]) * units.m
    assert (nanstats.nanvar(pair), nanstats.nanmad(pair)) == (4 * units.m**2, 2 * units.m)
    assert nanstats.nanmax(pair, initial=600 * units.cm) == 6 * units.m
    assert nanstats.sigma_clipped_stats(pair).std == 2 * units.m
    assert type(nanstats.nanargmax(pair)) is type(nanstats.nancount(pair)) is np.intp
    assert (nanstats.index_fill(lengths, [1], 0, 300 * units.cm) == [1, 3] * units.m).all()
    assert (nanstats.index_fill_(lengths, [1], 0, 200 * units.cm) == [1, 2] * units.m).all()
    assert nanstats.det(np.diag([2, 3]) * units.m) == 6 * units.m**2
    with pytest.raises((TypeError, ValueError), match="convert"):
        nanstats.slogdet(np.eye(2) * units.m)
    with pytest.raises(TypeError, match="units"):
        nanstats.vjp(nanstats.median, lengths)


def test_powers_of_a_masked_unit():
    assert nanstats.det(Masked(2 * np.eye(2) * u.m)).unmasked == 4 * u.m**2
    variance = nanstats.nanvar(Masked([[1, 5], [1, 1]] * u.m, mask=[[0, 0], [1, 1]]), 1)
    assert (variance.unmasked[0], variance.mask.tolist()) == (4 * u.m**2, [False, True])
