"""Windows by time, against pandas' bounds and our reductions within them."""

import datetime

import cftime
import numpy as np
import pandas as pd
import pytest
from numpy import nan
from support import assert_same, columns_of, modest, quietly

import nanstats

IN_PANDAS = ["count", "sum", "mean", "var", "min", "max", "median"]


def irregular(rng, n):
    steps = rng.integers(3, size=n) + 500 * (rng.random(n) < 0.002)
    return np.datetime64("2020-01-01T00:00:00") + np.cumsum(steps)


def check(rng, name, shape, axis, seconds, dtype):
    a, times = modest(rng, shape, dtype), irregular(rng, shape[axis])
    least, center = int(rng.integers(1, 3)), bool(rng.integers(2))
    window, ddof = np.timedelta64(seconds, "s"), {"ddof": 0} if name == "var" else {}
    ours = getattr(nanstats, f"move_{name}")(a, window, least, axis, times=times, center=center)
    frame = pd.DataFrame(columns_of(a, axis), times.astype("M8[ms]"), dtype=float)
    expected = getattr(frame.rolling(pd.Timedelta(window), least, center), name)(**ddof).to_numpy()
    if name == "count":  # pandas compares `min_periods` with the number of positions.
        expected = np.where(expected >= least, expected, nan)
    tolerance = 1e-6 if dtype == "f4" else 1e-11
    atol = tolerance * np.nanmax(abs(expected), initial=0)
    np.testing.assert_allclose(columns_of(ours, axis), expected, tolerance, atol)


@pytest.mark.parametrize("name", IN_PANDAS)
def test_as_pandas(backend, rng, name):
    for dtype in "f4", "f8", "i2":
        check(rng, name, (2, 30, 2), 1, int(rng.integers(1, 12)), dtype)


@pytest.mark.parametrize("name", ["mean", "max", "median"])
def test_in_every_layout(kernels, force_threads, rng, name):
    force_threads(3)
    for shape, axis in ((20_000,), 0), ((1500, 21), 0), ((2, 6000), 1), ((150, 9), 1):
        for seconds in 7, 2500:
            check(rng, name, shape, axis, seconds, rng.choice(["f4", "f8", "u2"]))


@pytest.mark.parametrize("center", [False, True])
def test_each_result_is_that_of_its_window(backend, rng, center):
    (a, b), times = modest(rng, (2, 25), "f8"), np.cumsum(rng.integers(3, size=25)) / 4
    options, ages = {"times": times, "center": center}, times[:, None] - times
    inside = (ages < 1) & (ages >= -1) if center else (ages < 2) & np.tri(25, dtype=bool)
    rows = np.where(inside, a, nan)
    counts = np.sum(rows == rows, 1)
    assert_same(nanstats.move_mad(a, 2, **options), quietly(nanstats.nanmad, rows, 1))
    assert_same(
        nanstats.move_quantile(a, [0.2, 1], 2, **options),
        quietly(np.nanquantile, rows, [0.2, 1], 1),
    )
    last = 24 - nanstats.nanargmax(rows[:, ::-1], 1, fill_value=0)
    assert_same(nanstats.move_argmax(a, 2, **options), np.where(counts, np.arange(25) - last, nan))
    ranks = np.nansum(np.sign(a[:, None] - rows), 1) / np.maximum(counts - 1, 1)
    assert_same(nanstats.move_rank(a, 2, **options), np.where(a == a, ranks, nan))
    expected = [pd.Series(row).cov(pd.Series(b), 2) for row in rows]
    np.testing.assert_allclose(nanstats.move_cov(a, b, 2, ddof=1, **options), expected, 1e-12)


def test_times_and_durations_of_every_kind():
    a, days, expected = [1, 2, 4, 8], np.array([0, 1, 2, 5]), [1, 3, 6, 8]
    dates = np.datetime64("2020-02-28") + days
    in_noleap = [cftime.DatetimeNoLeap(2020, 2, 27) + datetime.timedelta(int(n)) for n in days]
    for times in (
        dates,
        dates.tolist(),
        dates.astype(">M8[ns]"),
        in_noleap,
        pd.to_datetime(dates, utc=True),
    ):
        for window in "2D", np.timedelta64(25, "h"), datetime.timedelta(2), pd.Timedelta(days=1.5):
            assert nanstats.move_sum(a, window, times=times).tolist() == expected
    far = days.astype("u8") + np.uint64(2**63 - 2)
    for times in dates, days.astype("u1"), days.astype("f2"), far, days.tolist():
        for window in 2, 1.5, np.float32(2):
            assert nanstats.move_sum(a, window, times=times).tolist() == expected
    ends = np.array([-(2**63), 0, 2**63 - 1])
    assert nanstats.move_sum(a[:3], 10**30, times=ends).tolist() == [1, 3, 7]
    assert nanstats.move_sum(a[:3], 2**63, times=ends).tolist() == [1, 2, 6]
    assert nanstats.move_sum([], 2, times=[]).shape == (0,)


@pytest.mark.parametrize(
    ("times", "window", "error", "message"),
    [
        ([0, 2, 1], 2, ValueError, "ascending"),
        ([0, nan, 1], 2, ValueError, "missing"),
        ([0, None, 1], 2, ValueError, "missing"),
        (np.array(["NaT", 1, 2], "m8[s]"), 2, ValueError, "missing"),
        ([0, 1], 2, ValueError, "shape"),
        ([0, 1, 2], 0, ValueError, "positive"),
        (np.array([0, 1, 2], "m8[s]"), np.timedelta64("NaT", "s"), ValueError, "positive"),
        (np.array([0, 1, 2], "M8[D]"), np.timedelta64(1, "M"), TypeError, "fixed"),
        ([0, 1, 2], "1D", TypeError, "duration"),
        (["a", "b", "c"], 2, TypeError, "dates"),
        (None, np.timedelta64(2, "s"), TypeError, "times"),
    ],
)
def test_refusals(times, window, error, message):
    with pytest.raises(error, match=message):
        nanstats.move_mean([1, 2, 3], window, times=times)


def test_the_ways_to_write_a_window():
    a, index = [1.0, 2, 4, 8], pd.date_range("2024", periods=4, freq="12h", unit="ns")
    for window in "D", "1 day", "24:00:00", pd.offsets.Day(), 2 * index.freq:
        assert nanstats.move_sum(a, window, times=index).tolist() == [1, 3, 6, 12]
    assert nanstats.move_sum(a, np.timedelta64(365_000, "D"), times=index)[-1] == 15
    with pytest.raises(ValueError, match="lacks a unit"):
        nanstats.move_sum(a, "2", times=index)
    with pytest.raises(TypeError, match="have no unit"):
        nanstats.move_sum(a, 2, times=list(index.date))
