# Reads the arguments of the shortcuts, which spare small calls the validation in Python.
# A shortcut gets a tuple of all the arguments. It gives None unless the call is plainly valid.

cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.long cimport PyLong_AsLongAndOverflow
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from nanstats._cy.core.chunks cimport Chunk, Chunks
from nanstats._cy.core.integers cimport Span, index_t, label_t
from nanstats._cy.core.items cimport SIGNED, UNSIGNED
from nanstats._cy.core.job cimport Job, set_values
from nanstats._cy.core.keys cimport MASK, VALUES, Source
from nanstats._cy.core.layout cimport Operand
from nanstats._cy.core.objects cimport (
    array_type, as_masked, get_mask, masked_type, no_mask, result_dtypes, table_type,
)
from nanstats._cy.core.results cimport new_result, set_result, watch_empty_slices
from nanstats._cy.core.vectors cimport Vec, trailing_zeros

cdef extern from *:
    object PyArray_Scalar(void* data, cnp.dtype descr, void* base)

ctypedef int (*Run)(Job* job) except -1

cdef struct Sliding:
    index_t window, before, min_count

# The places of a function's arguments in its tuple, or 0 for those that it lacks.
cdef struct Places:
    int axis, where, nodata, keepdims, window, min_count, center
    uint64_t unread  # A bit for each argument that must be None.


cdef inline int place_in(tuple names, str name) except -1:
    return names.index(name) if name in names else 0


cdef inline Places places_in(tuple names, tuple also_read) except *:
    cdef Places places = Places(
        names.index("axis"), names.index("where"), names.index("nodata"),
        place_in(names, "keepdims"), place_in(names, "window"), place_in(names, "min_count"),
        place_in(names, "center"), 0)
    cdef int place
    if places.window:
        also_read += ("window", "min_count", "center")
    for place, name in enumerate(names):
        if place and name not in ("axis", "keepdims", "where", "nodata", *also_read):
            places.unread |= 1ULL << place
    return places


cdef inline bint are_none(tuple arguments, uint64_t places) noexcept:
    while places and arguments[trailing_zeros(places)] is None:
        places &= places - 1
    return not places


cdef inline cnp.ndarray __fastcall plain_array(a):
    """None unless `a` is a plain array or a flat list of floats."""
    if cnp.PyArray_CheckExact(a):
        return <cnp.ndarray>a
    if type(a) is not list:
        return None
    for item in <list>a:
        if type(item) is not float:
            return None
    return cnp.PyArray_FROM_OT(a, cnp.NPY_DOUBLE)


cdef inline cnp.ndarray __fastcall plain_or_masked(a):
    if type(a) is masked_type:
        return <cnp.ndarray>a if a.baseclass is array_type else None
    return plain_array(a)


cdef inline cnp.ndarray __fastcall plain_slices(a):
    return <cnp.ndarray?>a.stand_in if type(a) is table_type else plain_or_masked(a)


cdef inline bytearray set_chunks(Job* job, chunks):
    """Follows `set_values` for a table's stand-in. Returns memory that must outlive the job."""
    cdef bytearray memory = bytearray(len(chunks) * sizeof(Chunk))
    cdef Chunk* chunk = <Chunk*><char*>memory
    cdef Operand* operand = &job.source.operands[VALUES]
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
    job.source.operands[MASK] = operand[0]
    return memory


cdef inline tuple __fastcall dtypes_for(cnp.ndarray a):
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


cdef inline double plain_real(number) noexcept:
    """NaN, unless `number` is a float or a modest int."""
    if type(number) is float:
        return PyFloat_AS_DOUBLE(number)
    cdef index_t whole = plain_integer(number)
    return NAN if whole == Vec[int64_t].bottom() else whole


cdef inline uint64_t __fastcall axis_bit(axis, int ndim) noexcept:
    """0 to decline."""
    cdef index_t index = plain_integer(axis)
    return 1ULL << (index + ndim if index < 0 else index) if -ndim <= index < ndim else 0


cdef inline uint64_t axis_bits(axis, int ndim) noexcept:
    cdef uint64_t bits = 0, bit
    if type(axis) is not tuple:
        return ~0ULL if axis is None else axis_bit(axis, ndim)
    for one in <tuple>axis:
        bit = axis_bit(one, ndim)
        if bit == 0 or bits & bit:
            return 0
        bits |= bit
    return bits


cdef inline bint is_full_mask(where, cnp.ndarray values) noexcept:
    return (cnp.PyArray_CheckExact(where) and cnp.PyArray_TYPE(<cnp.ndarray>where) == cnp.NPY_BOOL
            and cnp.PyArray_SAMESHAPE(<cnp.ndarray>where, values))


cdef inline bint set_integer_nodata(Source* source, nodata) noexcept:
    """False to decline."""
    cdef int overflow = 1
    cdef long value = PyLong_AsLongAndOverflow(nodata, &overflow) if type(nodata) is int else 0
    cdef long beyond = value >> (source.bits - 1)
    source.has_nodata, source.nodata = True, value & (~0ULL >> (64 - source.bits))
    return not overflow and (source.kind == SIGNED and beyond in (-1, 0)
                             or source.kind == UNSIGNED and beyond in (0, 1))


