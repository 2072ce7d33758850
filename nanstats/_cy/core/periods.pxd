# Where windows by time start and end. Another thread may change the times, so each bound is kept
# within what the caller has read.

cimport numpy as cnp
from libc.stdint cimport uint64_t

from nanstats._cy.core.formats cimport same_bits
from nanstats._cy.core.integers cimport Span, ceil_div, index_t, part_of

ctypedef fused tick_t:
    uint64_t
    double

# The greatest difference of time that a window takes in on one side, as a `tick_t`.
cdef struct Side:
    bint is_open  # Otherwise the window stops at its own position.
    uint64_t bits

cdef struct Timing:
    const void* times  # NULL for windows of a number of positions.
    bint are_real
    index_t length
    Side back, ahead
    index_t longest  # No window reaches further than so many positions.


cdef inline bint are_near(const tick_t* times, index_t earlier, index_t later,
                          Side side) noexcept nogil:
    if tick_t is double:
        return times[later] - times[earlier] <= same_bits[double](side.bits)
    else:
        return times[later] - times[earlier] <= side.bits


cdef inline bint takes_in(const Timing* t, index_t own, index_t other) noexcept nogil:
    cdef Side side = t.back if other < own else t.ahead
    cdef index_t earlier = min(own, other), later = max(own, other)
    if not (side.is_open and 0 <= other < t.length):
        return False
    if t.are_real:
        return are_near(<const double*>t.times, earlier, later, side)
    return are_near(<const uint64_t*>t.times, earlier, later, side)


cdef inline index_t __fastcall extent(const Timing* t, index_t own, int direction) noexcept nogil:
    """How many positions a window has on one side of its own. The search starts near that."""
    cdef index_t found = 0, step = 1
    while takes_in(t, own, own + direction * (found + step)):
        found, step = found + step, 2 * step
    while step > 1:
        step >>= 1
        found += step * takes_in(t, own, own + direction * (found + step))
    return found


cdef inline Span timed_reach(const Timing* t, Span steps) noexcept nogil:
    """The positions that the windows of `steps` hold."""
    cdef index_t before = min(extent(t, steps.start, -1), t.longest)
    cdef index_t after = min(extent(t, steps.start + steps.count - 1, 1), t.longest)
    return Span(steps.start - before, before + steps.count + after)


cdef inline void bound_windows(const tick_t* times, const Timing* t, Span steps, index_t length,
                               index_t* starts, index_t* ends) noexcept nogil:
    cdef Side back = t.back, ahead = t.ahead
    cdef index_t start = starts[0], end = ends[0], longest = t.longest, own, i
    for i in range(steps.count):
        own = steps.start + i
        if back.is_open:  # The usual few steps take no branch.
            start = own - max(0, own - start - (
                3 - are_near(times, start, own, back)
                - are_near(times, min(start + 1, own), own, back)
                - are_near(times, min(start + 2, own), own, back)))
            while start < own and not are_near(times, start, own, back):
                start += 1
        end = max(end, own + 1)
        while (ahead.is_open and end < min(length, own + longest)
               and are_near(times, own, end, ahead)):
            end += 1
        starts[i], ends[i] = max(start, own - longest) if back.is_open else own, end


cdef inline void __fastcall find_bounds(const Timing* t, Span reach, Span steps, index_t* starts,
                                        index_t* ends) noexcept nogil:
    """Counted from the start of the reach. The first two entries must hold earlier bounds, or 0."""
    steps.start -= reach.start
    if t.are_real:
        bound_windows(<const double*>t.times + reach.start, t, steps, reach.count, starts, ends)
    else:
        bound_windows(<const uint64_t*>t.times + reach.start, t, steps, reach.count, starts, ends)


cdef inline Side as_side(reach, bint is_real) except *:
    if reach is None:
        return Side(False, 0)
    return Side(True, same_bits[uint64_t](<double>reach) if is_real else <uint64_t>reach)


cdef inline Timing __fastcall timing_of(period, cnp.ndarray times) except *:
    cdef bint are_real = times.descr.kind == b"f"
    cdef Timing t = Timing(cnp.PyArray_DATA(times), are_real, cnp.PyArray_SIZE(times),
                           as_side(period.back, are_real), as_side(period.ahead, are_real), 0)
    cdef index_t step = 64 if t.length < 1 << 16 else 1024, i
    cdef Span some
    for i in range(ceil_div(t.length, step)):
        some = part_of(t.length, step, i)
        t.longest = max(t.longest, some.count + max(extent(&t, some.start, -1),
                                                    extent(&t, some.start + some.count - 1, 1)))
    return t
