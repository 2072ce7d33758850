# Selection among more keys than are worth a second buffer: threads partition them in place
# until the parts suit `select`.

cdef struct Part:
    void* keys
    index_t n
    Wanted wanted
    int patience

cdef struct Parts:
    Part* parts
    index_t count, total
    bint splits_once  # Put each part's upper half at `count` places further on, and stop.

cdef enum:
    SPLIT_CHUNK = 2048


cdef index_t split_in_place(Call* call, wide_t* keys, index_t n, wide_t pivot, wide_t* scratch,
                            index_t* n_greater) noexcept nogil:
    """Move the keys below `pivot` to the front and those above to the back; drop the rest."""
    cdef index_t chunk = min(SPLIT_CHUNK, tuning.largest_copy), start = 0
    cdef index_t below = 0, above = 0, new_below, new_above, moved, size
    cdef wide_t* lesser = scratch
    cdef wide_t* greater = scratch + chunk + Vec[wide_t].lanes()
    cdef wide_t* source
    cdef Lookahead idle = idle_lookahead()
    while start < n and not (start % (chunk * 512) == 0 and stopped(call)):
        size = min(chunk, n - start)
        source = keys + start
        if start + size + Vec[wide_t].lanes() > n:  # What follows may be another thread's.
            source = <wide_t*>memcpy(greater, source, size * sizeof(wide_t))
        new_below = split(source, size, pivot, lesser, greater, &new_above, &idle)
        # The greater keys so far follow the lesser; their first few make way for the new ones.
        moved = min(new_below, above)
        memcpy(keys + below + above + new_below - moved, keys + below, moved * sizeof(wide_t))
        memcpy(keys + below, lesser, new_below * sizeof(wide_t))
        below += new_below
        memcpy(keys + below + above, greater, new_above * sizeof(wide_t))
        above += new_above
        start += size
    moved = min(n - below - above, above)
    memcpy(keys + n - moved, keys + below, moved * sizeof(wide_t))
    n_greater[0] = above
    return below


cdef Part split_part(Call* call, Part* part, wide_t* scratch) noexcept nogil:
    """Shrink `part` to the keys below a pivot and return those above."""
    cdef wide_t* keys = <wide_t*>part.keys
    cdef index_t n = part.n, size = 16 * Vec[wide_t].lanes(), below, above
    cdef Wanted wanted = part.wanted
    cdef int patience = part.patience
    cdef double share = (
        rank_at(&wanted, wanted.first) + rank_at(&wanted, wanted.last - 1) + 1) / (2.0 * n)
    cdef Sorted[wide_t] sample
    cdef wide_t pivot
    if patience > 0:
        draw_sample(keys, n, size, &sample)
        # A little towards the middle, so that close ranks end up on the smaller side.
        share += 0.05 if share < 0.45 else -0.05 if share > 0.55 else 0
        pivot = sample.at(<index_t>(share * size))
    else:
        pivot = bisecting_pivot(keys, n)
    below = split_in_place(call, keys, n, pivot, scratch, &above)
    part[0] = Part(keys, below, take_below(&wanted, below), patience_left(patience, n, below))
    settle_ties(&wanted, n - below - above, pivot)
    return Part(keys + n - above, above, wanted, patience_left(patience, n, above))


cdef inline bint needs_split(const Part* part) noexcept nogil:
    return part.wanted.first < part.wanted.last and part.n > tuning.largest_copy


cdef void finish_part(Call* call, Part part, wide_t* scratch) noexcept nogil:
    cdef Lookahead idle = idle_lookahead()
    while needs_split(&part):
        if stopped(call):
            return
        finish_part(call, split_part(call, &part, scratch), scratch)
    if part.wanted.first < part.wanted.last:
        memcpy(scratch, part.keys, part.n * sizeof(wide_t))
        select(scratch, part.n, scratch + part.n + SLACK // sizeof(wide_t), part.wanted,
               part.patience, &idle)


cdef inline wide_t* allocate_for_parts(Pool* pool, index_t n, wide_t* tag) noexcept nogil:
    """The scratch memory of `finish_part`, for up to `n` keys."""
    return <wide_t*>allocate(pool, 2 * min(n, tuning.largest_copy) * sizeof(wide_t) + SLACK)


cdef void work_on_parts(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef Parts* parts = <Parts*>work
    cdef Pool pool = new_pool(tasks.call)
    cdef wide_t* scratch = allocate_for_parts(&pool, parts.total, work)
    cdef index_t i
    while not pool.failed and claim(tasks, &i):
        if not parts.splits_once:
            finish_part(tasks.call, parts.parts[i], scratch)
        elif needs_split(&parts.parts[i]):
            parts.parts[parts.count + i] = split_part(tasks.call, &parts.parts[i], scratch)
    release(&pool)


cdef void select_large(Call* call, int threads, wide_t* keys, index_t n,
                       Wanted wanted) noexcept nogil:
    """Find the wanted keys among `n` and `SLACK`. A full sort may have `keys` as `found`."""
    cdef Pool pool = new_pool(call)
    cdef index_t most_parts = 1
    cdef Parts parts = Parts(NULL, 1, n, True)
    cdef Worker worker = <Worker>work_on_parts[wide_t]
    cdef Lookahead idle = idle_lookahead()
    cdef wide_t* spare
    if wanted.first == wanted.last:
        return
    if n <= tuning.largest_copy and wanted.found != <void*>keys:
        spare = <wide_t*>allocate(&pool, n * sizeof(wide_t))
        if not pool.failed:
            select(keys, n, spare, wanted, tuning.patience, &idle)
    else:
        if threads > 1 and wanted.last - wanted.first > 2:
            most_parts <<= bit_length(4 * threads - 1)
        parts.parts = <Part*>allocate(&pool, most_parts * sizeof(Part))
        if not pool.failed:
            memset(parts.parts, 0, most_parts * sizeof(Part))
            parts.parts[0] = Part(keys, n, wanted, tuning.patience)
            while parts.count < most_parts and n > tuning.largest_copy * parts.count:
                share_out(call, threads, parts.count, worker, &parts)
                parts.count *= 2
            parts.splits_once = False
            share_out(call, threads, parts.count, worker, &parts)
    release(&pool)


cdef inline void sort_keys(Call* call, int threads, wide_t* keys, index_t n) noexcept nogil:
    select_large(call, threads, keys, n, Wanted(NULL, 0, n, 0, keys))
