# A set of small numbers that also tells how many members lie below a number, and which member has
# so many below it. The numbers are bits. Above their words is a tree, each node of which holds for
# each of its children how many members the children before it have.

cdef enum:
    FAN_BITS = 4
    FAN = 1 << FAN_BITS

cdef struct CountedSet:
    uint64_t* words
    int32_t* levels[8]
    int depth


cdef inline index_t counted_set_bytes(index_t size) noexcept nogil:
    return (size // 64 + 1) * (sizeof(uint64_t) + 5) + 9 * CACHE_LINE


cdef inline void clear_counted_set(CountedSet* members, void* memory, index_t size) noexcept nogil:
    """For the numbers up to and including `size`."""
    cdef int32_t* free = <int32_t*>memset(memory, 0, counted_set_bytes(size))
    cdef index_t children = size // 64 + 1
    members.depth = 0
    while children > 1:
        members.levels[members.depth], free = free, free + round_up(children, FAN)
        members.depth, children = members.depth + 1, ceil_div(children, FAN)
    members.words = <uint64_t*>free


cdef inline void change_member(const CountedSet* members, index_t n, int32_t change) noexcept nogil:
    """`change` is 1 to add it, and -1 to drop it."""
    cdef Vec[int32_t] zero = Vec[int32_t].splat(0), changes = Vec[int32_t].splat(change)
    cdef index_t lanes = Vec[int32_t].lanes(), i
    cdef int32_t* node
    cdef int level
    members.words[n >> 6] ^= 1ULL << (n & 63)
    n >>= 6
    for level in range(members.depth):
        node = members.levels[level] + (n & -FAN)
        for i in range(FAN // lanes):
            (Vec[int32_t].load(node + i * lanes) + zero.replace(
                (Vec[int32_t].iota() + Vec[int32_t].splat(i * lanes)).greater(
                    Vec[int32_t].splat(n & FAN - 1)), changes)).store(node + i * lanes)
        n >>= FAN_BITS


cdef inline index_t members_below(const CountedSet* members, index_t n) noexcept nogil:
    cdef index_t count = count_ones(members.words[n >> 6] & (1ULL << (n & 63)) - 1)
    cdef int level
    for level in range(members.depth):
        count += members.levels[level][n >> 6 + FAN_BITS * level]
    return count


cdef inline index_t member_at(const CountedSet* members, index_t below) noexcept nogil:
    cdef index_t lanes = Vec[int32_t].lanes(), n = 0, i
    cdef const int32_t* node
    cdef int level
    for level in range(members.depth - 1, -1, -1):
        node = members.levels[level] + n * FAN
        n = n * FAN + FAN - 1
        for i in range(FAN // lanes):
            n -= Vec[int32_t].load(node + i * lanes).greater(Vec[int32_t].splat(below)).count()
        below -= members.levels[level][n]
    return n << 6 | trailing_zeros(without_lowest(members.words[n], <int>below))
