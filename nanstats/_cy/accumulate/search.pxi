# The engine that finds the first position of something in each slice, and then reads no further.

cdef extern from *:
    """
    template <class T>
    static inline void atomic_lower(T* target, T value) {
        T seen = __atomic_load_n(target, __ATOMIC_RELAXED);
        while (value < seen && !__atomic_compare_exchange_n(target, &seen, value, true,
                                                            __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {}
    }
    """
    void atomic_lower(index_t* target, index_t value) noexcept nogil

cdef enum:
    SEARCHED_FIRST = 256
    SEARCHED_COLUMNS = 256
    SEARCHED_ROWS = 16

# The result is whether there is a missing value, whether there is no other, or the position.
cdef enum Sought:
    A_MISSING_VALUE, ANY_VALUE, THE_TARGET

cdef cppclass Search(Job):
    Sought sought
    const Source* targets  # The same at each position of a slice.
    Span positions  # Those of this round.
    index_t width, parts, task_size


cdef inline bint is_found_before(const Search* s, index_t which, index_t position) noexcept nogil:
    if s.sought == THE_TARGET:
        return atomic_get(<index_t*>s.result + which) < position
    return atomic_get(s.result + which) == (s.sought == A_MISSING_VALUE)


cdef inline index_t first_equal(const Search* s, wide_t* keys, index_t n,
                                Vec[wide_t] target) noexcept nogil:
    """`n` if none is."""
    cdef index_t lanes = Vec[wide_t].lanes(), at = 0
    target.store(keys + n)
    while not with_one_zero(&s.source, keys + at).equals(target).any():
        at += lanes
    return at + Vec[wide_t].splat(lanes).replace(
        with_one_zero(&s.source, keys + at).equals(target), Vec[wide_t].iota()).least()


