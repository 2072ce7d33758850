# One threaded pass over a group of long slices, which counts their keys against brackets.

# What happens to the keys inside a bracket.
cdef enum Action:
    KEEP
    COUNT  # Into buckets.
    SIFT  # Keep those of the wanted buckets.
    COUNT_TIES  # And keep the others.

cdef struct Filter:
    Bracket bracket
    Action action
    Buckets buckets
    Ties ties
    index_t* counts  # Of the buckets or the ties.
    index_t n_counts
    void* kept
    index_t n_kept, room  # `n_kept` goes on counting when there is no room left.
    Wanted wanted

cdef struct LongSlice:
    Filter* filters
    index_t n_filters, valid
    bint poisoned, done

cdef struct Scan:
    const Source* source
    const double* centers
    Span group
    LongSlice* slices
    index_t block_size, task_size

# One thread's share of a filter.
cdef struct Tally:
    Bracket bracket
    void* staged
    index_t n_staged
    index_t* counts


cdef void flush(Filter* shared, Tally* tally, wide_t* scratch) noexcept nogil:
    cdef wide_t* staged = <wide_t*>tally.staged
    cdef index_t n = tally.n_staged, at
    tally.n_staged = 0
    if shared.action == COUNT:
        count_keys(&shared.buckets, staged, n, tally.counts)
        return
    if shared.action == SIFT:
        n = sift_keys(&shared.buckets, staged, n, scratch)
    elif shared.action == COUNT_TIES:
        n = count_known(&shared.ties, staged, n, tally.counts, scratch)
    at = atomic_add(&shared.n_kept, n)
    if at + n <= shared.room:
        memcpy(<wide_t*>shared.kept + at, staged, n * sizeof(wide_t))


cdef void open_tally(const Filter* shared, Tally* tally, index_t staged_bytes,
                     Pool* pool) noexcept nogil:
    cdef const Bracket* edges = &shared.bracket
    tally.bracket = Bracket(edges.low, edges.high, edges.counts_ties, 0, 0, 0, 0)
    tally.staged, tally.n_staged = allocate(pool, staged_bytes), 0
    if shared.n_counts:
        tally.counts = <index_t*>allocate_zeros(pool, shared.n_counts * sizeof(index_t))


cdef void close_tally(Filter* shared, Tally* tally, wide_t* scratch) noexcept nogil:
    cdef index_t i
    flush(shared, tally, scratch)
    atomic_add(&shared.bracket.up_to_low, tally.bracket.up_to_low)
    atomic_add(&shared.bracket.at_low, tally.bracket.at_low)
    atomic_add(&shared.bracket.inside, tally.bracket.inside)
    atomic_add(&shared.bracket.at_high, tally.bracket.at_high)
    for i in range(shared.n_counts):
        if tally.counts[i]:
            atomic_add(&shared.counts[i], tally.counts[i])


cdef inline void add_valid(LongSlice* state, index_t* valid, index_t count) noexcept nogil:
    valid[0] += count
    if count == POISONED and not atomic_get(&state.poisoned):
        atomic_set(&state.poisoned, True)


cdef void stage_prefiltered(const Scan* scan, Tally* tally, wide_t* near, Prefiltered* found,
                            wide_t* scratch) noexcept nogil:
    tally.n_staged += keep_prefiltered(scan.source, near, found, &tally.bracket,
                                       <wide_t*>tally.staged + tally.n_staged)
    flush(scan.slices.filters, tally, scratch)


