# The commonest calls without the microseconds of validation in Python, which would be most of
# a small call. It takes only what is plainly valid and returns None for everything else.

from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongAndOverflow

from nanstats._rules.dtypes import QUICK_RESULT_DTYPES
from nanstats._rules.messages import warn_empty
from nanstats._rules.methods import MEDIAN, METHODS

cdef extern from *:
    object PyArray_Scalar(void* data, cnp.dtype descr, void* base)

cdef enum:
    MOST_QUICK_QUANTILES = 128

cdef list result_dtypes = QUICK_RESULT_DTYPES
cdef Method median_method = as_method(tuple(MEDIAN))


cdef class QuickMethod:
    cdef Method method
    cdef bint interpolates

    def __init__(self, method):
        self.method, self.interpolates = as_method(tuple(method)), method.interpolates


cdef dict quick_methods = {name: QuickMethod(row) for name, row in METHODS.items()}


cdef tuple dtypes_for(a):
    """The result dtypes for a selected value, a weak q and a float64 q; None to decline."""
    if not cnp.PyArray_CheckExact(a) or cnp.PyArray_TYPE(<cnp.ndarray>a) >= len(result_dtypes):
        return None
    return <tuple>result_dtypes[cnp.PyArray_TYPE(<cnp.ndarray>a)]


cdef quick_reduce(Job* job, cnp.ndarray values, axis, cnp.dtype dtype, index_t rows,
                  bint skips_nan):
    cdef int ndim = cnp.PyArray_NDIM(values), overflow = 0
    cdef uint64_t axes = ~0ULL, scalar
    cdef long index
    cdef AxisOrder kept
    if axis is not None:
        if type(axis) is not int:
            return None
        index = PyLong_AsLongAndOverflow(axis, &overflow)
        if overflow or not -ndim <= index < ndim:
            return None
        axes = 1ULL << (index + ndim if index < 0 else index)
    set_values(job, &kept, values, axes, None, None, None)
    if job.slices == 0 or job.length == 0:
        return None
    job.source.skips_nan = skips_nan
    if kept.count or rows >= 0:
        result = new_result(dtype, rows, values, &kept, axes)
        set_result(job, dtype, cnp.PyArray_BYTES(<cnp.ndarray>result))
        run(job)
    else:
        set_result(job, dtype, <char*>&scalar)
        run(job)
        result = PyArray_Scalar(&scalar, dtype, NULL)
    if job.any_empty:
        warn_empty()
    return result


def quick_median(a, axis, bint skips_nan, /):
    cdef Job job
    cdef Quantile half = Quantile(0.5, 0)
    cdef tuple dtypes = dtypes_for(a)
    if dtypes is None:
        return None
    job.quantiles, job.n_quantiles = &half, 1
    job.method, job.interpolates, job.median = median_method, True, True
    return quick_reduce(&job, <cnp.ndarray>a, axis, <cnp.dtype>dtypes[1], -1, skips_nan)


cdef bint read_number(item, double whole, double* q) noexcept:
    cdef int overflow
    if type(item) is float:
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


def quick_quantile(a, q, double whole, axis, method, bint skips_nan, /):
    """`whole` is the q of the maximum: 1 or 100."""
    cdef Job job
    cdef double[MOST_QUICK_QUANTILES] numbers
    cdef Quantile[MOST_QUICK_QUANTILES] ordered
    cdef tuple dtypes = dtypes_for(a)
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
    dtype = dtypes[0 if not chosen.interpolates else 1 if is_scalar else 2]
    return quick_reduce(&job, <cnp.ndarray>a, axis, <cnp.dtype>dtype, -1 if is_scalar else n,
                        skips_nan)
