# The inner loops of slices and groups. The first argument of a loop only tells Cython which
# accumulator it is for.


cdef void clear(state_t* tag, States to, index_t n) noexcept nogil:
    cdef state_t state
    cdef index_t at, vector
    state.clear()
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.store(to.words + at, to.pitch)


cdef void take_columns(state_t* tag, States to, Samples given, Span rows, index_t n,
                       int sign) noexcept nogil:
    """Each of `n` states takes its column. The positions are `rows`, times `sign`."""
    cdef state_t state
    cdef index_t at, row, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.load(to.words + at, to.pitch)
        for row in range(rows.count):
            take_at(&state, given, row * given.pitch + at, sign * (rows.start + row))
        state.store(to.words + at, to.pitch)


cdef void take_row(state_t* tag, States to, Samples given, Span positions) noexcept nogil:
    """One state takes them all."""
    cdef Vec[int64_t] places = Vec[int64_t].iota() + Vec[int64_t].splat(positions.start)
    cdef index_t whole = positions.count & -LANES, at, vector
    cdef state_t state
    state.clear()
    if state.needs_order():  # Only the first lane takes any.
        for at in range(positions.count):
            state.take(given.bits + at, given.flags + at, places, lanes_from(1))
        state.fold_into(to.words, to.pitch)
        return
    for vector in range(ceil_div(whole, LANES)):
        at = vector * LANES
        state.take(given.bits + at, given.flags + at, places, Vec[int64_t].splat(0))
        places = places + Vec[int64_t].splat(LANES)
    state.take(given.bits + whole, given.flags + whole, places, lanes_from(positions.count - whole))
    state.fold_into(to.words, to.pitch)


cdef inline index_t group_at(Labels labels, index_t i) noexcept nogil:
    """Another thread may have changed the label since it was validated."""
    return <index_t>min(<size_t>atomic_get(labels.each + i), <size_t>labels.groups)


cdef void take_each(state_t* tag, int64_t* table, Samples given, Span positions,
                    Labels labels) noexcept nogil:
    """The table has one state after another: one for each group, and then one for each lane."""
    cdef state_t state
    cdef int64_t[TAKEN_ONE_BY_ONE] offsets
    cdef index_t at, i
    Vec[int64_t].splat(0).store(offsets + (positions.count - 1 & -LANES))  # Past the last label.
    memcpy(offsets, labels.each, positions.count * sizeof(int64_t))
    for i in range(ceil_div(positions.count, LANES)):
        at = i * LANES
        state.find_states(offsets + at, given.bits + at, given.flags + at, labels.groups)
    for i in range(positions.count):
        state.take_one(table + offsets[i], given.bits[i], positions.start + i)


cdef void take_rows(state_t* tag, States table, Samples given, Span rows, index_t n,
                    Labels labels) noexcept nogil:
    """The table has `n` states for each group, and for none."""
    cdef state_t state
    cdef int64_t* own
    cdef index_t row, vector
    for row in range(rows.count):
        own = table.words + group_at(labels, row) * state.words() * table.pitch
        for vector in range(ceil_div(n, LANES)):
            state.load(own + vector * LANES, table.pitch)
            take_at(&state, given, row * given.pitch + vector * LANES, rows.start + row)
            state.store(own + vector * LANES, table.pitch)


cdef void merge(state_t* tag, States to, States more, index_t n) noexcept nogil:
    cdef state_t state, other
    cdef index_t at, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.load(to.words + at, to.pitch)
        other.load(more.words + at, more.pitch)
        state.merge(other)
        state.store(to.words + at, to.pitch)


cdef bint any_wild(state_t* tag, States states, index_t n, double largest) noexcept nogil:
    cdef state_t state
    cdef index_t at, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.load(states.words + at, states.pitch)
        if any_before(state.wild_lanes(largest), n - at):
            return True
    return False


cdef void scale(state_t* tag, States states, index_t n, int64_t* units) noexcept nogil:
    cdef state_t state
    cdef index_t at, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.load(states.words + at, states.pitch)
        state.scale().store(units + at)
        state.store(states.words + at, states.pitch)


cdef void finish(state_t* tag, States states, index_t n, const Ending* given,
                 int64_t* results) noexcept nogil:
    cdef Ending ending = given[0]  # A copy can stay in registers.
    cdef state_t state
    cdef index_t at, vector
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        state.load(states.words + at, states.pitch)
        result_of(&state, &ending).store(results + at)
