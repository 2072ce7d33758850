# Long slices. A sample brackets the ranks; one pass counts the keys and keeps those inside;
# selection among these gives the answer. The counts show whether a bracket held its ranks,
# so a poor sample costs another try but never a wrong result.

cdef enum:
    # Each try widens the brackets, and the last keeps every key.
    TRIES = 3
    # Slices that get a thread each must be short enough not to delay Ctrl-C.
    MAX_ITEMS_FOR_ONE_THREAD = 1 << 23

# Neighbouring slices that are scanned together.
cdef struct Group:
    OrderJob* job
    Span span
    int threads, attempt
    LongSlice* slices
    Ranks* ranks
    Pool* pools  # Each slice's memory for one try.


cdef index_t draw_from_slice(OrderJob* job, index_t which, uint64_t seed, wide_t* sample,
                             index_t size) noexcept nogil:
    """One key at random from each of `size` equal parts. Returns their count."""
    cdef int64_t[GATHER_BATCH] positions
    cdef double step = <double>job.length / size
    cdef index_t batch, i, count, valid = 0
    cdef uint64_t random
    cdef Span span
    for batch in range(ceil_div(size, GATHER_BATCH)):
        if batch % 16 == 15 and stopped(&job.call):
            return 0
        span = part_of(size, GATHER_BATCH, batch)
        for i in range(span.count):
            random = (seed + span.start + i) * 0x9e3779b97f4a7c15ULL
            random = (random ^ random >> 32) * 0xd6e8feb86659fd93ULL
            positions[i] = min(job.length - 1, <int64_t>(
                (span.start + i + <int32_t>(random >> 33) / 2147483648.0) * step))
        count = gather_keys(&job.source, which, positions, span.count, sample + span.start)
        if count == POISONED:
            return POISONED
        valid += count
    if job.centers != NULL:
        to_distances(&job.source, job.centers[which], sample, size, sample)
    return valid


cdef inline Span likely_ranks(double q, index_t n, double margin) noexcept nogil:
    """The keys of a sorted sample that the quantile's own key should lie among."""
    # The constant allows for the skew near the ends, and for the method's own offset.
    cdef double reach = margin * (sqrt(n * q * (1 - q)) + 0.8)
    cdef index_t start = max(0, <index_t>floor(q * n - reach))
    return Span(start, min(n, <index_t>ceil(q * n + reach)) - start)


cdef inline Span strictly_inside(const wide_t* sample, index_t n, Span span) noexcept nogil:
    """Leave out the keys that equal a neighbour of `span`."""
    cdef index_t first = span.start, stop = span.start + span.count
    while 0 < span.start and first < stop and sample[first] == sample[span.start - 1]:
        first += 1
    while span.start + span.count < n and first < stop and (
        sample[stop - 1] == sample[span.start + span.count]
    ):
        stop -= 1
    return Span(first, stop - first)


cdef void make_room(Filter* target, index_t sampled, double step, index_t length,
                    Pool* pool, wide_t* tag) noexcept nogil:
    """For the keys that `sampled` keys stand for, at `step` each, and a margin."""
    target.room = <index_t>min(<double>length, step * (sampled + 4 * sqrt(sampled) + 12))
    target.kept = allocate(pool, target.room * sizeof(wide_t))


cdef Filter* add_filter(LongSlice* state, const wide_t* sample, index_t n,
                        Span inside) noexcept nogil:
    """Bracket the sampled keys `inside`."""
    cdef Filter* added = &state.filters[state.n_filters]
    cdef index_t stop = inside.start + inside.count
    memset(added, 0, sizeof(Filter))
    added.bracket.low = sample[inside.start - 1] if inside.start else Vec[wide_t].bottom()
    added.bracket.high = sample[stop] if stop < n else Vec[wide_t].top()
    added.bracket.counts_ties = (inside.start == 0 or stop == n or inside.count == 0
                                 or strictly_inside(sample, n, inside).count < inside.count)
    state.n_filters += 1
    return added


cdef void add_keeper(const OrderJob* job, LongSlice* state, const wide_t* sample, index_t n,
                     Span inside, double step, Pool* pool) noexcept nogil:
    make_room(add_filter(state, sample, n, inside), strictly_inside(sample, n, inside).count, step,
              job.length, pool, <wide_t*>sample)


