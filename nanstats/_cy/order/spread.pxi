# The gradient of quantiles: each cotangent is shared among the values that equal its neighbours.
# A task is a block of the table. Slices longer than a block are counted in a pass of their own.

cdef enum:
    COLUMN_ROWS = 1024
    ROW_LENGTH = 8192

cdef struct Spread:
    OrderJob job
    Operand gradient
    # Each has a row for each quantile and a column for each slice.
    const char* neighbours[2]
    const char* cotangents  # As wide as the keys.
    bint by_columns  # Whether a lane holds a slice, or a vector is part of one.
    bint counts, writes
    index_t rows, parts  # Positions in a block, and blocks along a slice.
    # For long slices: how many values equal each neighbour, then how many are valid.
    index_t* tallies

# A worker's memory. Targets are the lower and upper neighbour of each quantile.
cdef struct Sharing:
    index_t width, pitch, targets
    void* panel
    void* keys
    void* target_keys
    void* shares
    double* tallies
    Span slices, positions


cdef inline void read_targets(const item_t* items, index_t count, wide_t* keys) noexcept nogil:
    """Keys of floats, with one key for both zeros."""
    cdef wide_t sign_bit = <wide_t>(<item_t>1 << (8 * sizeof(item_t) - 1)), size
    cdef index_t i
    for i in range(count):
        size = items[i] & ~sign_bit
        keys[i] = ~size if items[i] & sign_bit and size else size