cdef void search_row(const Search* s, index_t which, Span left, wide_t* keys) noexcept nogil:
    """In blocks that grow, since most searches end early or not at all."""
    cdef index_t lanes = Vec[wide_t].lanes(), size = 4 * lanes, n, count
    cdef Lookahead idle = idle_lookahead()
    cdef Vec[wide_t] target = Vec[wide_t].splat(0)
    cdef int64_t start = 0
    cdef Block block
    block.ahead = &idle
    if s.sought == THE_TARGET and not is_found_before(s, which, left.start):
        gather_keys(s.targets, which, &start, 1, keys)
        Vec[wide_t].splat(keys[0]).store(keys)
        target = with_one_zero(&s.source, keys)
    while left.count and not is_found_before(s, which, left.start):
        n = left.count if left.count < 2 * size else size
        fetch(&block, &s.source, False, Span(which, 1), Span(left.start, n), n >= lanes, keys,
              ROW_BLOCK + 4 * MAX_WORDS)
        count = encode_row(&s.source, &block, 0, n, keys)
        if s.sought == THE_TARGET:
            count = first_equal(s, keys, n, target)
            if count < n:
                atomic_lower(<index_t*>s.result + which, left.start + count)
        elif count < n if s.sought == A_MISSING_VALUE else count > 0:
            atomic_set(s.result + which, s.sought == A_MISSING_VALUE)
        left, size = Span(left.start + n, left.count - n), min(4 * size, ROW_BLOCK // 2)


cdef inline bint has_sought(const cython.floating* line, index_t n, bint seeks_nan) noexcept nogil:
    """The line is at least a vector long. The vectors overlap rather than reach past its end."""
    cdef index_t lanes = Vec[cython.floating].lanes(), at = 0, k
    cdef Mask[cython.floating] numbers, any_number, all_numbers
    while at < n:
        prefetch(<const char*>(line + at) + 2048)
        prefetch(<const char*>(line + at) + 2048 + CACHE_LINE)
        any_number = all_numbers = Vec[cython.floating].load(line + min(at, n - lanes)).is_number()
        for k in range(1, 4):
            numbers = Vec[cython.floating].load(line + min(at + k * lanes, n - lanes)).is_number()
            any_number, all_numbers = any_number | numbers, all_numbers & numbers
        if (~all_numbers).any() if seeks_nan else any_number.any():
            return True
        at += 4 * lanes
    return False


cdef inline void search_line(const Search* s, index_t which, Span part) noexcept nogil:
    """For bare floats, which are read where they lie."""
    cdef const Operand* values = &s.source.operands[VALUES]
    cdef const char* line = values.data + offset_of(&values.slices, which)
    cdef bint seeks_nan = s.sought == A_MISSING_VALUE, is_found
    if is_found_before(s, which, part.start):
        return
    if values.itemsize == 4:
        is_found = has_sought(<const float*>line + part.start, part.count, seeks_nan)
    else:
        is_found = has_sought(<const double*>line + part.start, part.count, seeks_nan)
    if is_found:
        atomic_set(s.result + which, seeks_nan)


cdef inline bint has_bare_lines(const Search* s) noexcept nogil:
    cdef const Operand* values = &s.source.operands[VALUES]
    return (s.sought != THE_TARGET and is_bare(&s.source) and s.source.kind == FLOAT
            and s.source.bits >= 32 and s.length >= 2 * LANES
            and values.positions.ndim == 1 and values.positions.strides[0] == values.itemsize)


cdef inline void mark_found(const Search* s, const wide_t* firsts, index_t n,
                            char* to) noexcept nogil:
    cdef bint if_found = s.sought == A_MISSING_VALUE
    cdef index_t i
    for i in range(n):
        to[i] = (firsts[i] == 0) == if_found


cdef void search_columns(const Search* s, Span slices, wide_t* panel, wide_t* keys,
                         Lookahead* ahead) noexcept nogil:
    cdef index_t lanes = Vec[wide_t].lanes(), runs = ceil_div(slices.count, lanes), run, row, i
    cdef index_t pitch = SEARCHED_COLUMNS + 2 * MAX_WORDS
    cdef wide_t[SEARCHED_COLUMNS] counts, targets, firsts
    cdef Vec[wide_t] top = Vec[wide_t].splat(Vec[wide_t].top()), zero = Vec[wide_t].splat(0)
    cdef Vec[wide_t] first, target, latest = top
    cdef Span rows = Span(0, 0)
    cdef Mask[wide_t] is_hit
    cdef Block block
    block.ahead = ahead
    if s.sought == THE_TARGET:
        fetch(&block, s.targets, True, Span(0, 1), slices, False, panel, pitch)
        convert(s.targets, &block, Sweep(0, 0, True, 1, runs), <wide_t*>targets, <wide_t*>counts)
    for i in range(runs * lanes):
        firsts[i] = Vec[wide_t].top() if i < slices.count else 0
    while rows.start + rows.count < s.length and latest.equals(top).any():
        rows.start += rows.count
        rows.count = min(s.length - rows.start, SEARCHED_ROWS, 2 + 2 * rows.start)
        fetch(&block, &s.source, True, rows, slices, slices.count % lanes == 0, panel, pitch)
        if rows.start >= SEARCHED_ROWS or s.sought != ANY_VALUE:
            prefetch_block(ahead, &s.source.operands[VALUES], slices, Span(
                rows.start + rows.count, min(SEARCHED_ROWS, s.length - rows.start - rows.count)))
        convert(&s.source, &block, Sweep(0, 0, True, rows.count, runs), keys, <wide_t*>counts)
        latest = zero
        for run in range(runs):
            first = Vec[wide_t].load(firsts + run * lanes)
            if s.sought == THE_TARGET:
                target = with_one_zero(&s.source, targets + run * lanes)
                for row in range(rows.count):
                    is_hit = target.equals(
                        with_one_zero(&s.source, keys + (run * rows.count + row) * lanes))
                    first = first.min(top.replace(is_hit, Vec[wide_t].splat(rows.start + row)))
            elif s.sought == ANY_VALUE:
                first = first.replace(Vec[wide_t].load(counts + run * lanes).greater(zero), zero)
            else:
                first = first.replace(Vec[wide_t].splat(rows.count).greater(
                    Vec[wide_t].load(counts + run * lanes)), zero)
            first.store(firsts + run * lanes)
            latest = latest.max(first)
        if rows.start // SEARCHED_ROWS % 1024 == 1023 and stopped(<Call*>&s.call):
            return
    if s.sought == THE_TARGET:
        for i in range(slices.count):
            (<index_t*>s.result)[slices.start + i] = firsts[i]
    else:
        mark_found(s, <wide_t*>firsts, slices.count, s.result + slices.start)


cdef void work_on_search(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef const Search* s = <Search*>work
    cdef index_t size = ROW_BLOCK + 4 * MAX_WORDS, part_size = ceil_div(s.positions.count, s.parts)
    if s.width > 1:
        size = min(s.length, SEARCHED_ROWS) * (SEARCHED_COLUMNS + 2 * MAX_WORDS)
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef wide_t* keys = <wide_t*>allocate(
        &pool, ((s.width > 1) + operand_count(&s.source)) * size * sizeof(wide_t))
    cdef TaskQueue todo = new_task_queue(tasks, ceil_div(s.slices, s.width) * s.parts, s.task_size,
                                         s.task_size)
    cdef Lookahead ahead = idle_lookahead()
    cdef Span now, part = s.positions
    cdef bint reads_in_place = has_bare_lines(s)
    cdef index_t i, which
    while not pool.failed and advance(&todo, &now):
        for i in range(now.start, now.start + now.count):
            if s.width > 1:
                search_columns(s, part_of(s.slices, s.width, i), keys + size, keys, &ahead)
                continue
            if s.parts > 1:
                part = part_of(s.positions.count, part_size, i // s.slices)
                part.start += s.positions.start
            which = i % s.slices if s.parts > 1 else i
            if reads_in_place and part.count >= 2 * LANES:
                search_line(s, which, part)
            else:
                search_row(s, which, part, keys)
    release(&pool)


cdef int search_among(Search* s, Span positions) except -1:
    cdef double seconds = 1e-10 * s.slices * positions.count
    cdef Worker worker = <Worker>work_on_search[int64_t]
    if exact_key_bytes(&s.source) == 4:
        worker = <Worker>work_on_search[int32_t]
    s.positions, s.parts = positions, 1 if s.width > 1 else max(1, positions.count >> 16)
    s.parts = ceil_div(positions.count, ceil_div(positions.count, s.parts))
    s.task_size = max(1, (1 << 16) // (s.width * positions.count))
    begin_call(&s.call, seconds)
    return run_tasks(&s.call, seconds, ceil_div(ceil_div(s.slices, s.width) * s.parts, s.task_size),
                     worker, s)


cdef int run_search(Job* job) except -1:
    """A short round comes first, so that a search that ends in it wakes no threads."""
    cdef Search* s = <Search*>job
    cdef index_t first = s.length if s.length < 4 * SEARCHED_FIRST else SEARCHED_FIRST, i
    cdef bint is_across = interleaved(&s.source.operands[VALUES]) or (
        s.length < 24 and not has_bare_lines(s))
    if is_across and s.slices >= 8 and s.length < 1 << 30:
        s.width = clamp(round_up(s.slices // 8, 64), 64, SEARCHED_COLUMNS)
        return search_among(s, Span(0, s.length))
    s.width = 1
    if s.sought == THE_TARGET:
        for i in range(s.slices):
            (<index_t*>s.result)[i] = s.length
    else:
        memset(s.result, s.sought == ANY_VALUE, s.slices)
    search_among(s, Span(0, first))
    for i in range(s.slices if first < s.length else 0):
        if not is_found_before(s, i, first):
            return search_among(s, Span(first, s.length - first))
    return 0
