# Makes a job's result, stores floats in it, and records which slices are empty.

cimport cython
cimport numpy as cnp
from cpython.ref cimport Py_INCREF
from libc.math cimport rint
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from nanstats._cy.core.formats cimport BFloat, Half, Precision, put, result_t, same_bits
from nanstats._cy.core.integers cimport Span, ceil_div, index_t, item_t, part_of
from nanstats._cy.core.items cimport BFLOAT_INFINITY, TIME, infinity_bits
from nanstats._cy.core.job cimport Job
from nanstats._cy.core.layout cimport MAX_AXES
from nanstats._cy.threads cimport UNFIT, UNMARKED, atomic_get, atomic_set

cdef extern from *:
    object PyArray_NewFromDescr(void* subtype, cnp.dtype descr, int nd, index_t* dims,
                                index_t* strides, void* data, int flags, void* obj)
    object PyArray_NewLikeArray(cnp.ndarray like, cnp.NPY_ORDER order, cnp.dtype dtype, int subok)
    char PyArray_Type


cdef inline cnp.ndarray __fastcall new_result(const Job* job, cnp.dtype dtype, index_t rows,
                                              cnp.ndarray values):
    """An array over the kept axes, laid out in the order of the slices.

    It has a first axis of `rows` unless that is negative.
    """
    cdef index_t[MAX_AXES + 1] shape, strides, stride_of
    cdef index_t stride = dtype.itemsize
    cdef int ndim = rows >= 0, i
    for i in range(job.kept.count - 1, -1, -1):
        stride_of[job.kept.axes[i]] = stride
        stride *= cnp.PyArray_DIM(values, job.kept.axes[i])
    shape[0], strides[0] = rows, stride
    for i in range(cnp.PyArray_NDIM(values)):
        if not job.axes >> i & 1:
            shape[ndim], strides[ndim] = cnp.PyArray_DIM(values, i), stride_of[i]
            ndim += 1
        elif job.keeps_axes:
            shape[ndim], strides[ndim] = 1, dtype.itemsize
            ndim += 1
    Py_INCREF(dtype)
    return PyArray_NewFromDescr(&PyArray_Type, dtype, ndim, shape, strides, NULL, 0, NULL)


cdef inline cnp.ndarray __fastcall new_like(cnp.ndarray dense, cnp.dtype dtype):
    Py_INCREF(dtype)
    return PyArray_NewLikeArray(dense, cnp.NPY_ANYORDER, dtype, False)


cdef inline object __fastcall with_axis_moved(cnp.ndarray result, int axis, int to):
    """As `numpy.moveaxis`, in less time."""
    cdef int step = 1 if to > axis else -1
    while axis != to:
        result, axis = cnp.PyArray_SwapAxes(result, axis, axis + step), axis + step
    return result


cdef inline void __fastcall set_result(Job* job, cnp.dtype dtype, char* data) noexcept:
    job.result, job.result_bits = data, 8 * dtype.itemsize
    job.result_infinity = infinity_bits(dtype)
    if job.result_infinity:
        job.fill_value = job.result_infinity | job.result_infinity >> 1
    else:
        job.fill_value = 1ULL << 63 if job.source.kind == TIME else job.source.nodata


cdef inline cnp.ndarray __fastcall watch_empty_slices(Job* job, index_t rows, cnp.ndarray values):
    cdef cnp.ndarray is_empty = new_result(job, cnp.PyArray_DescrFromType(cnp.NPY_BOOL), rows,
                                           values)
    job.is_empty = <uint8_t*>memset(cnp.PyArray_DATA(is_empty), 0, cnp.PyArray_SIZE(is_empty))
    return is_empty


cdef inline void store_run(const cython.floating* sums, index_t step, index_t count,
                           result_t* to, index_t stride) noexcept nogil:
    cdef Precision[result_t] rounded
    cdef index_t i
    if step == 1 and stride == sizeof(result_t):
        for i in range(count):
            put(rounded(sums[i]), to + i)
    else:
        for i in range(count):
            put(rounded(sums[i * step]), <result_t*>(<char*>to + i * stride))


cdef inline void store_integers(const Job* job, const double* values, index_t count, item_t* to,
                                index_t stride) noexcept nogil:
    """Adding a large number rounds half to even, and leaves the integer in the lowest bits."""
    cdef int digits = min(8 * sizeof(item_t) - job.is_signed, 53)
    cdef double end = <double>(1ULL << digits) - 0.5, x
    cdef double start = -0.5 if not job.is_signed else -end - 1 if digits < 53 else 1 - end
    cdef item_t marker = <item_t>job.marker, rounded
    cdef item_t[256] items
    cdef int64_t any_unfit = 0, any_nan = 0
    cdef index_t batch, i
    cdef Span some
    for batch in range(ceil_div(count, 256)):
        some = part_of(count, 256, batch)
        for i in range(some.count):
            x = values[some.start + i]
            any_unfit |= (x < start) | (x >= end)
            any_nan |= x != x
            if item_t is uint64_t:
                rounded = <item_t><int64_t>rint(x) if start <= x < end else 0
            else:
                rounded = <item_t>same_bits[uint64_t](x + 1.5 * 2.0 ** 52)
            items[i] = rounded if x == x else marker
        if stride == sizeof(item_t):
            memcpy(to + some.start, items, some.count * sizeof(item_t))
            continue
        for i in range(some.count):
            (<item_t*>(<char*>to + (some.start + i) * stride))[0] = items[i]
    if any_unfit or (any_nan and not job.has_marker):
        atomic_set(job.status, UNFIT if any_unfit else UNMARKED)


cdef inline void __fastcall put_integers(const Job* job, const double* values, index_t count,
                                         char* to, index_t stride) noexcept nogil:
    if job.result_bits == 8:
        store_integers(job, values, count, <uint8_t*>to, stride)
    elif job.result_bits == 16:
        store_integers(job, values, count, <uint16_t*>to, stride)
    elif job.result_bits == 32:
        store_integers(job, values, count, <uint32_t*>to, stride)
    else:
        store_integers(job, values, count, <uint64_t*>to, stride)


cdef inline void __fastcall put_floats(const Job* job, const double* values, index_t count,
                                       char* to, index_t stride) noexcept nogil:
    """Round to the result's dtype."""
    if not job.result_infinity:
        put_integers(job, values, count, to, stride)
    elif job.result_bits == 64:
        store_run(values, 1, count, <double*>to, stride)
    elif job.result_bits == 32:
        store_run(values, 1, count, <float*>to, stride)
    elif job.result_infinity == BFLOAT_INFINITY:
        store_run(values, 1, count, <BFloat*>to, stride)
    else:
        store_run(values, 1, count, <Half*>to, stride)


cdef inline void __fastcall report_empty(Job* job, Span slices, const double* valid) noexcept nogil:
    cdef index_t i, empty = 0
    for i in range(slices.count):
        empty += valid[i] == 0
    if empty and not atomic_get(&job.any_empty):
        atomic_set(&job.any_empty, True)
    if empty and job.is_empty != NULL:
        for i in range(slices.count):
            job.is_empty[slices.start + i] = valid[i] == 0
