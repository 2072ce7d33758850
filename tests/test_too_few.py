"""`min_count` and `fill_value`."""

import astropy.units as u
import numpy as np
import pandas as pd
import pytest
from numpy import nan
from support import NAMES, SUMMARIES, assert_same, modest, quietly

import nanstats


@pytest.mark.parametrize("name", [*NAMES, *SUMMARIES, "nanmad", "sigma_clipped_stats"])
def test_only_slices_with_too_few_values_change(backend, rng, name):
    function, q = getattr(nanstats, name), [[0.2, 0.7]] * name.endswith("tile")
    for dtype in "f4", "i2":
        a, where = modest(rng, (6, 40), dtype, 0), rng.random((6, 40)) < np.linspace(0, 1, 40)
        counts = where.sum(0)
        usual = np.array(function(a, *q, axis=0, where=where | (counts == 0)))
        for min_count in None, 4:
            ours = function(a, *q, axis=0, where=where, min_count=min_count, fill_value=-1)
            assert_same(np.array(ours), np.where(counts < (min_count or 1), -1, usual))
        ours = function(np.ma.array(a, mask=~where), *q, axis=0, keepdims=True, min_count=4)
        assert (np.ma.array(ours).mask == (counts < 4)).all()


def test_without_a_fill_value(backend):
    ocean = np.array([[nan, 1], [nan, 2]])
    assert_same(nanstats.nansum(ocean, 0, min_count=1), np.array([nan, 3]))
    assert_same(nanstats.nansum(ocean, 0, min_count=0), np.array([0.0, 3]))
    assert_same(nanstats.group_nansum(ocean[:, 1], [1, 1], min_count=0), np.array([0.0, 3]))
    assert_same(nanstats.nanmedian(ocean, 0, min_count=0), np.array([nan, 1.5]))
    tile = np.int8([[-9, 5], [-9, 7]])
    assert nanstats.nanmax(tile, 0, nodata=-9, min_count=1).tolist() == [-9, 7]
    assert nanstats.nansum(tile, 0, min_count=2).tolist() == [-18, 12]
    for call in (
        lambda: nanstats.nansum(tile, 0, min_count=3),
        lambda: nanstats.nansum(tile, 0, nodata=-9, min_count=1),
        lambda: nanstats.nanargmax(tile, 0, nodata=-9, min_count=1),
    ):
        with pytest.raises(ValueError, match="fill_value"):
            call()


def test_slices_of_length_zero(backend):
    for function in nanstats.nanmax, nanstats.nanargmin, nanstats.nanmedian, nanstats.nansum:
        assert function(np.ones((0, 2)), 0, fill_value=7).tolist() == [7, 7]


def test_initial_and_ddof(backend):
    a = np.tile([[nan, 1, 1], [nan, nan, 3]], 9)
    assert nanstats.nanmax(a, 0, initial=2, fill_value=7)[:3].tolist() == [2, 2, 3]
    assert nanstats.nanmax(a, 0, initial=2, min_count=1, fill_value=7)[:3].tolist() == [7, 2, 3]
    assert nanstats.nanvar(a, 0, ddof=1, fill_value=7)[:3].tolist() == [7, 7, 2]
    assert nanstats.nanmad(a, 0, scale=2, fill_value=7)[:3].tolist() == [7, 0, 0.5]


def test_wrapped_values():
    a = np.array([[nan, 1], [nan, 3]])
    assert nanstats.nanvar(a * u.m, 0, fill_value=1e4 * u.cm**2).value.tolist() == [1, 1]
    assert nanstats.nanmax(np.ma.masked_invalid(a), 0, fill_value=0).tolist() == [0, 3]
    column = pd.Series([None, 4], dtype="Int64")
    assert nanstats.nansum(column, min_count=2) is np.ma.masked
    assert nanstats.nansum(column, min_count=2, nodata=0) is np.ma.masked
    assert nanstats.nansum(column, min_count=2, fill_value=-1) == -1
    out = np.empty(2, int)
    assert nanstats.nanmean(a, 0, out=out.astype("f4"), fill_value=-1).tolist() == [-1, 2]
    assert nanstats.nanmedian(a, 0, out, fill_value=-1).tolist() == [-1, 2]
    with pytest.raises(TypeError, match="NaN"):
        nanstats.nanmedian(a, 0, out, min_count=1)


def test_a_fill_value_has_no_gradient(backend):
    a = np.array([[5, 1], [nan, 3]])
    for function in nanstats.nansum, nanstats.nanmedian, nanstats.nanmax, nanstats.nanmean:
        gradient = quietly(nanstats.vjp, function, a, 0, min_count=2, fill_value=5)[1]([1, 1])[0]
        assert not gradient[:, 0].any()
        assert gradient[:, 1].sum() == (2 if function is nanstats.nansum else 1)
    for function in nanstats.nanvar, nanstats.nanstd:
        pullback = nanstats.vjp(function, np.array([1, np.inf]), min_count=3, fill_value=0)[1]
        assert pullback(1.0)[0].tolist() == [0, 0]


def test_times_with_a_zone():
    times, midnight = pd.Series([None], dtype="datetime64[us, US/Eastern]"), pd.Timestamp("2000")
    local = midnight.tz_localize("US/Eastern")
    assert nanstats.nanmax(times, fill_value=local) == local
    for name in "fill_value", "nodata", "initial":
        with pytest.raises(TypeError, match=f"{name} needs one"):
            nanstats.nanmax(times, **{name: midnight})


@pytest.mark.parametrize(
    ("options", "error"),
    [
        ({"min_count": -1}, ValueError),
        ({"min_count": 1.5}, TypeError),
        ({"fill_value": 0.5}, ValueError),
        ({"fill_value": [1, 2]}, ValueError),
        ({"fill_value": nan}, ValueError),
    ],
)
def test_a_bad_argument_is_named(options, error):
    with pytest.raises(error, match=next(iter(options))):
        nanstats.nanmax([1, 2], **options)
