# What every reduction has: its call, the slices that it reads, and its result.

cimport numpy as cnp
from libc.stdint cimport uint8_t, uint64_t

from nanstats._cy.core.integers cimport index_t
from nanstats._cy.core.keys cimport MASK, VALUES, WHERE, Source, describe
from nanstats._cy.core.layout cimport AxisOrder, order_axes, plan_operand
from nanstats._cy.threads cimport Call

# It is a class so that a family can derive its own job from it.
cdef cppclass Job:
    Call call
    Source source
    index_t slices, length

    char* result  # Rows, each with one column for each slice.
    int result_bits
    uint64_t result_infinity
    uint64_t fill_value  # The result of a slice without one.
    uint8_t* is_empty  # Optional.
    bint any_empty


cdef inline void __fastcall set_values(Job* job, AxisOrder* kept, cnp.ndarray values, uint64_t axes,
                                       cnp.ndarray where, cnp.ndarray mask, bint in_order) noexcept:
    """`axes` has a bit for each reduced axis. The other arrays are None or shaped as `values`."""
    cdef AxisOrder reduced
    # Order within a slice matters only to the sum of weights and to positions.
    cdef const index_t* flip_like = (
        <index_t*>NULL if in_order else <index_t*>cnp.PyArray_STRIDES(values))
    order_axes(kept, values, ~axes, True)
    order_axes(&reduced, values, axes, not in_order)
    describe(&job.source, values)
    plan_operand(&job.source.operands[VALUES], values, kept, &reduced, flip_like)
    plan_operand(&job.source.operands[WHERE], where, kept, &reduced, flip_like)
    plan_operand(&job.source.operands[MASK], mask, kept, &reduced, flip_like)
    job.slices = job.source.operands[VALUES].slices.size
    job.length = job.source.operands[VALUES].positions.size
    job.is_empty, job.any_empty = <uint8_t*>NULL, False


cdef inline uint64_t __fastcall set_slices(Job* job, AxisOrder* kept, cnp.ndarray values, request,
                                           nodata_bits, bint in_order=False) except? 0:
    """From what all requests have. Returns the bits of the reduced axes."""
    cdef uint64_t axes = 0
    cdef int axis
    for axis in request.axes:
        axes |= 1ULL << axis
    set_values(job, kept, values, axes, request.where, request.mask, in_order)
    job.source.has_nodata = nodata_bits is not None
    job.source.nodata = nodata_bits or 0
    return axes
