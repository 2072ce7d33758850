"""The structs of the kernels, whose source explains their fields."""

from ctypes import Structure, c_double, c_int, c_int64, c_uint64
from enum import IntEnum

from nanstats._rules import methods
from nanstats._rules.finish import Finish

MAX_AXES = 8
MAX_PLANES = 4
MAX_QUANTILES = 128


class Format(IntEnum):
    DOUBLE, FLOAT, HALF, BFLOAT, SIGNED, UNSIGNED, BOOL = range(7)


def _fields(*groups: tuple[type, str]) -> list[tuple[str, type]]:
    return [(name, kind) for kind, names in groups for name in names.split()]


class Method(Structure):
    _fields_ = _fields((c_double, " ".join(methods.Method._fields)))


class Walk(Structure):
    _fields_ = _fields(
        (c_int64, "size"),
        (c_int, "ndim"),
        (c_int * MAX_AXES, "shift"),
        (c_uint64 * MAX_AXES, "magic"),
        (c_int64 * MAX_AXES * MAX_PLANES, "steps"),
    )


class Source(Structure):
    _fields_ = _fields(
        (c_uint64 * 2, "planes"),
        (Walk, "slices positions"),
        (c_uint64, "flips least span nodata"),
        (c_int, "nodata_keys format skips_nan"),
    )


class Job(Structure):
    _fields_ = _fields(
        (Source, "source"),
        (Method, "method"),
        (c_uint64, "result is_empty scratch fill_value"),
        (c_int64, "upper_offset"),
        (Finish, "finish"),
        (c_int, "precision stored accumulator gives_state median quantiles"),
        (c_double * MAX_QUANTILES, "q"),
        (c_int * MAX_QUANTILES, "rows"),
    )


class Sieve(Structure):
    _fields_ = _fields(
        (c_int64, "progress intervals targets histograms kept_counts kept"),
        (c_double, "margin"),
        (c_int, "bins capacity"),
    )


class Launch(Structure):
    _fields_ = _fields(
        (c_int64, "first_slice slices"),
        (c_int, "size_bits spread_bits staged parts round"),
        (Sieve, "sieve"),
    )


class Numbers(Structure):
    _fields_ = _fields((c_uint64, "data value"), (c_int, "format bytes"))


class Pairs(Structure):
    _fields_ = _fields(
        (Walk, "walk"),
        (Numbers, "x1 x2 out compared"),
        (c_uint64, "where infinity"),
        (c_int64, "first"),
        (c_int, "greater"),
    )


class Matrices(Structure):
    _fields_ = _fields(
        (Walk, "batch"),
        (Numbers, "entries"),
        (c_int64, "row_step column_step"),
        (c_uint64, "values logarithms"),
        (c_int, "order format"),
    )
