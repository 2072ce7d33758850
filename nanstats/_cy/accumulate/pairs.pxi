# The engine for the sums that matrices of covariances are made from. For few series, it is faster
# than products of matrices, since it makes all of a pair's sums at once, and in the cache.

cdef enum:
    PAIRED_ROWS = 256
    PAIRED_PITCH = PAIRED_ROWS + 8

cdef cppclass Pairing(Accumulation):
    const double* centers
    bint has_squares
    # For each part, a matrix of counts, of products, of gaps, and perhaps of squares.
    double* sums


cdef inline void split_samples(const double* values, index_t n, double center, double* gaps,
                               double* ones) noexcept nogil:
    """Both are 0 where a value is missing, and up to the end of the last vector."""
    cdef Vec[double] x
    cdef index_t vector, at
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        x = Vec[double].load(values + at)
        gaps_from(Vec[double].splat(center), x).store(gaps + at)
        Vec[double].splat(0).replace(x.is_number(), Vec[double].splat(1)).store(ones + at)


cdef inline void add_pair(const double* x, const double* y, index_t n, bint has_squares,
                          double* xy, double* yx, index_t plane) noexcept nogil:
    """A series is its gaps, and a pitch further on its ones. `xy` and `yx` are their entries."""
    cdef Vec[double] counts = Vec[double].splat(0), products = counts, x_gaps = counts
    cdef Vec[double] y_gaps = counts, x_squares = counts, y_squares = counts
    cdef Vec[double] x_one, y_one, x_gap, y_gap
    cdef index_t vector, at
    for vector in range(ceil_div(n, LANES)):
        at = vector * LANES
        x_one = Vec[double].load(x + PAIRED_PITCH + at)
        y_one = Vec[double].load(y + PAIRED_PITCH + at)
        x_gap, y_gap = Vec[double].load(x + at) * y_one, Vec[double].load(y + at) * x_one
        counts, products = counts + x_one * y_one, products + x_gap * y_gap
        x_gaps, y_gaps = x_gaps + x_gap, y_gaps + y_gap
        if has_squares:
            x_squares, y_squares = x_squares + x_gap * x_gap, y_squares + y_gap * y_gap
    xy[0] = yx[0] = xy[0] + counts.sum()
    xy[plane] = yx[plane] = xy[plane] + products.sum()
    xy[2 * plane], yx[2 * plane] = xy[2 * plane] + x_gaps.sum(), yx[2 * plane] + y_gaps.sum()
    if has_squares:
        xy[3 * plane], yx[3 * plane] = (xy[3 * plane] + x_squares.sum(),
                                        yx[3 * plane] + y_squares.sum())


cdef void add_pairs(const Pairing* p, const double* block, index_t n, double* sums) noexcept nogil:
    cdef index_t series = p.slices, plane = series * series, i, j
    cdef const double* x
    cdef const double* y
    for i in range(series):
        for j in range(i + 1):
            x, y = block + 2 * i * PAIRED_PITCH, block + 2 * j * PAIRED_PITCH
            if p.has_squares:  # Each case gets a loop of its own.
                add_pair(x, y, n, True, sums + i * series + j, sums + j * series + i, plane)
            else:
                add_pair(x, y, n, False, sums + i * series + j, sums + j * series + i, plane)


cdef void work_on_pairs(void* work, Tasks* tasks) noexcept nogil:
    """Each task is a part of all the series."""
    cdef Pairing* p = <Pairing*>work
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef Samples samples = new_samples(p, &pool, 1, PAIRED_PITCH)
    cdef double* block = <double*>allocate(&pool, 2 * p.slices * PAIRED_PITCH * sizeof(double))
    cdef double* values = <double*>samples.bits
    cdef index_t size = (3 + p.has_squares) * p.slices * p.slices, task, step, i
    cdef Span mine, some
    while not pool.failed and claim(tasks, &task):
        mine = even_part(Span(0, p.length), p.part_rows, task)
        for step in range(ceil_div(mine.count, PAIRED_ROWS)):
            some = part_of(mine.count, PAIRED_ROWS, step)
            some.start += mine.start
            for i in range(p.slices):
                read_samples(p, False, Span(i, 1), some, samples)
                Vec[double].splat(NAN).store(values + some.count)
                split_samples(values, some.count, p.centers[i], block + 2 * i * PAIRED_PITCH,
                              block + (2 * i + 1) * PAIRED_PITCH)
            add_pairs(p, block, some.count, p.sums + task * size)
            if step % 64 == 63 and stopped(tasks.call):
                break
    release(&pool)


def sum_pairs(plan, data, cnp.ndarray centers, bint has_squares):
    """For the rows of a matrix. The axes of the result are the parts, the sums, and a pair."""
    cdef Pairing p
    cdef Finish unused
    _kept_alive = set_data(&p, plan, data, True)
    memset(&unused, 0, sizeof(Finish))
    set_accumulator(&p, SUM, &unused)
    p.loops, p.has_squares = &quick_loops[SUM], has_squares
    # There are enough tasks for many threads, unless their sums would rival the input in size.
    cdef double room = max(2e6, 0.05 * p.slices * p.length * p.source.bits / 8)
    p.parts = min(64, p.length // (4 * PAIRED_ROWS), <index_t>(room / (32 * p.slices * p.slices)))
    p.part_rows = p.length // max(1, p.parts if p.parts < 2 else p.parts & -2)
    p.parts = p.length // p.part_rows
    cdef cnp.npy_intp[4] shape = [p.parts, 3 + has_squares, p.slices, p.slices]
    cdef cnp.ndarray sums = cnp.PyArray_ZEROS(4, shape, cnp.NPY_DOUBLE, 0)
    cdef double seconds = 1e-10 * p.length * p.slices * (p.slices + 8)
    p.centers, p.sums = <double*>cnp.PyArray_DATA(centers), <double*>cnp.PyArray_DATA(sums)
    begin_call(&p.call, seconds)
    run_tasks(&p.call, seconds, p.parts, work_on_pairs, &p)
    return sums
