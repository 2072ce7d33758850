# Types, tuning and memory that all kernels share.

cdef extern from "<sys/mman.h>":
    """
    #ifdef MADV_HUGEPAGE
    #define prefer_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define prefer_huge_pages(start, size)
    #endif
    """
    void prefer_huge_pages(void* start, size_t size) noexcept nogil

# Each thread's reserve spares small calls a malloc. It is not on the stack, because a call must
# run in a thread that has only 64 KiB of that.
cdef extern from *:
    """
    struct Reserve { bool is_lent; char memory[36 << 10]; };
    static thread_local Reserve thread_reserve;
    """
    ctypedef struct Reserve:
        bint is_lent
        char[1] memory
    Reserve thread_reserve

ctypedef Py_ssize_t index_t

ctypedef fused key_t:
    int16_t
    int32_t
    int64_t

# Selection packs lanes, which few processors can do for 16 bits: narrower data is widened.
ctypedef fused wide_t:
    int32_t
    int64_t

ctypedef fused lane_t:
    int8_t
    int16_t
    int32_t
    int64_t

ctypedef fused item_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum:
    CACHE_LINE = 64
    HUGE_PAGE = 2 << 20
    MOST_WORDS = 8  # Of 64 bits, in a vector.
    # Bytes after an array of keys that a kernel may read or overwrite.
    SLACK = 16 * VEC_BYTES

cdef struct Span:
    index_t start, count

# Where one method gives way to the next. Tests move these to reach every path on small data.
cdef struct Tuning:
    double short_scale  # Scales the longest slice that is sorted in a lane.
    index_t longest_medium  # The longest slice that is selected from in cache, for few quantiles.
    index_t most_brackets  # With more quantiles, a long slice is counted into buckets.
    index_t largest_copy  # Longer arrays of keys are partitioned in place.
    double window_scale  # Scales the longest window that is sorted in a lane.
    int patience  # Poor pivots that selection accepts before it bisects the range of keys.
    double margin  # Half the width of a long slice's bracket, in standard deviations.

cdef Tuning tuning = Tuning(
    short_scale=1,
    longest_medium=1 << 15,
    most_brackets=8,
    largest_copy=1 << 16,
    window_scale=1,
    patience=6,
    margin=3.3,
)


def retune(**changes):
    """For tests: change fields of `Tuning` and return all earlier values."""
    global tuning
    before = <dict>tuning
    tuning = before | changes
    return before


cdef inline index_t ceil_div(index_t n, index_t unit) noexcept nogil:
    return (n + unit - 1) // unit


cdef inline index_t round_up(index_t n, index_t unit) noexcept nogil:
    return ceil_div(n, unit) * unit


cdef inline index_t clamp(index_t n, index_t least, index_t most) noexcept nogil:
    return max(least, min(n, most))


cdef inline int bit_length(uint64_t n) noexcept nogil:
    return 64 - leading_zeros(n) if n else 0


cdef inline Span part_of(index_t total, index_t size, index_t which) noexcept nogil:
    return Span(which * size, min(size, total - which * size))


cdef inline index_t odd_pitch(index_t columns, index_t key_size) noexcept nogil:
    """Keys per row such that the rows spread over all cache sets."""
    return (ceil_div(columns * key_size, CACHE_LINE) | 1) * (CACHE_LINE // key_size)


# Owns allocations, each of which begins with a link to the one before.
cdef struct Pool:
    Call* call
    void* newest
    bint failed
    Reserve* reserve  # Optional. It is used first.
    index_t free_bytes


cdef inline Pool new_pool(Call* call) noexcept nogil:
    return Pool(call, NULL, False, NULL, 0)


cdef inline Pool pool_with_reserve(Call* call) noexcept nogil:
    cdef Reserve* reserve = &thread_reserve
    if reserve.is_lent:  # A signal handler has called nanstats from within a call.
        return new_pool(call)
    reserve.is_lent = True
    return Pool(call, NULL, False, reserve, sizeof(reserve.memory))


cdef void* allocate(Pool* pool, index_t size) noexcept nogil:
    """Aligned memory followed by `SLACK`. A failure marks the pool and stops the call."""
    cdef void** block
    size += CACHE_LINE + SLACK
    if size <= pool.free_bytes:
        pool.free_bytes -= size
        return <void*>round_up(<index_t>(pool.reserve.memory + pool.free_bytes), CACHE_LINE)
    block = <void**>PyMem_RawMalloc(sizeof(void*) + size)
    if block == NULL:
        pool.failed = True
        atomic_set(&pool.call.status, NO_MEMORY)
        return NULL
    if size >= 2 * HUGE_PAGE:  # Small pages are slow to fault in and to free.
        prefer_huge_pages(<void*>round_up(<index_t>block, HUGE_PAGE), (size - HUGE_PAGE) & -4096)
    block[0] = pool.newest
    pool.newest = block
    return <void*>round_up(<index_t>(block + 1), CACHE_LINE)


cdef void* allocate_zeros(Pool* pool, index_t size) noexcept nogil:
    cdef void* memory = allocate(pool, size)
    return memory if memory == NULL else memset(memory, 0, size)


cdef void release(Pool* pool) noexcept nogil:
    cdef void* block
    if pool.reserve != NULL:
        pool.reserve.is_lent = False
    while pool.newest != NULL:
        block = pool.newest
        pool.newest = (<void**>block)[0]
        PyMem_RawFree(block)


cdef inline Vec[int64_t] splat_real(double x) noexcept nogil:
    return Vec[int64_t].splat(same_bits[int64_t](x))
