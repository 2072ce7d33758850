# The commonest calls without the microseconds of validation in Python, which would be most of
# a small call. Each returns None for whatever is not plainly valid, before it does any work.

from nanstats._rules.messages import warn_empty
from nanstats._rules.methods import METHODS

cdef enum:
    MAX_QUICK_QUANTILES = 128


cdef class QuickMethod:
    cdef Method method
    cdef bint interpolates

    def __init__(self, method):
        self.method, self.interpolates = as_method(tuple(method)), method.interpolates


cdef dict quick_methods = {name: QuickMethod(row) for name, row in METHODS.items()}


cdef bint read_number(item, double whole, double* q) noexcept:
    cdef int overflow
    if type(item) is float or type(item) is float64_type:
        q[0] = PyFloat_AS_DOUBLE(item)
        return True
    if type(item) is int and whole != 1:  # An integer quantile has its own dtype rule.
        q[0] = PyLong_AsLongAndOverflow(item, &overflow)
        return True
    return False


cdef index_t read_numbers(q, double whole, double* numbers) noexcept:
    """The length of a short list, tuple or float64 vector; 0 to decline."""
    cdef index_t n, i
    if cnp.PyArray_CheckExact(q):
        n = cnp.PyArray_SIZE(<cnp.ndarray>q)
        if (cnp.PyArray_NDIM(<cnp.ndarray>q) != 1 or not cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>q)
                or cnp.PyArray_TYPE(<cnp.ndarray>q) != cnp.NPY_DOUBLE
                or n > MAX_QUICK_QUANTILES):
            return 0
        memcpy(numbers, cnp.PyArray_DATA(<cnp.ndarray>q), n * sizeof(double))
        return n
    if type(q) is not list and type(q) is not tuple:
        return 0
    i = 0
    for item in q:
        if i == MAX_QUICK_QUANTILES or not read_number(item, whole, numbers + i):
            return 0
        i += 1
    return i


cdef int run_as_job(Job* job) except -1:
    return run(<OrderJob*>job)


cdef quick_order(OrderJob* job, a, cnp.ndarray values, axis, keepdims, where, nodata,
                 cnp.dtype dtype, index_t rows, bint skips_nan, const Robust* robust=NULL):
    cdef Reduced r
    cdef bint is_table = type(a) is table_type
    if is_table and not (skips_nan and where is True and dtype.kind in b"fmM"):
        return None  # Its nulls would not act as masked entries do.
    if not set_plain_slices(job, &r, values, axis, keepdims, where, nodata, dtype.kind == b"f",
                            False):
        return None
    _kept_alive = set_chunks(job, a.chunks) if is_table else None
    job.source.skips_nan = skips_nan
    clear_options(job)
    if robust != NULL:
        set_robust(job, robust)
    result = run_plainly(run_as_job, job, &r, values, dtype, rows)
    if job.any_empty:
        warn_empty()
    return result


def quick_median(a, axis, keepdims, where, nodata, bint skips_nan, /):
    cdef OrderJob job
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
    cdef OrderJob job
    cdef double[MAX_QUICK_QUANTILES] numbers
    cdef Quantile[MAX_QUICK_QUANTILES] ordered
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
    cdef OrderJob job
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


def quick_moving_median(a, window, min_count, axis, center, /):
    cdef Moving m
    cdef AxisOrder kept
    cdef cnp.ndarray values = plain_array(a), result
    cdef tuple dtypes = dtypes_for(values)
    if dtypes is None or not cnp.PyArray_ISONESEGMENT(values) or type(center) is not bool:
        return None
    cdef uint64_t axes = axis_bit(axis, cnp.PyArray_NDIM(values))
    m.window = plain_integer(window)
    m.min_count = m.window if min_count is None else plain_integer(min_count)
    set_values(&m.job, &kept, values, axes, None, None, True)
    if not (axes and m.job.slices and 1 <= m.min_count <= m.window <= min(m.job.length, 1 << 20)):
        return None
    clear_options(&m.job)
    set_median(&m.job)
    m.before, m.row_bytes = m.window // 2 if center else m.window - 1, 0
    result = new_like(values, <cnp.dtype>dtypes[1])
    run_moving(&m, values, &kept, axes, result)
    return result
