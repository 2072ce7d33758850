# Many quantiles of a long slice with few distinct values. Buckets would all be full, so each key
# that the sample shows is counted in a hash table, and only the others are kept.

cdef enum:
    TIE_BITS = 14

cdef struct Ties:
    int64_t* table  # The key of each slot.
    int64_t* ascending  # The keys in the table.
    index_t count


cdef inline uint32_t slot_of(int64_t key) noexcept nogil:
    cdef uint32_t mixed = <uint32_t>key * 0x85ebca6bU + <uint32_t>(key >> 32)
    return <uint32_t>((mixed ^ mixed >> 15) * 0x9e3779b1U) >> (32 - TIE_BITS)


cdef inline index_t run_of_ties(const wide_t* sample, index_t start, index_t n) noexcept nogil:
    cdef index_t stop = start + 1
    while stop < n and sample[stop] == sample[start]:
        stop += 1
    return stop - start


cdef index_t count_singles(const wide_t* sample, index_t n) noexcept nogil:
    """Keys sampled once. Their share estimates that of the keys which were not sampled at all."""
    cdef index_t i = 0, singles = 0, run
    while i < n:
        run = run_of_ties(sample, i, n)
        singles += run == 1
        i += run
    return singles


cdef index_t plan_ties(Ties* ties, const wide_t* sample, index_t n, int64_t absent,
                       Pool* pool) noexcept nogil:
    """Enter a sorted sample's keys. Returns how many of it found their slot taken."""
    cdef index_t i, run, left_out = 0
    ties.table = <int64_t*>allocate(pool, sizeof(int64_t) << TIE_BITS)
    ties.ascending, ties.count = <int64_t*>allocate(pool, n * sizeof(int64_t)), 0
    if pool.failed:
        return 0
    for i in range(1 << TIE_BITS):
        ties.table[i] = absent
    i = 0
    while i < n:
        run = run_of_ties(sample, i, n)
        if ties.table[slot_of(sample[i])] == absent:
            ties.table[slot_of(sample[i])] = ties.ascending[ties.count] = sample[i]
            ties.count += 1
        else:
            left_out += run
        i += run
    return left_out


cdef index_t count_known(const Ties* ties, wide_t* keys, index_t n, index_t* counts,
                         wide_t* slots) noexcept nogil:
    """Count the keys of the table and keep, in place, the others."""
    cdef const int64_t* table = ties.table
    cdef index_t i, slot, kept = 0
    cdef wide_t key
    for i in range(n):  # On its own, this loop is vectorised.
        slots[i] = slot_of(keys[i])
    for i in range(n):
        key, slot = keys[i], slots[i]
        if table[slot] == key:
            counts[slot] += 1
        else:
            keys[kept] = key
            kept += 1
    return kept


cdef void select_among_ties(const Ties* ties, const index_t* counts, const wide_t* others,
                            index_t n_others, Wanted wanted) noexcept nogil:
    """Merge the counted keys with the sorted `others`."""
    cdef index_t i = 0, j = 0
    while wanted.first < wanted.last:
        if j == n_others or (i < ties.count and ties.ascending[i] < others[j]):
            settle_ties(&wanted, counts[slot_of(ties.ascending[i])], <wide_t>ties.ascending[i])
            i += 1
        else:
            settle_ties(&wanted, 1, others[j])
            j += 1
