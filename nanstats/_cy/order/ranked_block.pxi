# A block of a few windows' length is sorted once, which gives each value a rank.

cdef struct RankedBlock:
    Span reach  # The positions that it has.
    int64_t* ordered  # The keys, by rank.
    int32_t* ranks  # By position. Missing values share one, which is in a word of its own.
    int32_t missing_rank
    index_t count
    uint64_t* set_memory


cdef inline void share_ranks(RankedBlock* b, index_t first) noexcept nogil:
    """In place of each key goes the run of ranks whose keys are equal to it."""
    cdef int32_t* runs = <int32_t*>b.ordered
    cdef index_t start = 0, end = b.count, i
    cdef int64_t entry
    for i in range(b.count):
        entry = b.ordered[i]
        b.ranks[(entry & ~TIE) - first] = <int32_t>i
        start = start if entry < 0 else i
        runs[2 * i] = <int32_t>start
    for i in range(b.count - 1, -1, -1):
        runs[2 * i + 1] = <int32_t>end
        end = i if runs[2 * i] == i else end


cdef void rank_block(RankedBlock* b, const Ordering* order, index_t n) noexcept nogil:
    """`ordered` begins as the `n` positions that have a value, as `order` counts them."""
    cdef int32_t* ranks = b.ranks
    cdef int64_t* ordered = b.ordered
    cdef index_t first = b.reach.start if order.keys == NULL else 0, batch, i
    cdef int32_t missing_rank = round_up(n, 64) + 64
    cdef Span part
    b.missing_rank, b.count = missing_rank, n
    sort_by_key(order, ordered, n)
    if atomic_get(&order.call.status) != RUNNING:
        return
    for i in range(b.reach.count):
        ranks[i] = missing_rank
    if order.tie:
        share_ranks(b, first)
        return
    for batch in range(ceil_div(n, GATHER_BATCH)):
        part = part_of(n, GATHER_BATCH, batch)
        for i in range(part.start, part.start + part.count):
            ranks[ordered[i] - first] = <int32_t>i
        keys_at(order, ordered + part.start, part.count, ordered + part.start)