cdef void bracket_few(const OrderJob* job, LongSlice* state, const wide_t* sample, index_t n,
                      double step, double margin, Pool* pool) noexcept nogil:
    """One bracket for each quantile, joined where they overlap or are one tie."""
    cdef Span joined = likely_ranks(job.quantiles[0].q, n, margin), inside
    cdef index_t i, stop
    for i in range(1, job.n_quantiles):
        inside = likely_ranks(job.quantiles[i].q, n, margin)
        stop = joined.start + joined.count
        if inside.start <= stop + 1 or sample[inside.start - 1] == sample[joined.start]:
            joined.start = min(joined.start, inside.start)
            joined.count = max(stop, inside.start + inside.count) - joined.start
        else:
            add_keeper(job, state, sample, n, joined, step, pool)
            joined = inside
    add_keeper(job, state, sample, n, joined, step, pool)


cdef void bracket_many(const OrderJob* job, LongSlice* state, const wide_t* sample, index_t n,
                       double step, double margin, Pool* pool) noexcept nogil:
    """Buckets over all the quantiles, and brackets for what lies beyond the sample's ends."""
    cdef Span lowest = likely_ranks(job.quantiles[0].q, n, margin)
    cdef Span highest = likely_ranks(job.quantiles[job.n_quantiles - 1].q, n, margin)
    cdef index_t start = clamp(lowest.start, 1, n - 1)
    cdef index_t stop = clamp(highest.start + highest.count, start, n - 1)
    cdef Span inside = strictly_inside(sample, n, Span(start, stop - start))
    cdef index_t singles = count_singles(sample + inside.start, inside.count)
    cdef bint tied = 10 * singles <= inside.count
    cdef Filter* counted
    if lowest.start == 0:
        add_keeper(job, state, sample, n, Span(0, 0), step, pool)
    counted = add_filter(state, sample, n, Span(start, stop - start))
    counted.bracket.counts_ties = True
    if tied and not fits_buckets(sample + start - 1, stop - start + 2, job.length):
        counted.action, counted.n_counts = COUNT_TIES, 1 << TIE_BITS
        singles += plan_ties(&counted.ties, sample + inside.start, inside.count,
                             counted.bracket.low, pool)
        make_room(counted, singles, step, job.length, pool, <wide_t*>sample)
    else:
        plan_buckets(&counted.buckets, sample + start - 1, stop - start + 2, job.length,
                     job.n_quantiles, pool)
        counted.action, counted.n_counts = COUNT, counted.buckets.size
    counted.counts = <index_t*>allocate_zeros(pool, counted.n_counts * sizeof(index_t))
    if highest.start + highest.count == n:
        add_keeper(job, state, sample, n, Span(n, 0), step, pool)


cdef void plan_slice(Group* group, index_t row, wide_t* tag) noexcept nogil:
    cdef OrderJob* job = group.job
    cdef LongSlice* state = &group.slices[row]
    cdef Pool* pool = &group.pools[row]
    cdef Pool own = new_pool(&job.call)
    cdef double margin = tuning.margin * (1 + 2 * group.attempt)
    cdef index_t size = job.sample_size, n = 0
    cdef double step = <double>job.length / size * (1 + group.attempt)
    cdef wide_t* sample = <wide_t*>allocate(&own, size * sizeof(wide_t))
    state.filters = <Filter*>allocate(
        pool, (min(job.n_quantiles, tuning.most_brackets) + 3) * sizeof(Filter))
    if not (own.failed or pool.failed):
        if group.attempt < TRIES - 1:
            n = draw_from_slice(job, group.span.start + row, <uint64_t>group.attempt << 40,
                                sample, size)
            sort_keys(&job.call, 1, sample, size if n > 0 else 0)
        else:
            step = job.length
        if n == POISONED:
            state.poisoned = True
        elif n < 2 or stopped(&job.call):
            add_keeper(job, state, sample, 0, Span(0, 0), step, pool)
        elif job.n_quantiles <= tuning.most_brackets:
            bracket_few(job, state, sample, n, step, margin, pool)
        else:
            bracket_many(job, state, sample, n, step, margin, pool)
    release(&own)