cdef void load_targets(const Spread* s, Sharing* w, wide_t* keys) noexcept nogil:
    cdef index_t target, at
    cdef const char* items
    for target in range(w.targets):
        at = s.job.quantiles[target // 2].row * s.job.slices + w.slices.start
        items = s.neighbours[target % 2] + at * (s.job.source.bits >> 3)
        if s.job.source.bits == 16:
            read_targets(<const uint16_t*>items, w.slices.count, keys + target * w.width)
        elif wide_t is int32_t:
            read_targets(<const uint32_t*>items, w.slices.count, keys + target * w.width)
        else:
            read_targets(<const uint64_t*>items, w.slices.count, keys + target * w.width)


cdef index_t load_block(const Spread* s, Sharing* w, wide_t* valid) noexcept nogil:
    """Makes runs of vectors of keys, one for each vector of slices. Returns their length."""
    cdef index_t lanes = Vec[wide_t].lanes(), n = w.positions.count, runs = 1, i
    cdef wide_t* keys = <wide_t*>w.keys
    cdef Vec[wide_t] key
    cdef Lookahead idle = idle_lookahead()
    cdef Block block
    block.ahead = &idle
    if s.by_columns:
        runs = ceil_div(w.slices.count, lanes)
        fetch(&block, &s.job.source, True, w.positions, w.slices, w.slices.count % lanes == 0,
              <wide_t*>w.panel, w.pitch)
        convert(&s.job.source, &block, Sweep(0, 0, True, n, runs), keys, valid)
    else:
        fetch(&block, &s.job.source, False, w.slices, w.positions, n >= lanes, <wide_t*>w.panel,
              w.pitch)
        valid[0] = encode_row(&s.job.source, &block, 0, n, keys)
        Vec[wide_t].splat(Vec[wide_t].top()).store(keys + n)
        n = ceil_div(n, lanes)
    for i in range(runs * n):
        key = Vec[wide_t].load(keys + i * lanes)
        key.count(key.equals(Vec[wide_t].splat(-1))).store(keys + i * lanes)
    return n


cdef inline Vec[wide_t] of_slices(const Spread* s, const wide_t* values) noexcept nogil:
    return Vec[wide_t].load(values) if s.by_columns else Vec[wide_t].splat(values[0])


cdef void count_targets(const Spread* s, Sharing* w, index_t n, const wide_t* valid) noexcept nogil:
    cdef index_t lanes = Vec[wide_t].lanes(), target, at, i
    cdef wide_t[BATCH] counts
    cdef Vec[wide_t] wanted, found
    for target in range(w.targets):
        at = 0
        while at < w.slices.count:
            wanted = of_slices(s, <wide_t*>w.target_keys + target * w.width + at)
            found = Vec[wide_t].splat(0)
            for i in range(n):
                found = found.count(
                    Vec[wide_t].load(<wide_t*>w.keys + at * n + i * lanes).equals(wanted))
            (found if s.by_columns else Vec[wide_t].splat(found.sum())).store(counts + at)
            at += lanes
        for i in range(w.slices.count):
            w.tallies[target * w.width + i] = <int32_t>counts[i]
    for i in range(w.slices.count):  # One poisoned block outweighs all the others.
        w.tallies[w.targets * w.width + i] = (
            <int32_t>valid[i] if valid[i] >= 0 else -<double>s.job.length)


cdef void exchange_tallies(const Spread* s, Sharing* w) noexcept nogil:
    cdef index_t target, i
    cdef index_t* totals
    for target in range(w.targets + 1):
        totals = s.tallies + target * s.job.slices + w.slices.start
        for i in range(w.slices.count):
            if s.writes:
                w.tallies[target * w.width + i] = totals[i]
            elif w.tallies[target * w.width + i]:
                atomic_add(totals + i, <index_t>w.tallies[target * w.width + i])


cdef inline void weigh_targets(const Spread* s, Sharing* w, const wide_t* target_keys,
                               cython.floating* shares) noexcept nogil:
    cdef const double* valid = w.tallies + w.targets * w.width
    cdef const cython.floating* cotangents
    cdef const double* ties = w.tallies
    cdef Method method = s.job.method
    cdef index_t width = w.width, quantile, i
    cdef index_t n = w.slices.count
    cdef double[BATCH] t, amounts
    cdef double q, share
    for quantile in range(s.job.n_quantiles):
        cotangents = (<const cython.floating*>s.cotangents + w.slices.start
                      + s.job.quantiles[quantile].row * s.job.slices)
        q = s.job.quantiles[quantile].q
        # Short loops without conditional loads are vectorised.
        for i in range(n):
            t[i] = locate(method, valid[i], q).fraction
        for i in range(n):
            share, amounts[i] = t[i], cotangents[i]
            t[i] = share if target_keys[i] != target_keys[width + i] else 0
        for i in range(n):
            share = (1 - t[i]) * amounts[i] / ties[i]
            shares[i] = share if valid[i] > 0 else 0
        for i in range(n):
            share = t[i] * amounts[i] / ties[width + i]
            shares[width + i] = share if (valid[i] > 0) & (t[i] > 0) else 0
        target_keys, shares, ties = target_keys + 2 * width, shares + 2 * width, ties + 2 * width


cdef inline Vec[wide_t] add_floats(Vec[wide_t] bits, const wide_t* more) noexcept nogil:
    """Shares are chosen by their keys' masks, so they travel as integers of the same width."""
    if wide_t is int32_t:
        return bit_cast[int32_t](bit_cast[float](bits) + Vec[float].load(<const float*>more))
    else:
        return bit_cast[int64_t](bit_cast[double](bits) + Vec[double].load(<const double*>more))


cdef void add_shares(const Spread* s, Sharing* w, index_t n, wide_t* sums) noexcept nogil:
    """Leaves floats in `sums`, laid out as the block was fetched."""
    cdef index_t lanes = Vec[wide_t].lanes(), step = w.pitch if s.by_columns else lanes
    cdef index_t width = w.width, target, at = 0, i
    cdef const wide_t* target_keys = <wide_t*>w.target_keys
    cdef const wide_t* shares = <wide_t*>w.shares
    cdef const wide_t* keys = <wide_t*>w.keys
    cdef Vec[wide_t] low, high, low_share, high_share, key, total
    while at < w.slices.count:
        for target in range(0, w.targets, 2):
            low = of_slices(s, target_keys + target * width + at)
            high = of_slices(s, target_keys + (target + 1) * width + at)
            low_share = of_slices(s, shares + target * width + at)
            high_share = of_slices(s, shares + (target + 1) * width + at)
            for i in range(n):
                key = Vec[wide_t].load(keys + at * n + i * lanes)
                total = Vec[wide_t].splat(0).replace(key.equals(high), high_share).replace(
                    key.equals(low), low_share)
                if target:
                    total = add_floats(total, sums + i * step + at)
                total.store(sums + i * step + at)
        at += lanes


cdef void store_block(const Spread* s, Sharing* w, const cython.floating* sums,
                      result_t* tag) noexcept nogil:
    """The inner loop follows the gradient's memory, unless that would make it short."""
    cdef const Operand* g = &s.gradient
    cdef bint across = s.by_columns and (interleaved(g) or w.positions.count < 16)
    cdef const Layout* inner = &g.slices if across else &g.positions
    cdef const Layout* outer = &g.positions if across else &g.slices
    cdef Span run = w.slices if across else w.positions
    cdef Span lines = w.positions if across else w.slices
    cdef index_t step = w.pitch if s.by_columns and not across else 1
    cdef index_t line, done, count, start
    cdef Cursor cursor
    for line in range(lines.count):
        start, done = offset_of(outer, lines.start + line), 0
        seek(&cursor, inner, run.start)
        while done < run.count:
            count = min(run_length(&cursor, inner), run.count - done)
            store_run(sums + line * (w.pitch if across else 1) + done * step, step, count,
                      <result_t*>(g.data + start + cursor.offset), last_stride(inner))
            done += count
            next_run(&cursor, inner)


cdef void write_block(const Spread* s, Sharing* w, index_t n, wide_t* sums) noexcept nogil:
    if wide_t is int64_t:
        weigh_targets(s, w, <wide_t*>w.target_keys, <double*>w.shares)
        add_shares(s, w, n, sums)
        store_block(s, w, <double*>sums, <double*>NULL)
    else:
        weigh_targets(s, w, <wide_t*>w.target_keys, <float*>w.shares)
        add_shares(s, w, n, sums)
        if s.job.source.bits == 32:
            store_block(s, w, <float*>sums, <float*>NULL)
        elif s.job.source.infinity == BFLOAT_INFINITY:
            store_block(s, w, <float*>sums, <BFloat*>NULL)
        else:
            store_block(s, w, <float*>sums, <Half*>NULL)


cdef void work_on_spread(wide_t* work, Tasks* tasks) noexcept nogil:
    cdef Spread* s = <Spread*>work
    cdef index_t lanes = Vec[wide_t].lanes(), width = round_up(s.job.width, lanes), n
    cdef Pool pool = new_pool(tasks.call)
    cdef TaskQueue todo = new_task_queue(tasks, ceil_div(s.job.slices, s.job.width) * s.parts,
                                         s.job.task_size, 1)
    cdef wide_t[BATCH] valid
    cdef Sharing w
    cdef Span now
    w.width, w.targets = width, 2 * s.job.n_quantiles
    w.pitch = odd_pitch((width if s.by_columns else s.rows) + lanes, sizeof(wide_t))
    n = (s.rows if s.by_columns else 1) * w.pitch * sizeof(wide_t)
    w.panel, w.keys = allocate(&pool, operand_count(&s.job.source) * n), allocate(&pool, n)
    w.target_keys = allocate_zeros(&pool, w.targets * width * sizeof(wide_t))
    w.shares = allocate_zeros(&pool, w.targets * width * sizeof(wide_t))
    w.tallies = <double*>allocate(&pool, (w.targets + 1) * width * sizeof(double))
    while not pool.failed and advance(&todo, &now):
        w.slices = part_of(s.job.slices, s.job.width, now.start // s.parts)
        w.positions = part_of(s.job.length, s.rows, now.start % s.parts)
        load_targets(s, &w, <wide_t*>w.target_keys)
        n = load_block(s, &w, <wide_t*>valid)
        if s.counts:
            count_targets(s, &w, n, <wide_t*>valid)
        if s.parts > 1:
            exchange_tallies(s, &w)
        if s.writes:
            write_block(s, &w, n, <wide_t*>w.panel)
    release(&pool)


def spread(plan, data, cnp.ndarray low, cnp.ndarray high, cnp.ndarray cotangents,
           cnp.ndarray gradient):
    """Fill `gradient`, which is native. `low`, `high` and `cotangents` are laid out as results."""
    cdef Spread s
    cdef OrderJob* job = &s.job
    cdef index_t key_bytes = max(4, data.values.itemsize), lanes = VEC_BYTES // key_bytes
    cdef cnp.ndarray tallies
    _kept_alive = set_plan(job, plan, data, False)
    plan_alike(job, &s.gradient, gradient)
    s.neighbours[0], s.neighbours[1] = cnp.PyArray_BYTES(low), cnp.PyArray_BYTES(high)
    s.cotangents = cnp.PyArray_BYTES(cotangents)

    s.by_columns = job.length < 4 * lanes or (
        interleaved(&job.source.operands[VALUES]) and 4 * job.slices > lanes)
    s.rows = min(job.length, COLUMN_ROWS if s.by_columns else ROW_LENGTH)
    s.parts, job.width = ceil_div(job.length, s.rows), 1
    if s.by_columns:
        job.width = round_up(clamp((1 << 17) // (key_bytes * s.rows), 2 * lanes, BATCH), lanes)
        job.width = min(job.width, job.slices)
    job.task_size = ceil_div(1 << 17, job.width * s.rows * job.n_quantiles)
    if s.parts > 1:
        tallies = cnp.PyArray_ZEROS(1, [(2 * job.n_quantiles + 1) * job.slices], cnp.NPY_INTP, 0)
        s.tallies = <index_t*>cnp.PyArray_DATA(tallies)

    cdef double seconds = 1e-10 * job.slices * (job.length + 8) * (job.n_quantiles + 2)
    cdef index_t tasks = ceil_div(ceil_div(job.slices, job.width) * s.parts, job.task_size)
    cdef Worker worker = <Worker>work_on_spread[int32_t]
    if key_bytes == 8:
        worker = <Worker>work_on_spread[int64_t]
    for s.counts, s.writes in [(True, False), (False, True)] if s.parts > 1 else [(True, True)]:
        begin_call(&job.call, seconds)
        run_tasks(&job.call, seconds, tasks, worker, &s)
