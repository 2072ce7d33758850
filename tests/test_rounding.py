"""`dtype=` on windows, groups and quantiles: the result without it, rounded half to even."""

import tracemalloc

import numpy as np
import pytest
from numpy import inf, nan
from support import assert_same

import nanstats

LABELS = np.arange(40) % 3
CALLS = {
    **dict.fromkeys(("move_mean", "move_std", "move_max", "move_median", "move_mad"), (4, 1, 0)),
    **dict.fromkeys(("move_sum", "move_count", "move_argmin"), (2, 1, 0)),
    **dict.fromkeys(("group_nanmean", "group_nanlast", "group_nanmedian"), (LABELS, 0)),
    "move_exp_nanmean": (0.5, 0, 0),
    "nanmedian": (0,),
    "quantile": ([0.25, 0.5], 0),
}


@pytest.mark.parametrize("name", CALLS)
def test_the_result_is_rounded(backend, rng, name):
    function, arguments = getattr(nanstats, name), CALLS[name]
    for given in "u2", "f4", "i8":
        a = rng.integers(100, size=(40, 13)).astype(given)
        exact = function(a.astype(float), *arguments)
        for dtype in given, "u1", "i4", "f2", "f8":
            expected = (exact if dtype[0] == "f" else np.rint(exact)).astype(dtype)
            ours = function(a, *arguments, dtype=dtype)
            assert ours.dtype == dtype
            np.testing.assert_allclose(ours, expected, 1e-14)


def test_too_few_values_among_integers(backend):
    a = np.uint16([[4, 0, 0, 7, 8]])
    for function in nanstats.move_median, nanstats.move_mean:
        assert_same(function(a, 2, 1, nodata=0, dtype="u2"), np.uint16([[4, 4, 0, 7, 8]]))
        masked = function(np.ma.masked_equal(a, 0), 2, 1, dtype="u2")
        assert (masked.dtype, masked.tolist()) == ("u2", [[4, 4, None, 7, 8]])
        for options in {}, {"nodata": 300}:
            with pytest.raises(ValueError, match="nodata"):
                function(a, 2, dtype="u1", **options)
    with pytest.warns(RuntimeWarning, match="All-NaN"):
        assert nanstats.nanmedian(a, 0, nodata=0, dtype="u1").tolist() == a[0].tolist()
    assert nanstats.nanmedian(a, 0, nodata=0, dtype="i1", fill_value=-1).tolist() == [
        4,
        -1,
        -1,
        7,
        8,
    ]
    labels = [0, 0, 1, 3, 3]
    for function in nanstats.group_nanmean, nanstats.group_nanmedian, nanstats.group_nanmax:
        assert function(a, labels, nodata=0, dtype="u2").tolist() == [[4, 0, 0, 8]]
        assert function(a, labels, nodata=0, dtype="u2", fill_value=9).tolist() == [[4, 9, 9, 8]]
        with pytest.raises(ValueError, match="nodata"):
            function(a, labels, dtype="u2")


def test_what_does_not_fit_is_refused(backend):
    for function in nanstats.move_mean, nanstats.move_median:
        assert function([-0.5, 255.4], 1, dtype="u1").tolist() == [0, 255]
        assert function([-128.5, 127.4], 1, dtype="i1").tolist() == [-128, 127]
        for value, dtype in (
            (255.5, "u1"),
            (-0.6, "u8"),
            (-128.6, "i1"),
            (inf, "i4"),
            (2**60 + 1, "i8"),
        ):
            with pytest.raises(ValueError, match="does not fit"):
                function([value], 1, dtype=dtype)
    with pytest.raises(ValueError, match="nodata"):
        nanstats.median([1, nan], dtype=int)
    with pytest.raises(TypeError, match="dtype"):
        nanstats.move_mean([1j], 1, dtype=float)


def test_wide_integers_stay_exact_where_nothing_is_rounded(backend):
    a = np.array([2**62 + 1, -5, 2**62 - 1])
    assert nanstats.move_max(a, 2, 1, dtype="i8").tolist() == [a[0], a[0], a[2]]
    assert nanstats.move_sum(a, 2, nodata=-9, dtype="i8").tolist() == [-9, a[0] - 5, a[2] - 5]
    assert nanstats.move_quantile(a, 1, 2, 1, method="lower", dtype="i8").tolist() == [
        a[0],
        a[0],
        a[2],
    ]
    assert nanstats.group_nanmin(a, [0, 1, 0], dtype="i8").tolist() == [a[2], -5]
    with pytest.raises(ValueError, match="nodata"):
        nanstats.move_max(a, 2, dtype="i8")


def test_a_movie_is_not_held_in_floats(force_threads):
    force_threads(2)
    movie = np.resize(np.arange(999, dtype="u2"), (40, 500, 500))
    for function in nanstats.move_median, nanstats.move_mean, nanstats.move_max:
        tracemalloc.start()
        function(movie, 5, 1, 0, dtype=movie.dtype)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < 1.1 * movie.nbytes


@pytest.mark.parametrize("mask", [None, [0, 0, 0, 0, 0, 1]])
def test_windows_that_a_chunk_cuts_short_need_not_fit(mask):
    da = pytest.importorskip("dask.array")
    cases = [
        (nanstats.move_mean, np.array([1, 2, nan, 4, 5, 6]), 3),
        (nanstats.move_median, np.array([1, 2, nan, 4, 5, 6]), 3),
        (nanstats.move_sum, np.int8([0, -100, 100, 100, -100, 0]), 4),
    ]
    for function, a, chunk in cases:
        a = a if mask is None else np.ma.array(a, mask=mask)
        ours = function(da.from_array(a, chunk), chunk - 1, 1, dtype="i1")
        expected = function(a, chunk - 1, 1, dtype="i1")
        assert ours.dtype == ours.compute().dtype == "i1"
        assert type(ours.compute()) is type(expected)
        assert ours.compute().tolist() == expected.tolist()


def test_a_float_too_narrow_for_a_position_is_refused():
    a = np.arange(3000.0)
    with pytest.raises(ValueError, match="each whole number"):
        nanstats.group_nanargmax(a, np.zeros(3000, int), dtype="f2")
    assert nanstats.move_count(a, 2048, dtype="f2")[-1] == 2048