cdef bint assign_ranks(LongSlice* state, Wanted wanted, wide_t* tag) noexcept nogil:
    """Give each rank to a filter that holds it, if there is one for all."""
    cdef Filter* current
    cdef Bracket* bracket
    cdef index_t k
    for k in range(state.n_filters):
        current = &state.filters[k]
        bracket = &current.bracket
        wanted.base = 0
        if wanted.first < wanted.last and (
            rank_at(&wanted, wanted.first) < bracket.up_to_low - bracket.at_low
        ):
            return False
        current.wanted = narrow_to(&wanted, bracket, tag)
        if current.wanted.first < current.wanted.last and current.n_kept > current.room:
            return False
    return wanted.first == wanted.last


cdef void resolve_slice(Group* group, index_t row, wide_t* tag) noexcept nogil:
    """Use a scan's counts and keys. Leaves a filter in the slice if it needs a second scan."""
    cdef OrderJob* job = group.job
    cdef LongSlice* state = &group.slices[row]
    cdef Ranks* ranks = &group.ranks[row]
    cdef Pool* pool = &group.pools[row]
    cdef int threads = group.threads if group.span.count == 1 else 1
    cdef Filter* current
    cdef Filter* unfinished = NULL
    cdef int64_t* sifted_ranks
    cdef index_t k
    if state.n_filters and state.filters[0].action == SIFT:
        # Another count means that the input changed between the scans.
        state.done = state.filters[0].n_kept == state.filters[0].room
    else:
        state.done = assign_ranks(
            state, plan_ranks(ranks, job, POISONED if state.poisoned else state.valid), tag)
    for k in range(state.n_filters if state.done else 0):
        current = &state.filters[k]
        if current.wanted.first == current.wanted.last:
            continue
        if current.action == COUNT_TIES:
            sort_keys(&job.call, threads, <wide_t*>current.kept, current.n_kept)
            select_among_ties(&current.ties, current.counts, <wide_t*>current.kept, current.n_kept,
                              current.wanted)
            continue
        if current.action != COUNT:
            select_large(&job.call, threads, <wide_t*>current.kept, current.n_kept, current.wanted)
            continue
        sifted_ranks = <int64_t*>allocate(pool, ranks.count * sizeof(int64_t))
        if not pool.failed:
            current.room = choose_buckets(
                &current.buckets, current.counts, &current.wanted, sifted_ranks, tag)
            if current.room:
                current.action, current.n_counts, current.bracket.counts_ties = SIFT, 0, False
                current.kept = allocate(pool, current.room * sizeof(wide_t))
                unfinished = current
    state.filters, state.n_filters = unfinished, unfinished != NULL
    state.done = state.done and unfinished == NULL


