# A set of small numbers as bits. Each level above has a bit for every word below that is not zero,
# so the next word with a member is found in logarithmic time.

cdef enum:
    MAX_LEVELS = 6

cdef struct RankSet:
    uint64_t* levels[MAX_LEVELS]
    int depth


cdef inline index_t rank_set_words(index_t size) noexcept nogil:
    return size // 62 + 3 * MAX_LEVELS


cdef inline void clear_rank_set(RankSet* members, uint64_t* memory, index_t size) noexcept nogil:
    memset(memory, 0, rank_set_words(size) * sizeof(uint64_t))
    members.depth = 0
    while members.depth == 0 or size > 1:
        members.levels[members.depth], size = memory, ceil_div(size, 64)
        members.depth, memory = members.depth + 1, memory + size + 1


cdef void mark_word(const RankSet* members, index_t word, bint is_used) noexcept nogil:
    """Follows a change of that word from or to zero."""
    cdef uint64_t* above
    cdef uint64_t before
    cdef int level
    for level in range(1, members.depth):
        above = members.levels[level] + (word >> 6)
        before = above[0]
        above[0] ^= 1ULL << (word & 63)
        if before if is_used else above[0]:
            return
        word >>= 6


cdef inline void add_member(const RankSet* members, uint64_t* words, index_t n) noexcept nogil:
    if words[n >> 6] == 0:
        mark_word(members, n >> 6, True)
    words[n >> 6] |= 1ULL << (n & 63)


cdef inline void drop_member(const RankSet* members, uint64_t* words, index_t n) noexcept nogil:
    words[n >> 6] &= ~(1ULL << (n & 63))
    if words[n >> 6] == 0:
        mark_word(members, n >> 6, False)


cdef inline index_t word_beside(const RankSet* members, index_t word, bint upward) noexcept nogil:
    """The nearest word that is not zero. There must be one."""
    cdef int level = 0
    cdef uint64_t bits = 0
    if members.levels[0][word + 2 * upward - 1]:
        return word + 2 * upward - 1
    while bits == 0:
        level += 1
        bits = ~1ULL << (word & 63) if upward else (1ULL << (word & 63)) - 1
        word >>= 6
        bits &= members.levels[level][word]
    while level:
        word = word << 6 | (trailing_zeros(bits) if upward else 63 - leading_zeros(bits))
        level -= 1
        bits = members.levels[level][word]
    return word