cdef inline int __fastcall set_plain_slices(Job* job, cnp.ndarray values, tuple arguments,
                                            const Places* at, bint marks_empty,
                                            bint in_order) except -1:
    """0 to decline. `marks_empty` tells whether an empty slice needs no help to get its result."""
    cdef cnp.ndarray mask = None
    cdef uint64_t axes = axis_bits(arguments[at.axis], cnp.PyArray_NDIM(values))
    keepdims, where, nodata = arguments[at.keepdims], arguments[at.where], arguments[at.nodata]
    if axes == 0 or type(keepdims) is not bool or not are_none(arguments, at.unread):
        return False
    if where is not True and not (marks_empty and is_full_mask(where, values)):
        return False
    if type(values) is masked_type and (given := get_mask(values)) is not no_mask:
        if not is_full_mask(given, values):
            return False
        mask = <cnp.ndarray>given
    set_values(job, values, axes, None if where is True else <cnp.ndarray>where, mask, in_order)
    job.keeps_axes = keepdims is True and cnp.PyArray_NDIM(values) > 0
    return job.slices and job.length and (nodata is None or set_integer_nodata(&job.source, nodata))


cdef inline int __fastcall set_plain_series(Job* job, cnp.ndarray values, tuple arguments,
                                            const Places* at, bint may_flatten) except -1:
    """For one axis of a dense array, with only NaN missing. 0 to decline."""
    axis = arguments[at.axis]
    cdef uint64_t axes = axis_bit(0 if axis is None else axis, cnp.PyArray_NDIM(values))
    if not (axes and (axis is not None or may_flatten and cnp.PyArray_NDIM(values) == 1)
            and cnp.PyArray_ISONESEGMENT(values) and arguments[at.where] is True
            and arguments[at.nodata] is None and are_none(arguments, at.unread)):
        return False
    set_values(job, values, axes, None, None, True)
    return job.slices and job.length


cdef inline int __fastcall set_plain_windows(Job* job, Sliding* sliding, cnp.ndarray values,
                                             tuple arguments, const Places* at) except -1:
    """0 to decline."""
    window, min_count = arguments[at.window], arguments[at.min_count]
    center = arguments[at.center] if at.center else False
    if type(center) is not bool or not set_plain_series(job, values, arguments, at, False):
        return False
    sliding.window = plain_integer(window)
    sliding.min_count = sliding.window if min_count is None else plain_integer(min_count)
    if not 1 <= sliding.min_count <= sliding.window <= min(job.length, 1 << 20):
        return False
    sliding.before = sliding.window // 2 if center else sliding.window - 1
    return True


cdef inline index_t count_groups(const label_t* labels, index_t n) noexcept:
    cdef label_t greatest = -1
    cdef index_t i
    for i in range(n):
        greatest = max(greatest, labels[i])
    return min(<index_t>greatest, 1 << 30) + 1


cdef inline index_t __fastcall plain_group_count(const Job* job, labels, num_labels) noexcept:
    """0 to decline. Many labels are better checked by several threads."""
    if not cnp.PyArray_CheckExact(labels) or job.length > 1 << 18:
        return 0
    cdef cnp.ndarray array = <cnp.ndarray>labels
    cdef index_t needed, count
    if not (cnp.PyArray_NDIM(array) == 1 and cnp.PyArray_SIZE(array) == job.length
            and cnp.PyArray_ISCARRAY_RO(array) and array.descr.kind == b"i"
            and cnp.PyArray_ITEMSIZE(array) >= 4):
        return 0
    if cnp.PyArray_ITEMSIZE(array) == 8:
        needed = count_groups(<const int64_t*>cnp.PyArray_DATA(array), job.length)
    else:
        needed = count_groups(<const int32_t*>cnp.PyArray_DATA(array), job.length)
    count = needed if num_labels is None else plain_integer(num_labels)
    return count if needed <= count <= 1 << 20 else 0


cdef inline object __fastcall run_plainly(Run run, Job* job, cnp.ndarray values, cnp.dtype dtype,
                                          index_t rows, bint keeps_mask):
    """Afterwards, `any_empty` tells whether there is an empty slice that no mask shows."""
    cdef cnp.ndarray result, is_empty = None
    cdef uint64_t scalar
    keeps_mask &= type(values) is masked_type
    if not (job.kept.count or rows >= 0 or job.keeps_axes or keeps_mask):
        set_result(job, dtype, <char*>&scalar)
        run(job)
        return PyArray_Scalar(&scalar, dtype, NULL)
    result = new_result(job, dtype, rows, values)
    set_result(job, dtype, cnp.PyArray_BYTES(result))
    if keeps_mask:
        is_empty = watch_empty_slices(job, -1, values)
    run(job)
    if not keeps_mask:
        return result
    job.any_empty = False
    return as_masked(result if cnp.PyArray_NDIM(result) else result[()],
                     is_empty if rows < 0 else is_empty[None, ...].repeat(rows, 0), values)
