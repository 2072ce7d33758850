# The commonest calls without the microseconds of validation in Python, which would be most of
# a small call. Each returns None for whatever is not plainly valid, before it does any work.

from nanstats._rules.dtypes import QUICK_SUMMARY_DTYPES
from nanstats._rules.masks import as_masked
from nanstats._rules.messages import complain_of_empty, warn_empty
from nanstats._rules.methods import METHODS

cdef extern from *:
    object PyArray_Scalar(void* data, cnp.dtype descr, void* base)

ctypedef int (*Run)(Job* job) except -1

cdef struct Reduced:
    AxisOrder kept
    uint64_t axes
    bint keeps_axes

cdef list summary_dtypes = QUICK_SUMMARY_DTYPES


cdef class QuickMethod:
    cdef Method method
    cdef bint interpolates

    def __init__(self, method):
        self.method, self.interpolates = as_method(tuple(method)), method.interpolates


cdef dict quick_methods = {name: QuickMethod(row) for name, row in METHODS.items()}


cdef int set_plain_slices(Job* job, Reduced* r, cnp.ndarray values, axis, keepdims, where, nodata,
                          bint holds_nan, bint in_order) except -1:
    """0 to decline. `holds_nan` tells whether the result can mark an empty slice."""
    cdef cnp.ndarray mask = None
    r.axes = axis_bits(axis, cnp.PyArray_NDIM(values))
    r.keeps_axes = keepdims is True and cnp.PyArray_NDIM(values) > 0
    if r.axes == 0 or type(keepdims) is not bool:
        return False
    if where is not True and not (holds_nan and is_full_mask(where, values)):
        return False
    if type(values) is masked_type and (given := getmask(values)) is not nomask:
        if not is_full_mask(given, values):
            return False
        mask = <cnp.ndarray>given
    set_values(job, &r.kept, values, r.axes, None if where is True else <cnp.ndarray>where, mask,
               in_order)
    return job.slices and job.length and (nodata is None or set_integer_nodata(&job.source, nodata))


cdef run_plainly(Run run, Job* job, const Reduced* r, cnp.ndarray values, cnp.dtype dtype,
                 index_t rows, bint keeps_mask=True):
    """Afterwards, `any_empty` tells whether there is an empty slice that no mask shows."""
    cdef cnp.ndarray result, is_empty = None
    cdef uint64_t scalar
    keeps_mask &= type(values) is masked_type
    if not (r.kept.count or rows >= 0 or r.keeps_axes or keeps_mask):
        set_result(job, dtype, <char*>&scalar)
        run(job)
        return PyArray_Scalar(&scalar, dtype, NULL)
    result = new_result(dtype, rows, values, &r.kept, r.axes, r.keeps_axes)
    set_result(job, dtype, cnp.PyArray_BYTES(result))
    if keeps_mask:
        is_empty = watch_empty_slices(job, values, &r.kept, r.axes, r.keeps_axes)
    run(job)
    if not keeps_mask:
        return result
    job.any_empty = False
    return as_masked(result if cnp.PyArray_NDIM(result) else result[()],
                     is_empty if rows < 0 else is_empty[None].repeat(rows, 0), values)


cdef quick_order(Job* job, a, cnp.ndarray values, axis, keepdims, where, nodata, cnp.dtype dtype,
                 index_t rows, bint skips_nan, const Robust* robust=NULL):
    cdef Reduced r
    cdef bint is_table = type(a) is table_type
    if is_table and not (skips_nan and where is True and dtype.kind in b"fmM"):
        return None  # Its nulls would not act as masked entries do.
    if not set_plain_slices(job, &r, values, axis, keepdims, where, nodata, dtype.kind == b"f",
                            False):
        return None
    _kept_alive = set_chunks(job, a.chunks) if is_table else None
    job.source.skips_nan = skips_nan
    if robust != NULL:
        set_robust(job, robust)
    result = run_plainly(run, job, &r, values, dtype, rows)
    if job.any_empty:
        warn_empty()
    return result


def quick_median(a, axis, keepdims, where, nodata, bint skips_nan, /):
    cdef Job job
    cdef cnp.ndarray values = plain_slices(a)
    cdef tuple dtypes = dtypes_for(values)
    if dtypes is None:
        return None
    set_median(&job)
    return quick_order(&job, a, values, axis, keepdims, where, nodata, <cnp.dtype>dtypes[1], -1,
                       skips_nan)


def quick_quantile(a, q, double whole, axis, method, keepdims, where, nodata,
                   bint skips_nan, /):
    """`whole` is the q of the maximum: 1 or 100."""
    cdef Job job
    cdef double[MOST_QUICK_QUANTILES] numbers
    cdef Quantile[MOST_QUICK_QUANTILES] ordered
    cdef cnp.ndarray values = plain_slices(a)
    cdef tuple dtypes = dtypes_for(values)
    cdef bint is_scalar = read_number(q, whole, numbers)
    cdef index_t n = 1 if is_scalar else read_numbers(q, whole, numbers), i
    cdef QuickMethod chosen = quick_methods.get(method) if type(method) is str else None
    if dtypes is None or chosen is None or n == 0:
        return None
    for i in range(n):
        numbers[i] /= whole
        if not 0 <= numbers[i] <= 1:
            return None
    set_quantiles(&job, ordered, numbers, n)
    job.method, job.interpolates, job.median = chosen.method, chosen.interpolates, False
    is_weak = is_scalar and type(q) is not float64_type
    dtype = dtypes[0 if not chosen.interpolates else 1 if is_weak else 2]
    return quick_order(&job, a, values, axis, keepdims, where, nodata, <cnp.dtype>dtype,
                       -1 if is_scalar else n, skips_nan)


