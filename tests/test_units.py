"""A result has the unit and the class that its meaning calls for."""

import astropy.units as u
import dask
import dask.array as da
import numpy as np
import pint
import pytest
import unyt
import xarray as xr
from astropy.coordinates import Angle, Distance, Latitude, Longitude
from astropy.nddata import CCDData
from astropy.table import Column, MaskedColumn
from astropy.utils.masked import Masked
from numpy import nan

import nanstats

Q = pint.UnitRegistry().Quantity
PAIR = np.array([18.0, 22])
SPREADS = [nanstats.nanstd, nanstats.nanmad, lambda a: nanstats.sigma_clipped_stats(a).std]


@pytest.mark.parametrize("hold", [np.asarray, np.ma.array, da.asarray])
@pytest.mark.parametrize(
    ("unit", "target", "size"),
    [("degC", "K", 2), ("degF", "K", 10 / 9), ("dBm", "dB", 2), ("octave", "octave", 2)],
)
def test_a_spread_in_pint_is_a_difference(hold, unit, target, size):
    a = Q(hold(PAIR), unit)
    for spread in SPREADS:
        assert float(spread(a).m_as(target)) == pytest.approx(size)
    assert nanstats.nanvar(a).units == nanstats.nanstd(a).units ** 2
    for level in nanstats.nanmean(a), nanstats.nanmedian(a), *nanstats.sigma_clipped_stats(a)[:2]:
        assert (float(level.magnitude), level.units) == (20, a.units)


@pytest.mark.parametrize("unit", [u.ABmag, u.dex(u.cm), u.dB(u.mW)], ids=str)
def test_a_spread_of_astropys_logarithms_is_a_difference(unit):
    for a in PAIR * unit, Masked(PAIR * unit), Column(PAIR, unit=unit):
        for spread in SPREADS:
            assert spread(a) == np.std(PAIR * unit)
        assert nanstats.nanvar(a) == np.var(PAIR * unit)
        assert nanstats.nanmedian(a) == 20 * unit


def test_a_sum_follows_the_unit_library():
    with pytest.raises(pint.OffsetUnitCalculusError):
        nanstats.nansum(Q(PAIR, "degC"))
    with pytest.raises(TypeError, match="function quantities"):
        nanstats.nansum(PAIR * u.ABmag)
    with pytest.raises(TypeError, match="no sum"):  # pint's own answer is 40 W**2.
        nanstats.nansum(Q(PAIR, "dBm"))
    for a in Q(PAIR, "delta_degC"), Q(PAIR, "dB"), PAIR * u.mag, PAIR * u.deg_C:
        assert nanstats.nansum(a) == np.sum(a)


@pytest.mark.parametrize("kind", [Latitude, Longitude])
@pytest.mark.parametrize("wrap", [lambda a: a, Masked], ids=["plain", "masked"])
def test_no_result_keeps_a_class_whose_range_it_may_leave(kind, wrap):
    a, far = wrap(kind([[80, 85, 89]] * u.deg)), 400 * u.deg
    results = [
        (nanstats.nansum(a, 1), 254),
        (nanstats.nanmad(a, 1, scale=0.01), 400),
        (nanstats.nanmax(a, 1, initial=far), 400),
        (nanstats.fmax(a, far), 400),
        (nanstats.nanmedian_filter(a, 5, mode="constant", cval=far), 400),
    ]
    for result, degrees in results:
        assert isinstance(result, Angle)
        assert not isinstance(result, kind)
        assert np.all(result == degrees * u.deg)
    assert isinstance(nanstats.nanmedian(a, 1), kind)


def test_a_distance_is_never_negative():
    assert type(nanstats.fmin(Distance([1, 2] * u.pc), -1 * u.pc)) is u.Quantity


