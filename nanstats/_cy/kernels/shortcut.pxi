# The commonest calls without the microseconds of validation in Python, which would be most of
# a small call. It takes only what is plainly valid and returns None for everything else.

from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongAndOverflow

from numpy import float64 as numpy_float64

from nanstats._rules.dtypes import QUICK_RESULT_DTYPES
from nanstats._rules.messages import warn_empty
from nanstats._rules.methods import MEDIAN, METHODS

cdef extern from *:
    object PyArray_Scalar(void* data, cnp.dtype descr, void* base)

cdef enum:
    MOST_QUICK_QUANTILES = 128

cdef object float64 = numpy_float64
cdef list result_dtypes = QUICK_RESULT_DTYPES
cdef Method median_method = as_method(tuple(MEDIAN))


cdef class QuickMethod:
    cdef Method method
    cdef bint interpolates

    def __init__(self, method):
        self.method, self.interpolates = as_method(tuple(method)), method.interpolates


cdef dict quick_methods = {name: QuickMethod(row) for name, row in METHODS.items()}


cdef cnp.ndarray plain_array(a):
    """None unless `a` is a plain array or a flat list of floats."""
    if cnp.PyArray_CheckExact(a):
        return <cnp.ndarray>a
    if type(a) is not list:
        return None
    for item in <list>a:
        if type(item) is not float:
            return None
    return cnp.PyArray_FROM_OT(a, cnp.NPY_DOUBLE)


cdef tuple dtypes_for(cnp.ndarray a):
    """The result dtypes for a selected value, a weak q and a float64 q; None to decline."""
    if a is None:
        return None
    if cnp.PyArray_TYPE(a) in (cnp.NPY_DATETIME, cnp.NPY_TIMEDELTA):
        return None if cnp.PyArray_ISBYTESWAPPED(a) else (a.descr, a.descr, a.descr)
    if cnp.PyArray_TYPE(a) < len(result_dtypes):
        return <tuple>result_dtypes[cnp.PyArray_TYPE(a)]
    return None


cdef uint64_t axis_bit(axis, int ndim) noexcept:
    """0 to decline."""
    cdef int overflow = 0
    cdef long index = PyLong_AsLongAndOverflow(axis, &overflow) if type(axis) is int else ndim
    if overflow or not -ndim <= index < ndim:
        return 0
    return 1ULL << (index + ndim if index < 0 else index)


cdef uint64_t axis_bits(axis, int ndim) noexcept:
    cdef uint64_t bits = 0, bit
    if type(axis) is not tuple:
        return ~0ULL if axis is None else axis_bit(axis, ndim)
    for one in <tuple>axis:
        bit = axis_bit(one, ndim)
        if bit == 0 or bits & bit:
            return 0
        bits |= bit
    return bits


cdef bint is_full_mask(where, cnp.ndarray values) noexcept:
    return (cnp.PyArray_CheckExact(where) and cnp.PyArray_TYPE(<cnp.ndarray>where) == cnp.NPY_BOOL
            and cnp.PyArray_SAMESHAPE(<cnp.ndarray>where, values))


cdef bint set_integer_nodata(Source* source, nodata) noexcept:
    """False to decline."""
    cdef int overflow = 1
    cdef long value = PyLong_AsLongAndOverflow(nodata, &overflow) if type(nodata) is int else 0
    cdef long beyond = value >> (source.bits - 1)
    source.has_nodata, source.nodata = True, value
    return not overflow and (source.kind == SIGNED and beyond in (-1, 0)
                             or source.kind == UNSIGNED and beyond in (0, 1))


cdef quick_reduce(Job* job, cnp.ndarray values, axis, keepdims, where, nodata, cnp.dtype dtype,
                  index_t rows, bint skips_nan):
    cdef uint64_t axes = axis_bits(axis, cnp.PyArray_NDIM(values)), scalar
    cdef AxisOrder kept
    cdef bint keeps_axes = keepdims is True and cnp.PyArray_NDIM(values) > 0
    if axes == 0 or type(keepdims) is not bool:
        return None
    if where is not True and not (dtype.kind == b"f" and is_full_mask(where, values)):
        return None
    set_values(job, &kept, values, axes, None if where is True else <cnp.ndarray>where, None, None,
               False)
    if nodata is not None and not set_integer_nodata(&job.source, nodata):
        return None
    if job.slices == 0 or job.length == 0:
        return None
    job.source.skips_nan = skips_nan
    if kept.count or rows >= 0 or keeps_axes:
        result = new_result(dtype, rows, values, &kept, axes, keeps_axes)
        set_result(job, dtype, cnp.PyArray_BYTES(<cnp.ndarray>result))
        run(job)
    else:
        set_result(job, dtype, <char*>&scalar)
        run(job)
        result = PyArray_Scalar(&scalar, dtype, NULL)
    if job.any_empty:
        warn_empty()
    return result


def quick_median(a, axis, keepdims, where, nodata, bint skips_nan, /):
    cdef Job job
    cdef Quantile half = Quantile(0.5, 0)
    cdef cnp.ndarray values = plain_array(a)
    cdef tuple dtypes = dtypes_for(values)
    if dtypes is None:
        return None
    job.quantiles, job.n_quantiles = &half, 1
    job.method, job.interpolates, job.median = median_method, True, True
    return quick_reduce(&job, values, axis, keepdims, where, nodata, <cnp.dtype>dtypes[1], -1,
                        skips_nan)


cdef bint read_number(item, double whole, double* q) noexcept:
    cdef int overflow
    if type(item) is float or type(item) is float64:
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
                or n > MOST_QUICK_QUANTILES):
            return 0
        memcpy(numbers, cnp.PyArray_DATA(<cnp.ndarray>q), n * sizeof(double))
        return n
    if type(q) is not list and type(q) is not tuple:
        return 0
    i = 0
    for item in q:
        if i == MOST_QUICK_QUANTILES or not read_number(item, whole, numbers + i):
            return 0
        i += 1
    return i


def quick_quantile(a, q, double whole, axis, method, keepdims, where, nodata,
                   bint skips_nan, /):
    """`whole` is the q of the maximum: 1 or 100."""
    cdef Job job
    cdef double[MOST_QUICK_QUANTILES] numbers
    cdef Quantile[MOST_QUICK_QUANTILES] ordered
    cdef cnp.ndarray values = plain_array(a)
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
    is_weak = is_scalar and type(q) is not float64
    dtype = dtypes[0 if not chosen.interpolates else 1 if is_weak else 2]
    return quick_reduce(&job, values, axis, keepdims, where, nodata, <cnp.dtype>dtype,
                        -1 if is_scalar else n, skips_nan)
