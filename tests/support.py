"""Oracles and awkward arrays."""

import math
import subprocess
import sys
import textwrap
import warnings
from fractions import Fraction

import numpy as np
import pytest

from nanstats._rules.dtypes import kind
from nanstats._rules.methods import METHODS

NAMES = ["median", "nanmedian", "quantile", "nanquantile", "percentile", "nanpercentile"]
SUMMARIES = ["nansum", "nanmean", "nanvar", "nanstd", "nanmin", "nanmax", "nanargmin", "nanargmax"]
METHOD_NAMES = list(METHODS)
FLOATS = ["f2", "f4", "f8"]
INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
DTYPES = [*FLOATS, *INTEGERS, "?", "m8[s]", "M8[ms]"]

allow_empty_slices = pytest.mark.filterwarnings("ignore:All-Na")
needs_current_numpy = pytest.mark.skipif(
    np.lib.NumpyVersion(np.__version__) < "2.4.2", reason="older NumPy promotes q differently"
)


def assert_same(ours, expected):
    """The same type, dtype, shape and values."""
    assert type(ours) is type(expected)
    assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
    if not np.array_equal(ours, expected, equal_nan=kind(ours.dtype) in "fcmM"):
        np.testing.assert_array_equal(ours, expected)


def quietly(function, *args, **kwargs):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return function(*args, **kwargs)


def lower_by_sorting(a, q, axis=None, missing=None, filler=None):
    """`nanquantile(method="lower")` for a 1-D q, by sorting."""
    axes = np.lib.array_utils.normalize_axis_tuple(range(a.ndim) if axis is None else axis, a.ndim)
    missing = (a != a) | (False if missing is None else missing)

    def as_rows(x):
        x = np.moveaxis(x, axes, range(-len(axes), 0))
        return x.reshape(*x.shape[: x.ndim - len(axes)], -1)

    rows, missing = as_rows(a.astype(a.dtype.newbyteorder("="))), as_rows(missing)
    if rows.dtype.kind in "fmM":
        filler = np.array("NaT" if rows.dtype.kind in "mM" else "nan").astype(rows.dtype)
        # NumPy's vectorised float16 sort can leave tied data unsorted.
        wide = "f4" if rows.dtype == "f2" else rows.dtype
        rows = np.sort(quietly(np.where(missing, filler, rows).astype, wide)).astype(rows.dtype)
    else:
        rows = np.sort(np.where(missing, rows.max(), rows))
    n = (~missing).sum(axis=-1, keepdims=True)
    picked = np.take_along_axis(rows, np.floor((n - 1) * np.asarray(q)).astype(int), -1)
    if filler is not None:
        picked = np.where(n > 0, picked, np.asarray(filler, picked.dtype))
    return np.moveaxis(picked, -1, 0)


def exact_quantile(values, q, method):
    """Hyndman and Fan's definitions in exact arithmetic, on 1-based ranks."""
    x = sorted(map(Fraction, values))
    n, q, half = len(x), Fraction(q), Fraction(1, 2)

    def at(rank):
        rank = min(max(rank, 1), n)
        low = math.floor(rank)
        return x[low - 1] + (rank - low) * (x[math.ceil(rank) - 1] - x[low - 1])

    linear = (n - 1) * q + 1
    return {
        "inverted_cdf": at(math.ceil(n * q)),
        "averaged_inverted_cdf": (at(math.ceil(n * q)) + at(math.floor(n * q) + 1)) / 2,
        "closest_observation": at(round(n * q)),
        "interpolated_inverted_cdf": at(n * q),
        "hazen": at(n * q + half),
        "weibull": at((n + 1) * q),
        "linear": at(linear),
        "median_unbiased": at((n + Fraction(1, 3)) * q + Fraction(1, 3)),
        "normal_unbiased": at((n + Fraction(1, 4)) * q + Fraction(3, 8)),
        "lower": at(math.floor(linear)),
        "higher": at(math.ceil(linear)),
        "midpoint": (at(math.floor(linear)) + at(math.ceil(linear))) / 2,
        "nearest": at(round(linear - 1) + 1),
    }[method]


def any_bits(rng, shape, dtype):
    """Values from the dtype's whole range, with its extremes and its NaNs of either sign."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return rng.random(shape) < 0.5
    top = 2 ** (8 * dtype.itemsize) - 1
    unsigned = np.dtype(f"u{dtype.itemsize}")
    bits = rng.integers(0, top, shape, unsigned, endpoint=True)
    extremes = np.array([0, 1, top // 2, top // 2 + 1, top], unsigned)
    return np.where(rng.random(shape) < 0.1, rng.choice(extremes, shape), bits).view(dtype)


def modest(rng, shape, dtype, missing=0.2):
    """Values on which NumPy neither overflows nor wraps."""
    dtype = np.dtype(dtype)
    if kind(dtype) == "f":
        a = np.asarray(rng.standard_normal(shape) * 10.0 ** rng.integers(-6, 3)).astype(dtype)
    else:
        limit = 2 ** min(8 * dtype.itemsize - 3, 45)
        a = np.asarray(rng.integers(0 if dtype.kind == "u" else -limit, limit, shape)).astype(dtype)
    if kind(dtype) in "fmM":
        a[rng.random(shape) < missing] = np.nan if kind(dtype) == "f" else "NaT"
    return a


def holed(rng, shape, dtype):
    return np.where(rng.random(shape) < 0.1, np.nan, rng.standard_normal(shape)).astype(dtype)


def columns_of(a, axis):
    """A table with a column for each series along the axis."""
    return np.moveaxis(a, axis, 0).reshape(a.shape[axis], -1)


def rearranged(rng, a):
    """The same values in a random axis order, direction, spacing, alignment and byte order."""
    order = rng.permutation(a.ndim)
    steps = rng.choice([1, 1, 1, -1, 2, -3], a.ndim)
    margins = rng.choice([0, 0, 1], a.ndim)
    shape = [a.shape[i] * abs(steps[i]) + margins[i] for i in order]
    dtype = a.dtype.newbyteorder() if rng.random() < 0.3 else a.dtype
    offset = int(rng.random() < 0.3)
    memory = rng.integers(0, 256, math.prod(shape) * a.itemsize + offset, np.uint8)
    whole = memory[offset:].view(dtype).reshape(shape).transpose(np.argsort(order))
    view = whole[(..., *(slice(None, None, step) for step in steps))]
    view = view[(..., *(slice(n) for n in a.shape))]
    view[...] = a
    view.flags.writeable = False
    return view


def random_shape_and_axis(rng, most_items=3000):
    ndim = rng.integers(1, 5)
    shares = rng.dirichlet(np.ones(ndim) * 0.7)
    shape = tuple(int(n) for n in (most_items * rng.uniform(0.01, 1)) ** shares)
    if rng.random() < 0.15:
        return shape, None
    if rng.random() < 0.6:
        return shape, int(rng.integers(-ndim, ndim))
    return shape, tuple(rng.permutation(ndim)[: rng.integers(1, ndim + 1)].tolist())


def run_python(code, **options):
    """The output of a fresh interpreter that has imported NumPy as np."""
    command = [sys.executable, "-c", "import numpy as np\n" + textwrap.dedent(code)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()