def quick_robust(a, axis, keepdims, where, nodata, tuple clipping, /):
    """The deviation, or with the valid options of `Robust`, the clipped statistics."""
    cdef Job job
    cdef Robust options = Robust(DEVIATION, 0, 0, 0, 0, False)
    cdef cnp.ndarray values = plain_or_masked(a)
    cdef tuple dtypes = dtypes_for(values)
    if dtypes is None or values.descr.kind in b"mM" or cnp.PyArray_SIZE(values) > 1 << 15:
        return None
    if clipping is not None:
        options = Robust(CLIPPED_STATISTICS, clipping[0], clipping[1], clipping[2], clipping[3],
                         clipping[4])
    return quick_order(&job, a, values, axis, keepdims, where, nodata, <cnp.dtype>dtypes[1],
                       -1 if clipping is None else 3, True, &options)


def quick_summary(a, str statistic, axis, keepdims, where, ddof, /):
    cdef Summary s
    cdef Reduced r
    cdef cnp.ndarray values = plain_or_masked(a)
    cdef tuple dtypes
    cdef bint is_float
    if values is None or cnp.PyArray_TYPE(values) >= len(summary_dtypes) or type(ddof) is not int:
        return None
    dtypes, is_float = <tuple>summary_dtypes[cnp.PyArray_TYPE(values)], values.descr.kind == b"f"
    s.statistic, s.ddof = statistic_numbers[statistic], ddof
    if dtypes is None or dtypes[s.statistic] is None or not set_plain_slices(
        &s.job, &r, values, axis, keepdims, where, None, is_float, s.statistic >= ARGMIN
    ):
        return None
    if not is_float and plane_count(&s.job.source) > 1 and s.job.source.bits == 64:
        return None  # No key is left for a missing value.
    if (s.statistic == TALLY and not may_be_missing(&s.job.source)
            and cnp.PyArray_SIZE(values) > 1 << 17):
        return None  # Nothing need be read.
    result = run_plainly(<Run>run_summary, &s.job, &r, values, <cnp.dtype>dtypes[s.statistic], -1,
                         s.statistic != TALLY)
    if s.job.any_empty:
        complain_of_empty(statistic)
    return result


def quick_extremes(x1, x2, bint greater, /):
    """Two arrays of one dtype, or one and a number."""
    if not cnp.PyArray_Check(x1):  # The order does not matter.
        x1, x2 = x2, x1
    cdef cnp.ndarray a = plain_or_masked(x1) if cnp.PyArray_Check(x1) else None, b
    if a is None:
        return None
    b = plain_or_masked(x2) if cnp.PyArray_Check(x2) else scalar_like(x2, a)
    if (b is None or a.descr is not b.descr or a.descr.kind in b"mM" or dtypes_for(a) is None
            or cnp.PyArray_ISBYTESWAPPED(a) or cnp.PyArray_NDIM(a) == 0):
        return None
    cdef bint is_flat = cnp.PyArray_IS_C_CONTIGUOUS(a) and cnp.PyArray_IS_C_CONTIGUOUS(b)
    cdef bint is_alike = cnp.PyArray_SAMESHAPE(a, b)
    if type(a) is not masked_type and type(b) is not masked_type:
        if is_flat and (is_alike or cnp.PyArray_NDIM(b) == 0):
            return compare_flat(a, b, greater, None)
        return extremes(a, b, None, None, a.descr, greater)
    if not (is_flat and is_alike and cnp.PyArray_ISALIGNED(a) and cnp.PyArray_ISALIGNED(b)):
        return None
    first, second = getmaskarray(a), getmaskarray(b)
    for mask in first, second:
        if not (is_full_mask(mask, a) and cnp.PyArray_IS_C_CONTIGUOUS(<cnp.ndarray>mask)):
            return None
    both = new_like(a, first.dtype)
    return as_masked(compare_flat(a, b, greater, (first, second, both)), both,
                     a if type(a) is masked_type else b)


def quick_moving_median(a, window, min_count, axis, center, /):
    cdef Moving m
    cdef AxisOrder kept
    cdef cnp.ndarray values = plain_array(a), result
    cdef tuple dtypes = dtypes_for(values)
    if dtypes is None or not cnp.PyArray_ISONESEGMENT(values) or type(center) is not bool:
        return None
    cdef uint64_t axes = axis_bit(axis, cnp.PyArray_NDIM(values))
    m.window = plain_integer(window)
    m.least_count = m.window if min_count is None else plain_integer(min_count)
    set_values(&m.job, &kept, values, axes, None, None, True)
    if not (axes and m.job.slices and 1 <= m.least_count <= m.window <= min(m.job.length, 1 << 20)):
        return None
    set_median(&m.job)
    m.before, m.row_bytes = m.window // 2 if center else m.window - 1, 0
    result = new_like(values, <cnp.dtype>dtypes[1])
    run_moving(&m, values, &kept, axes, result)
    return result


def quick_fill(x, index, axis, value, bint in_place, /):
    cdef cnp.ndarray source, target, positions, scalar
    if not cnp.PyArray_CheckExact(x):
        return None
    source = <cnp.ndarray>x
    cdef uint64_t axes = axis_bit(axis, cnp.PyArray_NDIM(source))
    if (not (axes and cnp.PyArray_SIZE(source) and cnp.PyArray_ISONESEGMENT(source))
            or cnp.PyArray_ISBYTESWAPPED(source)
            or in_place and not cnp.PyArray_ISWRITEABLE(source)):
        return None
    positions = plain_positions(index, cnp.PyArray_DIM(source, trailing_zeros(axes)))
    scalar = scalar_like(value, source)
    if positions is None or scalar is None:
        return None
    target = source if in_place else new_like(source, source.descr)
    fill(target, None if in_place else source, positions, trailing_zeros(axes), scalar)
    return target