cdef void work_on_scan(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef const Scan* scan = <Scan*>work
    cdef const Source* source = scan.source
    cdef index_t width = scan.group.count, size = scan.block_size, n_tallies = 0
    cdef index_t pitch = odd_pitch(size + Vec[wide_t].lanes(), sizeof(wide_t))
    cdef Pool pool = new_pool(tasks.call)
    cdef wide_t* panel = <wide_t*>allocate(
        &pool, operand_count(source) * width * pitch * sizeof(wide_t))
    cdef wide_t* scratch = <wide_t*>allocate(&pool, 2 * size * sizeof(wide_t))
    cdef index_t* valid = <index_t*>allocate(&pool, width * sizeof(index_t))
    cdef Tally* tallies
    cdef Tally* tally
    cdef LongSlice* state
    cdef Block block
    cdef TaskQueue todo = new_task_queue(tasks, source.operands[VALUES].positions.size,
                                         scan.task_size, size)
    cdef Lookahead ahead = idle_lookahead()
    cdef Span fetched
    cdef wide_t* keys
    cdef index_t row, k, count
    cdef bint prefilters = (
        width == 1 and scan.centers == NULL and scan.slices.n_filters == 1
        and scan.slices.filters.action == KEEP
        and suits_prefilter(source, &scan.slices.filters.bracket, sizeof(wide_t)))
    cdef wide_t* near = <wide_t*>allocate(&pool, prefilters * 2 * size * sizeof(wide_t))
    cdef uint8_t* flags = <uint8_t*>allocate(&pool, prefilters * size)
    cdef Prefiltered found = Prefiltered(0, 0, 0)
    cdef Stretch stretch
    # Far enough ahead to keep the memory busy.
    cdef index_t lead = round_up(ceil_div(8192, width * source.operands[VALUES].itemsize), size)
    for row in range(width):
        n_tallies += scan.slices[row].n_filters
    tally = tallies = <Tally*>allocate(&pool, n_tallies * sizeof(Tally))
    for row in range(0 if pool.failed else width):
        valid[row] = 0
        for k in range(scan.slices[row].n_filters):
            open_tally(&scan.slices[row].filters[k], tally, 2 * size * sizeof(wide_t), &pool)
            tally += 1

    block.ahead = &ahead
    while not pool.failed and advance(&todo, &fetched):
        if prefilters and fetched.count == size:
            stretch = stretch_at(source, scan.group.start, fetched, flags)
            if stretch.values != NULL:
                prefilter(source, stretch, size, &tallies.bracket, near, &found)
                add_valid(scan.slices, valid, found.valid)
                if found.n_near >= size // 2:
                    stage_prefiltered(scan, tallies, near, &found, scratch)
                continue
        fetch(&block, source, False, scan.group, fetched, fetched.count >= Vec[wide_t].lanes(),
              panel, pitch)
        if fetched.start + lead + size <= todo.total:
            prefetch_block(&ahead, &source.operands[VALUES], scan.group,
                           Span(fetched.start + lead, size))
        tally = tallies
        for row in range(width):
            state, keys = &scan.slices[row], panel + row * pitch
            count = encode_row(source, &block, row, fetched.count, keys)
            if scan.centers != NULL:
                to_distances(source, scan.centers[scan.group.start + row], keys, fetched.count,
                             keys)
            add_valid(state, valid + row, count)
            for k in range(state.n_filters if count > 0 else 0):
                tally[k].n_staged += keep_inside(
                    keys, fetched.count, &tally[k].bracket,
                    <wide_t*>tally[k].staged + tally[k].n_staged, &ahead)
                if tally[k].n_staged >= size // 2:
                    flush(&state.filters[k], &tally[k], scratch)
            tally += state.n_filters

    if prefilters and not pool.failed:
        stage_prefiltered(scan, tallies, near, &found, scratch)
    tally = tallies
    for row in range(0 if pool.failed else width):
        atomic_add(&scan.slices[row].valid, valid[row])
        for k in range(scan.slices[row].n_filters):
            close_tally(&scan.slices[row].filters[k], tally, scratch)
            tally += 1
    release(&pool)


cdef void scan_slices(OrderJob* job, int threads, Span group, LongSlice* slices,
                      wide_t* tag) noexcept nogil:
    """Count each slice's valid keys and run its filters."""
    cdef index_t size = 8192 // sizeof(wide_t), row
    if group.count > 1:
        size = max(256, 2 * size // group.count & -64)
    cdef index_t items = min((1 << 18) // group.count, job.length // (8 * threads))
    cdef Scan scan = Scan(&job.source, job.centers, group, slices, size,
                          size * max(1, items // size))
    for row in range(group.count):
        slices[row].valid = 0
    share_out(&job.call, threads, ceil_div(job.length, scan.task_size),
              <Worker>work_on_scan[wide_t], &scan)