cdef void work_on_plans(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef Group* group = <Group*>work
    cdef index_t row
    while claim(tasks, &row):
        if not group.slices[row].done:
            plan_slice(group, row, work)


cdef void work_on_scans(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef Group* group = <Group*>work
    cdef index_t row
    while claim(tasks, &row):
        if group.slices[row].n_filters or group.slices[row].poisoned:
            resolve_slice(group, row, work)


cdef void try_group(Group* group, wide_t* tag) noexcept nogil:
    cdef Call* call = &group.job.call
    cdef index_t row, width = group.span.count, filters
    share_out(call, group.threads, width, <Worker>work_on_plans[wide_t], group)
    while True:
        filters = 0
        for row in range(width):
            filters += group.slices[row].n_filters
        if filters == 0 or stopped(call):
            break
        scan_slices(group.job, group.threads, group.span, group.slices, tag)
        share_out(call, group.threads, width, <Worker>work_on_scans[wide_t], group)
    for row in range(width):
        release(&group.pools[row])


cdef void reduce_group(OrderJob* job, int threads, Span span, wide_t* tag) noexcept nogil:
    cdef Pool pool = new_pool(&job.call)
    cdef Group group = Group(
        job, span, threads, 0,
        <LongSlice*>allocate(&pool, span.count * sizeof(LongSlice)),
        <Ranks*>allocate(&pool, span.count * sizeof(Ranks)),
        <Pool*>allocate(&pool, span.count * sizeof(Pool)))
    cdef index_t row, left = span.count
    cdef Queue queue
    cdef OrderJob of_distances
    queue.count = 0
    for row in range(0 if pool.failed else span.count):
        memset(&group.slices[row], 0, sizeof(LongSlice))
        group.pools[row] = new_pool(&job.call)
        allocate_ranks(&group.ranks[row], job, &pool)
    while left and not stopped(&job.call):
        try_group(&group, tag)
        group.attempt += 1
        left = 0
        for row in range(span.count):
            left += not (group.slices[row].done or group.slices[row].poisoned)
    if job.centers != NULL:
        of_distances = job[0]
        job = &of_distances
        as_distances(&job.source, tag)
    for row in range(0 if stopped(&job.call) else span.count):
        if group.slices[row].poisoned:
            plan_ranks(&group.ranks[row], job, POISONED)
        enqueue_slice(job, &queue, span.start + row, &group.ranks[row], tag)
    flush_queue(job, &queue)
    release(&pool)


cdef void work_on_long_slices(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef OrderJob* job = <OrderJob*>work
    cdef index_t task
    while claim(tasks, &task):
        reduce_group(job, 1, part_of(job.slices, job.width, task), work)


cdef double plan_sample(OrderJob* job, double affordable, index_t key_size) noexcept nogil:
    """Size the sample so that a slice needs about `affordable` bytes. Returns what it needs."""
    cdef double n = job.length, widths = 0, q, balanced, thrifty
    cdef index_t i
    if job.n_quantiles > tuning.most_brackets:
        job.sample_size = 2048
        return 0.1 * n * key_size + 24 * min(<double>MAX_BUCKETS, n / 4)
    # The brackets hold a share `widths / sqrt(sample_size)` of the keys, room to spare included.
    for i in range(job.n_quantiles):
        q = job.quantiles[i].q
        widths += 3 * tuning.margin * sqrt(q * (1 - q))
    # This balances sampling against selecting. Samples of neighbours share their cache misses.
    balanced = cbrt(widths * n) ** 2 / (4 if interleaved(&job.source.operands[VALUES]) else 12)
    thrifty = (widths * n * key_size / affordable) ** 2
    job.sample_size = <index_t>max(256.0, min(balanced, n / 16), min(thrifty, n / 64))
    return (n * widths / sqrt(job.sample_size) + 1024 * job.n_quantiles) * key_size


cdef void reduce_long_slices_as(OrderJob* job, wide_t* tag) noexcept nogil:
    cdef const Operand* values = &job.source.operands[VALUES]
    cdef double budget = scratch_budget(job), needed
    cdef index_t width = 1, i
    cdef bint thread_each
    if interleaved(values):
        width = (256 if job.n_quantiles <= tuning.most_brackets else 64) // values.itemsize
        width = min(width, job.slices)
    thread_each = (job.slices >= 4 * job.call.threads * width
                   and width * job.length <= MAX_ITEMS_FOR_ONE_THREAD)
    if thread_each:
        budget /= job.call.threads
    needed = plan_sample(job, budget / width, sizeof(wide_t))
    job.width = clamp(<index_t>(1.05 * budget / needed), 1, width)
    job.width = ceil_div(job.slices, ceil_div(job.slices, job.width))
    if thread_each:
        share_out(&job.call, job.call.threads, ceil_div(job.slices, job.width),
                  <Worker>work_on_long_slices[wide_t], job)
    else:
        for i in range(ceil_div(job.slices, job.width)):
            reduce_group(job, job.call.threads, part_of(job.slices, job.width, i), tag)


cdef void reduce_long_slices(OrderJob* job) noexcept nogil:
    if job.source.bits <= 32:
        reduce_long_slices_as(job, <int32_t*>NULL)
    else:
        reduce_long_slices_as(job, <int64_t*>NULL)


cdef void reduce_long_deviations(OrderJob* job) noexcept nogil:
    cdef Pool pool = new_pool(&job.call)
    cdef char* centers = <char*>allocate(&pool, job.slices * sizeof(double))
    cdef char* result = job.result
    cdef int bits = job.result_bits
    if not pool.failed:
        set_median(job)
        job.result, job.result_bits = centers, 64
        reduce_long_slices(job)
        job.result, job.result_bits, job.centers = result, bits, <double*>centers
        reduce_long_slices(job)
    release(&pool)
