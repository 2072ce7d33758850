# A histogram of keys. It tells which few keys of a long slice many quantiles need.

cdef enum:
    MAX_BUCKETS = 1 << 16

# Equal buckets from `origin` on, but for one gap that takes no room. Without that, the many
# exponents around zero, or a fill value far from the data, would use up most buckets.
cdef struct Buckets:
    int64_t origin, gap_start, gap_stop
    int shift
    index_t size
    uint8_t* is_wanted


cdef inline bint fits_buckets(const wide_t* sample, index_t n, index_t length) noexcept nogil:
    """Whether each key within a sorted sample's range can have a bucket of its own."""
    return <uint64_t>sample[n - 1] - <uint64_t>sample[0] < <uint64_t>min(MAX_BUCKETS, length // 4)


cdef void plan_buckets(Buckets* buckets, const wide_t* sample, index_t n, index_t length,
                       index_t n_quantiles, Pool* pool) noexcept nogil:
    """Cover the keys from the first to the last of a sorted sample."""
    cdef uint64_t span = <uint64_t>sample[n - 1] - <uint64_t>sample[0], gap = 0
    cdef index_t i
    buckets.origin = buckets.gap_start = buckets.gap_stop = sample[0]
    buckets.shift = 0
    if not fits_buckets(sample, n, length):
        for i in range(n - 1):
            if <uint64_t>sample[i + 1] - <uint64_t>sample[i] > gap:
                gap = <uint64_t>sample[i + 1] - <uint64_t>sample[i]
                buckets.gap_start, buckets.gap_stop = sample[i], sample[i + 1]
        span -= gap
        buckets.shift = max(0, bit_length(span) - clamp(
            bit_length(min(128 * n_quantiles, length // 64)), 10, 16))
    buckets.size = <index_t>(span >> buckets.shift) + 1
    buckets.is_wanted = <uint8_t*>allocate_zeros(pool, buckets.size)


cdef inline void find_buckets(const Buckets* buckets, const wide_t* keys, index_t n,
                              wide_t* which) noexcept nogil:
    cdef Vec[wide_t] start = Vec[wide_t].splat(<wide_t>buckets.gap_start), v
    cdef Vec[wide_t] stop = Vec[wide_t].splat(<wide_t>buckets.gap_stop)
    cdef Vec[wide_t] offset = Vec[wide_t].splat(<wide_t>buckets.origin) + stop
    cdef int shift = buckets.shift
    cdef index_t i = 0
    while i < n:
        v = Vec[wide_t].load(keys + i)
        (v.min(start) + v.max(stop) - offset).unsigned_shift(shift).store(which + i)
        i += Vec[wide_t].lanes()


cdef inline bint all_alike(const wide_t* lanes) noexcept nogil:
    """Whether a vector is in one bucket, as in sorted data. It is then handled at once."""
    return not (~Vec[wide_t].load(lanes).equals(Vec[wide_t].splat(lanes[0]))).any()


cdef void count_keys(const Buckets* buckets, wide_t* keys, index_t n,
                     index_t* counts) noexcept nogil:
    """Destroys `keys`."""
    cdef index_t lanes = Vec[wide_t].lanes(), start = 0, i
    find_buckets(buckets, keys, n, keys)
    while start + lanes <= n:
        if all_alike(keys + start):
            counts[keys[start]] += lanes
        else:
            for i in range(lanes):
                counts[keys[start + i]] += 1
        start += lanes
    for i in range(start, n):
        counts[keys[i]] += 1


cdef index_t sift_keys(const Buckets* buckets, wide_t* keys, index_t n,
                       wide_t* scratch) noexcept nogil:
    """Keep, in place, the keys of the wanted buckets."""
    cdef const uint8_t* is_wanted = buckets.is_wanted
    cdef index_t lanes = Vec[wide_t].lanes(), start = 0, kept = 0, i
    find_buckets(buckets, keys, n, scratch)
    while start + lanes <= n:
        if not all_alike(scratch + start):
            for i in range(lanes):
                keys[kept] = keys[start + i]
                kept += is_wanted[scratch[start + i]]
        elif is_wanted[scratch[start]]:
            Vec[wide_t].load(keys + start).store(keys + kept)
            kept += lanes
        start += lanes
    for i in range(start, n):
        keys[kept] = keys[i]
        kept += is_wanted[scratch[i]]
    return kept


cdef index_t choose_buckets(Buckets* buckets, const index_t* counts, Wanted* wanted,
                            int64_t* ranks, wide_t* tag) noexcept nogil:
    """Mark the buckets that hold the wanted ranks, and return how many keys they hold.

    `wanted` then refers to those keys alone, through `ranks`. If each bucket is a single key,
    the ranks are answered instead.
    """
    cdef index_t bucket = 0, passed = 0, skipped = 0, kept = 0, i, rank
    cdef bint exact = buckets.shift == 0 and buckets.gap_start == buckets.gap_stop
    for i in range(wanted.first, wanted.last):
        rank = rank_at(wanted, i)
        while rank >= passed + counts[bucket]:
            passed += counts[bucket]
            skipped += 0 if buckets.is_wanted[bucket] else counts[bucket]
            bucket += 1
        kept += 0 if buckets.is_wanted[bucket] else counts[bucket]
        buckets.is_wanted[bucket] = True
        ranks[i] = rank - skipped
        if exact:
            (<wide_t*>wanted.found)[i] = <wide_t>(buckets.origin + bucket)
    wanted.ranks, wanted.base = ranks, 0
    if exact:
        wanted.first = wanted.last
    return 0 if exact else kept
