"""Scans, ranks, pairs, zones and windows by time give NumPy's result on every other library.

Their gradients are checked against finite differences.
"""

import dask
import dask.array as da
import numpy as np
import pint
import pytest
from libraries import HOLDERS
from numpy import nan
from test_gradients import by_differences

import nanstats
from nanstats._dispatch.operation import OPERATIONS, as_tuple

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning:torch", "ignore:All-Na")

DICE = np.random.default_rng(3)
A = np.where(DICE.random((3, 7, 2)) < 0.25, nan, DICE.uniform(0.5, 2, (3, 7, 2)))
B, TIMES = DICE.random(7), np.array([0, 1, 1, 2.5, 6, 7, 7.5])
ZONES = np.array([[0, 2, 0], [2, 0, -1]])
GROUPS, ALONG = {"labels": ZONES, "axis": (2, 0)}, {"axis": 1}
WINDOW, PERIOD = (
    {"window": 4, "min_count": 2, "axis": 1},
    {"window": 2.5, "times": TIMES, "axis": 1},
)
CALLS = [
    *((name, ALONG) for name in ("nanprod", "anynan", "allnan", "nanminmax", "nanmode")),
    *((name, ALONG) for name in ("nancumsum", "nancumprod", "ffill", "nanrankdata")),
    *((name, ALONG) for name in ("nancovmatrix", "nancorrmatrix")),
    ("nancumsum", {}),
    ("nanrankdata", {"method": "dense", "pct": True}),
    ("bfill", {"limit": 1, "axis": 1}),
    ("nanargquantile", {"q": [0.2, 0.7], "axis": (0, 1)}),
    ("sigma_clip", {"sigma": 1.2, "axis": 1}),
    ("sigma_clipped_stats", {"sigma": 1.2, "axis": 1}),
    *((f"move_exp_nan{name}", {"alpha": 0.3, "axis": 1}) for name in ("count", "sum", "std")),
    *(
        (f"move_exp_nan{name}", {"alpha": B, "min_weight": 0.6, "axis": 1})
        for name in ("mean", "var")
    ),
    *((f"move_{name}", WINDOW) for name in ("rank", "mad", "median")),
    *((f"move_{name}", PERIOD) for name in ("std", "max", "mad", "argmin")),
    ("move_mean", PERIOD | {"center": True}),
    ("move_quantile", PERIOD | {"q": [0.2, 0.7]}),
    ("move_cov", WINDOW | {"b": B, "ddof": 1}),
    ("move_corr", {"b": DICE.random(A.shape), "window": 5, "min_count": 3, "axis": 1}),
    ("move_median", WINDOW | {"dtype": "int16", "nodata": 9}),
    *((f"group_nan{name}", GROUPS) for name in ("prod", "var", "first", "mad", "median")),
    ("group_nanargmax", GROUPS | {"fill_value": -1}),
    ("group_nanmean", GROUPS | {"dtype": "uint8", "fill_value": 7}),
    ("group_nanquantile", GROUPS | {"q": [0.2, 0.7], "method": "hazen"}),
    ("group_sigma_clipped_stats", GROUPS | {"sigma": 1.2}),
]
each_call = pytest.mark.parametrize(("name", "options"), CALLS, ids=[name for name, _ in CALLS])


def assert_close(ours, expected, get=np.asanyarray):
    for x, wanted in zip(as_tuple(ours), as_tuple(expected), strict=True):
        found = get(x)
        assert (found.shape, found.dtype.kind) == (wanted.shape, wanted.dtype.kind)
        assert (np.ma.getmaskarray(found) == np.ma.getmaskarray(wanted)).all()
        tolerance = 1e-5 if found.itemsize < 8 else 1e-12
        np.testing.assert_allclose(found, wanted, tolerance, tolerance)


@pytest.mark.parametrize(
    "library",
    ["torch", "torch emulated", "jax jit x64", "strict no_float64", "cupy cuda", "torch cuda"],
)
def test_array_libraries(library, monkeypatch, emulated_kernels):
    holder = HOLDERS[library](monkeypatch)
    for name, options in CALLS:
        function, shown = getattr(nanstats, name), holder.shown_as(A.dtype)
        own = {
            k: holder.put(x.astype(shown))
            for k, x in options.items()
            if k in ("b", "alpha") and np.ndim(x)
        }
        ours = holder.call(function, holder.put(A.astype(shown)), **options | own)
        assert_close(ours, function(A, **options), holder.get)


@each_call
def test_dask(name, options):
    function, masked = getattr(nanstats, name), np.ma.masked_invalid(A)
    for a, chunks in (A, (2, 2, 1)), (masked, (1, (3, 0, 4), 2)):
        ours = function(da.from_array(a, chunks), **options)
        for lazy, expected in zip(as_tuple(ours), as_tuple(function(a, **options)), strict=True):
            assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
            assert_close(lazy, expected, lambda x: x.compute(scheduler="sync"))


