"""Generated calls, each checked against the generic backend or NumPy on a clean copy.

python tests/differential.py CASES [FIRST_SEED]

A failure prints its seed, which alone decides the case.
"""

import sys
import warnings

import numpy as np
from conftest import CPU_REGIMES
from ml_dtypes import bfloat16
from support import (
    DTYPES,
    FLOATS,
    METHOD_NAMES,
    NAMES,
    SUMMARIES,
    any_bits,
    assert_same,
    modest,
    random_shape_and_axis,
    rearranged,
)

import nanstats
from nanstats import _cy, _generic
from nanstats._dispatch.library import NUMPY
from nanstats._dispatch.operation import OPERATIONS
from nanstats._rules.messages import UNFIT_MESSAGE, UNMARKED_MESSAGE

MOMENTS = [
    f"{shape}{name}"
    for shape in ("nan", "move_", "group_nan")
    for name in ("sum", "mean", "var", "std")
]
DECAYING = [name for name in nanstats.__all__ if name.startswith("move_exp_")]
PRODUCTS = ["nanprod", "group_nanprod", "nancumprod"]
CLIPPING = ["sigma_clip", "sigma_clipped_stats", "group_sigma_clipped_stats"]
ROUNDED = [*MOMENTS, *DECAYING, *PRODUCTS, *CLIPPING[1:], "move_cov", "move_corr", "nancumsum"]
MADS = ["nanmad", "move_mad", "group_nanmad"]
LOCAL = [name for name in nanstats.__all__ if name.startswith(("move_", "group_", "nanmedian_"))]
SERIES = ["nancumsum", "nancumprod", "ffill", "bfill", "nanrankdata"]
REDUCTIONS = ["nancount", "nanprod", "anynan", "allnan", "nanminmax", "nanmode", "nanargquantile"]
WINDOW_REGIMES = [{"window_scale": 0}, {"window_scale": 0, "free_window_bytes": 0}]
OTHERS = ["fmax", "fmin", "index_fill", "det"]
FUNCTIONS = [
    *NAMES,
    *NAMES,
    *SUMMARIES,
    *REDUCTIONS,
    "nanmad",
    *CLIPPING[:2],
    *LOCAL,
    *SERIES,
    *OTHERS,
]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def values(rng, name, shape):
    is_rounded = name in [*ROUNDED, "sigma_clip", "det"]
    # The generic backend does not interpolate times.
    dtypes = [*DTYPES[: -2 if "median" in name else None], bfloat16]
    dtype = pick(rng, [*DTYPES[:-2], *FLOATS] if is_rounded or name in MADS else dtypes)
    a = modest(rng, shape, dtype, pick(rng, [0, 0.1, 0.9]))
    style = rng.integers(5)
    if style == 0 and not is_rounded and name not in MADS:
        a = any_bits(rng, shape, dtype)
    elif style == 1 and name not in CLIPPING:  # A tie on a bound goes by the rounding.
        a = rng.choice(a.ravel()[:3], shape)
    elif style == 2:
        a = np.sort(a)
    if name in PRODUCTS and a.dtype.kind == "f" and rng.random() < 0.7:
        a = 1 + np.tanh(a) / 8
    if a.dtype.kind == "f" and rng.random() < 0.2:
        special = rng.choice([0, -0.0, np.inf, -np.inf], shape).astype(dtype)
        a = np.where(rng.random(shape) < 0.05, special, a)
    return a


def options_for(rng, name, a, axis):
    options, names = {"axis": axis}, OPERATIONS[name].names
    if rng.random() < 0.25:
        options["where"] = rng.random(a.shape[rng.integers(a.ndim) :]) < pick(rng, [0.1, 0.8])
    if rng.random() < 0.25:
        options["nodata"] = a.flat[rng.integers(a.size)]
    if "quantile" in name or "percentile" in name:
        q = rng.choice([0, 1, 0.5, *rng.random(9)], pick(rng, [(), 1, 3, 12]))
        options |= {"q": q * (100 if "percent" in name else 1), "method": pick(rng, METHOD_NAMES)}
        if a.dtype.kind in "mM" or name == "nanargquantile":
            options["method"] = pick(rng, ["lower", "higher", "nearest", "inverted_cdf"])
    if name in LOCAL or (name in SERIES and (axis is not None or "fill" in name)):
        options["axis"] = int(rng.integers(a.ndim))
        n = a.shape[options["axis"]]
    if "fill_value" in names and rng.random() < 0.2:
        options["min_count"] = int(rng.integers(5))
    if name.startswith("group_nanarg"):
        options["fill_value"] = -1
    is_rounded = name in ROUNDED or a.dtype.kind in "mM"
    if "dtype" in names and name not in SERIES and not is_rounded and rng.random() < 0.2:
        options["dtype"] = pick(
            rng, [np.promote_types(a.dtype, "u1"), "i2", "u1", "i8", "f4", "f8"]
        )
    if "b" in names:
        options["b"] = values(rng, name, pick(rng, [a.shape, (n,)]))
    if "limit" in names:
        options["limit"] = pick(rng, [None, int(rng.integers(5))])
    if name == "nanrankdata":
        options["method"] = pick(rng, ["average", "min", "max", "dense", "ordinal"])
        options["pct"] = bool(rng.integers(2))
    if name in DECAYING:
        alphas = rng.choice([0, 1, *rng.random(20)], pick(rng, [(), (), (n,), a.shape]))
        options |= {"alpha": alphas, "min_weight": pick(rng, [0, rng.random()])}
    elif name.startswith("move") and rng.random() < 0.3:
        steps = rng.integers(pick(rng, [2, 5]), size=n) * pick(rng, [1, 0.1])
        options |= {"times": np.cumsum(steps), "window": rng.uniform(0.1, 30)}
        options |= {"min_count": int(rng.integers(4)), "center": bool(rng.integers(2))}
    elif name.startswith("move"):
        window = int(rng.integers(min(n, 90))) + 1
        options |= {"window": window, "min_count": int(rng.integers(window)) + 1}
        options["center"] = bool(rng.integers(2))
    elif name.startswith("group"):
        options["labels"] = rng.integers(-1, rng.integers(1, n + 1), n)
        if isinstance(axis, tuple) and rng.random() < 0.5:
            shape = [a.shape[one] for one in axis]
            options |= {"axis": axis, "labels": rng.integers(-1, rng.integers(1, 9), shape)}
    elif name == "nanmedian_filter":
        del options["axis"]
        options["size"] = rng.integers(1, 50 if a.ndim == 1 else 4, a.ndim).tolist()
        options["mode"] = pick(rng, ["reflect", "mirror", "nearest", "wrap", "constant"])
    if name in CLIPPING:
        options |= {"sigma": rng.uniform(1.1, 4), "stdfunc": pick(rng, ["std", "mad_std"])}
    return options


