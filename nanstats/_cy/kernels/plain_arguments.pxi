# Reads the arguments of the shortcuts. These take only what is plainly valid, and decline the rest.

from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongAndOverflow

from numpy import float64, ndarray
from numpy.ma import MaskedArray, getmask, getmaskarray, nomask

from nanstats._rules.dtypes import QUICK_RESULT_DTYPES
from nanstats._rules.request import ChunkedTable

cdef enum:
    MOST_QUICK_QUANTILES = 128

cdef object float64_type = float64, masked_type = MaskedArray, table_type = ChunkedTable
cdef list result_dtypes = QUICK_RESULT_DTYPES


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


cdef cnp.ndarray plain_or_masked(a):
    if type(a) is masked_type:
        return <cnp.ndarray>a if a.baseclass is ndarray else None
    return plain_array(a)


cdef cnp.ndarray plain_slices(a):
    return <cnp.ndarray?>a.stand_in if type(a) is table_type else plain_or_masked(a)


cdef bytearray set_chunks(Job* job, chunks):
    """Follows `set_values` for a table's stand-in. Returns memory that must outlive the job."""
    cdef bytearray memory = bytearray(len(chunks) * sizeof(Chunk))
    cdef Chunk* chunk = <Chunk*><char*>memory
    cdef Operand* operand = &job.source.planes[VALUES]
    cdef cnp.ndarray values, nulls, validity
    cdef index_t start = 0
    job.source.chunks = Chunks(chunk, len(chunks))
    for values, nulls, validity, first_bit in chunks:
        chunk[0] = Chunk(cnp.PyArray_BYTES(values), NULL, NULL, first_bit,
                         Span(start, cnp.PyArray_SIZE(values)))
        if nulls is not None:
            chunk.nulls = <uint8_t*>cnp.PyArray_DATA(nulls)
        if validity is not None:
            chunk.validity = <uint8_t*>cnp.PyArray_DATA(validity)
        start, chunk = start + chunk.positions.count, chunk + 1
    if start != job.slices * job.length:
        raise ValueError("the columns differ in length")
    # Plans are made as for adjacent positions. The stand-in's axes have merged, having no strides.
    operand.positions.strides[0], operand.end = operand.itemsize, <char*>NULL
    job.source.planes[HIDDEN] = operand[0]
    return memory


cdef tuple dtypes_for(cnp.ndarray a):
    """The result dtypes for a selected value, a weak q and a float64 q; None to decline."""
    if a is None:
        return None
    if cnp.PyArray_TYPE(a) in (cnp.NPY_DATETIME, cnp.NPY_TIMEDELTA):
        return None if cnp.PyArray_ISBYTESWAPPED(a) else (a.descr, a.descr, a.descr)
    if cnp.PyArray_TYPE(a) < len(result_dtypes):
        return <tuple>result_dtypes[cnp.PyArray_TYPE(a)]
    return None


cdef inline index_t plain_integer(number) noexcept:
    """Below any valid axis, index or size, unless `number` is an int that fits."""
    cdef int overflow = 1
    cdef long value = PyLong_AsLongAndOverflow(number, &overflow) if type(number) is int else 0
    return Vec[int64_t].bottom() if overflow else value


cdef uint64_t axis_bit(axis, int ndim) noexcept:
    """0 to decline."""
    cdef index_t index = plain_integer(axis)
    return 1ULL << (index + ndim if index < 0 else index) if -ndim <= index < ndim else 0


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


cdef cnp.ndarray scalar_like(number, cnp.ndarray other):
    """A Python number as an array of the other's dtype; None to decline."""
    cdef int kind = cnp.PyArray_TYPE(other)
    if type(number) is float or -2 ** 24 <= plain_integer(number) <= 2 ** 24:
        if kind == cnp.NPY_DOUBLE or kind == cnp.NPY_FLOAT and not 3e38 < abs(number):
            return cnp.PyArray_FROM_OT(number, kind)
    return None


cdef cnp.ndarray plain_positions(index, index_t length):
    """A new array of the positions in a list or an int64 vector; None to decline."""
    cdef bint is_list = type(index) is list
    cdef index_t n, at, i
    cdef cnp.ndarray positions
    if not is_list and not (
        cnp.PyArray_CheckExact(index) and cnp.PyArray_NDIM(<cnp.ndarray>index) == 1
        and cnp.PyArray_TYPE(<cnp.ndarray>index) == cnp.NPY_INTP
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>index)
    ):
        return None
    index = tuple(index) if is_list else index
    n = len(index)
    positions = cnp.PyArray_EMPTY(1, <cnp.npy_intp*>&n, cnp.NPY_INTP, 0)
    for i in range(n):
        at = (plain_integer((<tuple>index)[i]) if is_list
              else (<index_t*>cnp.PyArray_DATA(<cnp.ndarray>index))[i])
        if not -length <= at < length:
            return None
        (<index_t*>cnp.PyArray_DATA(positions))[i] = at + length if at < 0 else at
    return positions if n else None