def test_what_is_written_keeps_to_the_range_of_its_class():
    latitudes = Latitude([10, 20] * u.deg)
    for call in (
        lambda: nanstats.index_fill(latitudes, [0], 0, 100 * u.deg),
        lambda: nanstats.index_fill_(latitudes, [0], 0, 100),
        lambda: nanstats.nansum([[80, 80]] * 2 * u.deg, 0, out=latitudes),
    ):
        with pytest.raises(ValueError, match="Latitude"):
            call()
    assert latitudes.value.tolist() == [10, 20]
    assert nanstats.index_fill(Longitude([5] * u.deg), [0], 0, 370 * u.deg).value == 10


def test_no_container_loses_its_unit():
    values, mask = np.array([[1.0, 5], [3, 99]]), np.array([[0, 0], [0, 1]], bool)
    for a in (
        CCDData(values, unit="m", mask=mask),
        CCDData(np.where(mask, nan, values), unit="m"),
        MaskedColumn(values, mask=mask, unit="m"),
        Column(np.where(mask, nan, values), unit="m"),
    ):
        assert nanstats.nanmedian(a) == 3 * u.m
        assert nanstats.nanmax(a, 0).unit == nanstats.fmin(a, a).unit == u.m
        assert nanstats.nanvar(a, 0).unit == u.m**2
        assert nanstats.nancount(a) == 3
    assert nanstats.nanmedian(xr.DataArray(Q(PAIR, "m"))) == Q(20, "m")
    assert nanstats.nanmedian(Column(PAIR, unit="no such unit")) == 20


def test_unyt():
    a = unyt.unyt_array(PAIR, "m")
    assert nanstats.nanvar(a) == np.var(a)
    assert type(nanstats.nancount(a)) is np.intp
    assert nanstats.nanmax([a, unyt.unyt_array([3000, 0], "cm")]) == unyt.unyt_quantity(30, "m")
    assert nanstats.move_median([a[0], a[1]], 2, 1).to("cm").value.tolist() == [1800, 2000]
    assert nanstats.nanstd(unyt.unyt_array(PAIR, "degC")).to_value("K") == 2


def test_pint_around_dask_stays_lazy(rng):
    values = rng.random((6, 4, 4))
    eager, lazy = (Q(x, "m") for x in (values, da.from_array(values, (2, 4, 4))))
    for call in (
        lambda a: nanstats.nanquantile(a, Q([25, 50], "percent"), 0, nodata=Q(0, "cm")),
        lambda a: nanstats.nanmedian([a, a.to("km")], 0),
        lambda a: nanstats.nanvar(a, 0, mean=a[:1].to("cm")),
        lambda a: nanstats.nanmax(a, initial=Q(1, "km")),
        lambda a: nanstats.fmax(Q(50, "cm"), a),
        lambda a: nanstats.fmin(a, 0),
        lambda a: nanstats.index_fill(a, [0], 0, Q(3, "cm")),
        lambda a: nanstats.move_median(a, 2, 1, 0),
        nanstats.det,
    ):
        with dask.config.set(scheduler=lambda *_, **__: pytest.fail("it was computed")):
            result = call(lazy)
        assert isinstance(result.magnitude, da.Array)
        assert result.units == call(eager).units
        np.testing.assert_allclose(result.compute().magnitude, call(eager).magnitude, 1e-12)
    assert isinstance(nanstats.nanargmax(lazy), da.Array)
    for call in nanstats.slogdet, lambda a: nanstats.fmax(a, 2):
        with pytest.raises(pint.DimensionalityError):
            call(lazy)


def test_pint_around_jax_stays_jax():
    jax = pytest.importorskip("jax")
    result = nanstats.nanstd(Q(jax.numpy.asarray(PAIR), "degC"))
    assert isinstance(result.magnitude, jax.Array)
    assert result.m_as("K") == 2


def test_pint_around_a_tensor_is_filled_in_place():
    x = Q(pytest.importorskip("torch").ones(2), "m")
    assert nanstats.index_fill_(x, [0], 0, Q(300, "cm")) is x
    assert x.magnitude.tolist() == [3, 1]


def test_whole_numbers_are_converted_into_out():
    whole = u.Quantity([1500, 2], u.m, dtype=int)
    assert nanstats.nanmax(whole, out=np.zeros(()) * u.km).value == 1.5