def outcome(function, *arguments, **options):
    try:
        return np.asarray(function(*arguments, **options))
    except ValueError as error:
        return str(error)


class Unplain(np.ndarray):
    """The shortcuts decline it."""


def generically(function, a, options):
    backends, NUMPY.backends = NUMPY.backends, lambda: (_generic,)
    try:
        return outcome(function, a.view(Unplain), **options)
    finally:
        NUMPY.backends = backends


def check_reduction(rng, name, a, axis):
    function, options = getattr(nanstats, name), options_for(rng, name, a, axis)
    ours = outcome(function, rearranged(rng, a) if rng.random() < 0.6 else a, **options)
    expected = generically(function, a, options)
    if isinstance(ours, str) or isinstance(expected, str):
        assert ours == expected or {ours, expected} == {UNFIT_MESSAGE, UNMARKED_MESSAGE}
    elif name in ROUNDED and ours.dtype.kind == "f":
        limits, numbers = np.finfo(ours.dtype), np.abs(a[np.isfinite(a)].astype(float))
        size = 0 if name in PRODUCTS else 100 if name == "move_corr" else numbers.sum()
        if name == "move_cov":
            size *= np.abs(options["b"][np.isfinite(options["b"])].astype(float)).max(initial=0)
        atol = 1e-13 * size + 2 * float(limits.smallest_subnormal)
        assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(ours, expected, max(2 * limits.eps, 1e-11), atol)
    else:
        assert_same(ours, expected)


def check_other(rng, name, a):
    given, axis = rearranged(rng, a), int(rng.integers(a.ndim))
    if name == "index_fill":
        index, expected = rng.integers(-a.shape[axis], a.shape[axis], rng.integers(9)), a.copy()
        np.moveaxis(expected, axis, 0)[index] = a.flat[0]
        assert_same(nanstats.index_fill(given, index, axis, a.flat[0]).astype(a.dtype), expected)
    elif name == "det":
        n = int(rng.integers(1, 12))
        a = rng.standard_normal((*a.shape[:-1][:2], n, n)) + 2 * n * np.eye(n)
        np.testing.assert_allclose(nanstats.det(rearranged(rng, a)), np.linalg.det(a), 1e-12)
    else:
        other = rng.permutation(a.ravel()).reshape(a.shape)[(0,) * axis]
        # NumPy lets a signalling NaN win, now and then.
        expected = np.where(a != a, other, np.where(other != other, a, getattr(np, name)(a, other)))
        assert_same(getattr(nanstats, name)(given, other), expected)


def check(seed):
    rng = np.random.default_rng(seed)
    name = pick(rng, FUNCTIONS)
    shape, axis = random_shape_and_axis(rng, pick(rng, [30, 300, 3000] * 30 + [200_000]))
    a = values(rng, name, tuple(max(n, 1) for n in shape))
    regime = pick(rng, [{}] * 6 + [*CPU_REGIMES.values(), *WINDOW_REGIMES])
    before, untouched = _cy.families.order.retune(**regime), a.tobytes()
    _cy.threads.force(pick(rng, [0, 0, 0, 1, 2, 5]))
    try:
        check_other(rng, name, a) if name in OTHERS else check_reduction(rng, name, a, axis)
        assert a.tobytes() == untouched
    except Exception as error:
        error.add_note(f"seed {seed}: {name} of {a.shape} {a.dtype}")
        raise
    finally:
        _cy.families.order.retune(**before)
        _cy.threads.force(0)


def main(cases, first_seed=0):
    warnings.simplefilter("ignore")
    failures = 0
    for seed in range(first_seed, first_seed + cases):
        try:
            check(seed)
        except Exception as error:
            failures += 1
            print(*getattr(error, "__notes__", [seed]), repr(error)[:300], flush=True)
    print(f"{cases} cases on {_cy.instruction_set}, {failures} failed")
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
