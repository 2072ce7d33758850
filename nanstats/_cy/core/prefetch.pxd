# Memory is fast only while many reads are under way. So a worker knows what it will fetch next,
# and its inner loops prefetch that bit by bit, at the pace that the last round suggests.

from nanstats._cy.core.integers cimport Span, ceil_div, index_t
from nanstats._cy.core.layout cimport (
    Layout, Operand, interleaved, last_stride, likely_cached, offset_of,
)
from nanstats._cy.core.memory cimport CACHE_LINE
from nanstats._cy.core.vectors cimport prefetch

cdef enum:
    # Inner loops stay free of branches: they report their work once in so many vectors.
    STINT = 32

cdef struct Lookahead:
    const char* run  # The current one of `runs`, `stride` bytes apart.
    index_t runs, stride, run_bytes, at
    index_t work  # In this round. A unit of work is about one vector.
    index_t pace  # Cache lines per 256 units of work.


cdef inline Lookahead idle_lookahead() noexcept nogil:
    return Lookahead(NULL, 0, 0, 0, 0, 0, 0)


cdef inline void prefetch_more(Lookahead* ahead, index_t units) noexcept nogil:
    cdef index_t due, stop, at
    ahead.work += units
    if ahead.runs == 0:
        return
    due = ((units * ahead.pace >> 8) + 1) * CACHE_LINE
    while due > 0 and ahead.runs:
        at, stop = ahead.at, min(ahead.at + due, ahead.run_bytes)
        due -= stop - at
        while at < stop:
            prefetch(ahead.run + at)
            at += CACHE_LINE
        ahead.at = at
        if stop == ahead.run_bytes:
            prefetch(ahead.run + stop - 1)
            ahead.run += ahead.stride
            ahead.runs -= 1
            ahead.at = 0


cdef inline void __fastcall prefetch_block(Lookahead* ahead, const Operand* operand, Span slices,
                                           Span positions) noexcept nogil:
    """Start on a block of the operand. Only its first evenly spaced part is prefetched."""
    cdef const Layout* inner = &operand.positions
    cdef const Layout* outer = &operand.slices
    cdef index_t work = ahead.work
    cdef index_t items = positions.count, runs = slices.count, step
    ahead[0] = idle_lookahead()
    if likely_cached(operand) or not items * runs or operand.end == NULL:
        return
    ahead.run = operand.data + offset_of(outer, slices.start) + offset_of(inner, positions.start)
    if interleaved(operand):
        inner, outer, items, runs = outer, inner, runs, items
    step, ahead.stride = last_stride(inner), last_stride(outer)
    if not 0 < step <= CACHE_LINE:
        return
    ahead.runs = min(runs, outer.shape[outer.ndim - 1])
    ahead.run_bytes = min(items, inner.shape[inner.ndim - 1]) * step
    if items > inner.shape[inner.ndim - 1] and runs == 1:  # Such as a tile of an image.
        ahead.runs = min(ceil_div(items, inner.shape[inner.ndim - 1]), inner.shape[inner.ndim - 2])
        ahead.stride = inner.strides[inner.ndim - 2]
    if 0 <= ahead.stride <= ahead.run_bytes + CACHE_LINE:
        ahead.run_bytes += (ahead.runs - 1) * ahead.stride
        ahead.runs = 1
    # A quarter faster than would just be in time.
    ahead.pace = min(1024, ahead.runs * ahead.run_bytes * (320 // CACHE_LINE) // (work + 1))
