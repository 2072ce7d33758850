# What every call of a statistic has: the slices that it reads, and its result.

cimport numpy as cnp
from libc.stdint cimport uint8_t, uint64_t

from nanstats._cy.core.frames cimport Frame, Frames
from nanstats._cy.core.integers cimport index_t
from nanstats._cy.core.items cimport set_format
from nanstats._cy.core.keys cimport MASK, VALUES, WHERE, Source, describe
from nanstats._cy.core.layout cimport AxisOrder, Operand, order_axes, plan_operand
from nanstats._cy.core.objects cimport bits_of, frames_type, nodata_in
from nanstats._cy.threads cimport Call

# It is a class so that a family can derive its own job from it.
cdef cppclass Job:
    Call call
    Source source
    index_t slices, length
    uint64_t axes  # A bit for each axis that the slices run along.
    AxisOrder kept, along
    const index_t* flip_like  # Optional strides. An axis is read backwards if its is negative.
    bint keeps_axes

    char* result  # Rows, each with one column for each slice.
    int result_bits
    uint64_t result_infinity
    uint64_t fill_value  # The result of a slice without one.
    # For doubles that are rounded to an integer dtype. A copy of the job shares the status.
    bint is_rounded, has_marker, is_signed
    uint64_t marker
    int* status
    uint8_t* is_empty  # Optional.
    bint any_empty


cdef inline void plan_alike(const Job* job, Operand* operand, cnp.ndarray array) noexcept:
    """For an array that is shaped as the values are, or None."""
    operand.data = NULL
    if array is not None:
        plan_operand(operand, array, &job.kept, &job.along, job.flip_like)


cdef inline void __fastcall set_values(Job* job, cnp.ndarray values, uint64_t axes,
                                       cnp.ndarray where, cnp.ndarray mask, bint in_order) noexcept:
    """`in_order` keeps the order within a slice, which otherwise follows the memory."""
    job.axes, job.keeps_axes = axes, False
    job.flip_like = <index_t*>NULL if in_order else <index_t*>cnp.PyArray_STRIDES(values)
    order_axes(&job.kept, values, ~axes, True)
    order_axes(&job.along, values, axes, not in_order)
    describe(&job.source, values)
    plan_alike(job, &job.source.operands[VALUES], values)
    plan_alike(job, &job.source.operands[WHERE], where)
    plan_alike(job, &job.source.operands[MASK], mask)
    job.slices = job.source.operands[VALUES].slices.size
    job.length = job.source.operands[VALUES].positions.size
    job.is_empty, job.any_empty, job.is_rounded = <uint8_t*>NULL, False, False


cdef inline cnp.ndarray as_array(x):
    """For frames, an array that has their shape."""
    return x.stand_in if type(x) is frames_type else x


cdef inline object set_frames(Job* job, int role, frames, nodata):
    """Follows `set_values` for their stand-in. Returns memory that must outlive the job."""
    cdef bytearray memory = bytearray(len(frames.arrays) * sizeof(Frame))
    cdef Frame* frame = <Frame*><char*>memory
    cdef Operand* operand = &job.source.operands[role]
    cdef bint hold_slices = not job.axes & 1
    cdef index_t size = (job.slices if hold_slices else job.length) // len(frames.arrays)
    cdef cnp.ndarray array
    cdef dict layouts = {}
    job.source.frames[role] = Frames(frame, hold_slices, size)
    operand.itemsize, operand.end = frames.dtype.itemsize, <char*>NULL
    for given in frames.arrays:
        array, key = given, (given.itemsize, given.strides)
        if key not in layouts:
            layouts[key] = bytearray(sizeof(Operand)), <index_t>cnp.PyArray_DATA(array)
            plan_alike(job, <Operand*><char*>layouts[key][0], given[None])
        frame.like = <Operand*><char*>layouts[key][0]
        frame.shift = <index_t>cnp.PyArray_DATA(array) - <index_t>layouts[key][1]
        frame.is_recast = array.descr != frames.dtype
        if frame.is_recast:
            set_format(&frame.own, array.descr)
            if (rounded := nodata_in(array.descr, nodata)) is not None:
                frame.own.has_nodata, frame.own.nodata = True, bits_of(rounded)
        frame += 1
    return memory, layouts


cdef inline list __fastcall set_data(Job* job, plan, data, bint in_order):
    """From a `Plan` and its `Data`. Returns memory that must outlive the job."""
    cdef uint64_t axes = 0
    cdef list memory = []
    cdef int axis
    for axis in plan.over.axes:
        axes |= 1ULL << axis
    values, mask, nodata = data.values, data.mask, data.nodata
    set_values(job, as_array(values), axes, data.where, as_array(mask), in_order)
    if type(values) is frames_type:
        set_format(&job.source, values.dtype)
        memory.append(set_frames(job, VALUES, values, nodata))
    if type(mask) is frames_type:
        memory.append(set_frames(job, MASK, mask, None))
    if nodata is not None:
        job.source.has_nodata, job.source.nodata = True, bits_of(nodata)
    if plan.rounded_to is not None:
        job.is_rounded, job.has_marker, job.status = True, plan.marker is not None, &job.call.status
        job.is_signed = plan.rounded_to.kind == "i"
        job.marker = (plan.marker or 0) % (<object>1 << 64)
    return memory
