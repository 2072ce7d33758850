# What the methods of reducing slices share.

cdef enum:
    MAX_COLUMNS = 1024

# A worker's memory, and the block that it is at.
cdef struct Reader:
    Span slices, positions
    Samples samples
    void* keys
    Lookahead ahead


cdef inline double* reals_at(States states, int word) noexcept nogil:
    return <double*>states.words + word * states.pitch


cdef inline void read_block(const Accumulation* a, Reader* r, index_t which) noexcept nogil:
    """All of it if it is taken by columns, or else one of its slices."""
    if a.by_columns:
        read_samples(a, True, r.positions, r.slices, r.samples)
    else:
        read_samples(a, False, Span(r.slices.start + which, 1), r.positions, r.samples)


cdef inline int64_t narrow_key_shift(const Accumulation* a) noexcept nogil:
    """From a key of the loader, turned for a maximum, to one of an accumulator."""
    if a.source.kind not in (UNSIGNED, BOOL) or a.source.bits == 64:
        return 0
    return (1 | a.ending.finish.turn) * (1LL << (a.source.bits - 1))
