# The inner loops of windows and scans, which give a result for each position.

# Windows in blocks, down each column. A window is a suffix of one block and a prefix of the next
# (van Herk, Gil and Werman), so nothing is ever subtracted.
cdef struct Slide:
    Samples head  # Where the windows start. Their results take its place.
    Samples tail  # One window further on.
    index_t steps, block, columns
    index_t first, window  # The position of the head, and how far on the tail is.
    # Optional, for a single block that is shorter than the window: all that lies between the head
    # and the tail, in two parts. The second takes in the tail.
    States after_head, before_tail
    int64_t* suffixes  # Room for a block of states, a vector wide.

# Windows that each have their own bounds, down each column.
cdef struct Bounded:
    Samples given
    const index_t* starts
    const index_t* ends
    index_t steps, columns, first  # `first` is the row of the first result.
    int64_t* suffixes  # Room for the states of a window, a vector wide.
    int64_t* results  # In rows, as the samples are.

# The rows that a scan goes through. Their results take their place.
cdef struct Leg:
    Samples given
    index_t rows, columns
    index_t flags_mask  # 0 if one vector of flags serves all samples, or else -1.
    bint gives_results


cdef bint slide(state_t* tag, const Slide* given, const Ending* given_ending) noexcept nogil:
    """Returns whether a window was wild. Positions are negated, so that the last of ties wins."""
    cdef Slide s = given[0]
    cdef Ending ending = given_ending[0]
    cdef state_t suffix, prefix, window
    cdef index_t pitch = s.head.pitch, state_size = suffix.words() * LANES
    cdef index_t vector, column, start, at, row
    cdef Vec[int64_t] wild
    cdef bint is_wild = False
    for vector in range(ceil_div(s.columns, LANES)):
        column = vector * LANES
        wild, start = Vec[int64_t].splat(0), 0
        while start < s.steps:
            at = start * pitch + column
            suffix.clear()
            prefix.clear()
            if s.after_head.words != NULL:
                suffix.load(s.after_head.words + column, s.after_head.pitch)
                prefix.load(s.before_tail.words + column, s.before_tail.pitch)
            for row in range(s.block - 1, -1, -1):
                take_at(&suffix, s.head, at + row * pitch, -(s.first + start + row))
                suffix.store(s.suffixes + row * state_size, LANES)
            for row in range(min(s.block, s.steps - start)):
                window.load(s.suffixes + row * state_size, LANES)
                window.merge(prefix)
                if ending.largest_tame:
                    wild = wild | window.wild_lanes(ending.largest_tame)
                result_of(&window, &ending).store(s.head.bits + at + row * pitch)
                take_at(&prefix, s.tail, at + row * pitch, -(s.first + s.window + start + row))
            if s.after_head.words != NULL:
                prefix.store(s.before_tail.words + column, s.before_tail.pitch)
            start += s.block
        is_wild |= any_before(wild, s.columns - column)
    return is_wild


cdef bint slide_between(state_t* tag, const Bounded* given,
                        const Ending* given_ending) noexcept nogil:
    """As `slide`, but a block ends wherever the window does when its last suffix has left it."""
    cdef Bounded b = given[0]
    cdef Ending ending = given_ending[0]
    cdef state_t suffix, prefix, window
    cdef index_t pitch = b.given.pitch, state_size = suffix.words() * LANES
    cdef index_t vector, column, step, row, start, block_start, block_end, end
    cdef Vec[int64_t] wild
    cdef bint is_wild = False
    for vector in range(ceil_div(b.columns, LANES)):
        column, wild = vector * LANES, Vec[int64_t].splat(0)
        block_start = block_end = end = 0
        for step in range(b.steps):
            start = b.starts[step]
            if start >= block_end:
                block_start, block_end, end = start, b.ends[step], b.ends[step]
                suffix.clear()
                prefix.clear()
                for row in range(end - 1, start - 1, -1):
                    take_at(&suffix, b.given, row * pitch + column, b.first - row)
                    suffix.store(b.suffixes + (row - start) * state_size, LANES)
            while end < b.ends[step]:
                take_at(&prefix, b.given, end * pitch + column, b.first - end)
                end += 1
            window.load(b.suffixes + (start - block_start) * state_size, LANES)
            window.merge(prefix)
            if ending.largest_tame:
                wild = wild | window.wild_lanes(ending.largest_tame)
            result_of(&window, &ending).store(b.results + step * pitch + column)
        is_wild |= any_before(wild, b.columns - column)
    return is_wild


cdef void scan(state_t* tag, States states, const Leg* given,
               const Ending* given_ending) noexcept nogil:
    """Two vectors at a time, so that one works while the other waits for its last step."""
    cdef Leg leg = given[0]
    cdef Ending ending = given_ending[0]
    cdef Vec[int64_t] zero = Vec[int64_t].splat(0)
    cdef state_t left, right
    cdef int64_t* bits
    cdef const int64_t* flags
    cdef index_t flags_pitch = leg.given.pitch & leg.flags_mask, pair, column, _
    cdef index_t next_flags = LANES & leg.flags_mask
    for pair in range(ceil_div(leg.columns, 2 * LANES)):
        column = 2 * LANES * pair
        bits, flags = leg.given.bits + column, leg.given.flags + (column & leg.flags_mask)
        left.load(states.words + column, states.pitch)
        right.load(states.words + column + LANES, states.pitch)
        for _ in range(leg.rows):
            left.take(bits, flags, zero, zero)
            right.take(bits + LANES, flags + next_flags, zero, zero)
            if leg.gives_results:
                result_of(&left, &ending).store(bits)
                result_of(&right, &ending).store(bits + LANES)
            bits, flags = bits + leg.given.pitch, flags + flags_pitch
        left.store(states.words + column, states.pitch)
        right.store(states.words + column + LANES, states.pitch)