def test_dask_needs_no_whole_series(rng):
    a = np.where(rng.random((2, 3000)) < 0.3, nan, rng.random((2, 3000)))
    a[:, 500:1500], whole = nan, np.ma.masked_less(rng.integers(9, size=3000), 7)
    calls = [(name, a, {}) for name in ("nancumsum", "ffill", "nancorrmatrix", "anynan")]
    calls += [("bfill", a, {"limit": 700}), ("move_exp_nanvar", a, {"alpha": 0.01})]
    calls += [("nanargquantile", a, {"q": [0.3], "axis": 1}), ("ffill", whole, {"limit": 2})]
    with dask.config.set({"array.chunk-size": "4KiB"}, scheduler="sync"):
        for name, x, options in calls:
            function = getattr(nanstats, name)
            assert_close(
                function(da.from_array(x, 400), **options).compute(), function(x, **options)
            )
        for function in nanstats.nanrankdata, nanstats.nanmode:
            with pytest.raises(ValueError, match="held whole"):
                function(da.from_array(a, 400), 1)


@each_call
def test_units(name, options):
    units, function = pint.get_application_registry(), getattr(nanstats, name)
    own = {"b": options["b"] * units.s} if "b" in options else {}
    if "prod" in name:
        with pytest.raises(TypeError, match="unit"):
            function(A * units.m, **options)
        return
    has_none = any(word in name for word in ("ynan", "lnan", "rank", "arg", "corr", "count"))
    unit = "m s" if name == "move_cov" else "m**2" if "var" in name or "cov" in name else "m"
    ours = function(A * units.m, **options | own)
    assert_close(ours, function(A, **options), lambda x: x if has_none else x.m_as(unit))
    assert has_none == isinstance(as_tuple(ours)[0], np.ndarray)


@pytest.mark.parametrize("library", ["numpy", "strict", "torch emulated", "torch cuda"])
def test_gradients(library, rng, monkeypatch, emulated_kernels):
    holder = None if library == "numpy" else HOLDERS[library](monkeypatch)
    put, get = (np.asarray, np.asarray) if holder is None else (holder.put, holder.get)
    for name, options in CALLS:
        if not OPERATIONS[name].differentiable or "dtype" in options:
            continue
        function, options = getattr(nanstats, name), dict(options)
        own = {"alpha": put(options["alpha"])} if np.ndim(options.get("alpha")) else {}
        given = [A, *([options.pop("b")] if "b" in options else [])]
        results, pullback = nanstats.vjp(function, *map(put, given), **options | own)
        cotangents = rng.random((len(as_tuple(results)), *as_tuple(results)[0].shape))
        found = pullback(tuple(map(put, cotangents)) if len(cotangents) > 1 else put(cotangents[0]))
        for i, x in enumerate(given):

            def changed(
                x, function=function, before=given[:i], after=given[i + 1 :], options=options
            ):
                return as_tuple(function(*before, x, *after, **options))

            expected = by_differences(changed, x, cotangents)
            np.testing.assert_allclose(get(found[i]), expected, 1e-5, 1e-7, err_msg=name)


def test_gradients_of_products_with_zeros_and_of_decay_through_a_gap():
    def gradient(function, a, *options):
        result, pullback = nanstats.vjp(function, a, *options)
        return pullback(np.ones_like(result))[0].tolist()

    assert gradient(nanstats.nanprod, [[2, 0, 3], [0, 0, 5.0]], 1) == [[0, 6, 0], [0, 0, 0]]
    assert gradient(nanstats.nancumprod, [2, 0, nan, 3, 0, 5]) == [1, 10, 0, 0, 0, 0]
    assert gradient(nanstats.move_exp_nanmean, np.r_[1, np.full(2000, nan)], 0.5)[0] == 2001
    z = np.array([1 + 2j, nan, 3 - 1j])
    for function in nanstats.nancumprod, nanstats.ffill:
        ours = nanstats.vjp(function, z)[1](np.full(3, 1 + 3j))[0]
        np.testing.assert_allclose(ours, by_differences(function, z, 1 + 3j), 1e-7)


def test_pytorchs_keywords_are_refused_with_advice():
    with pytest.raises(TypeError, match="'dim': write axis and keepdims"):
        nanstats.nanmedian(A, dim=0)
    with pytest.raises(TypeError, match="'keepdim': write axis and keepdims"):
        nanstats.nansum(A, 0, keepdim=True)
    with pytest.raises(TypeError, match=r"unexpected keyword argument 'keepdim'$"):
        nanstats.ffill(A, keepdim=True)
