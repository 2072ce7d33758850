# Plans and runs the sums, moments and extrema.

from nanstats._rules.dtypes import STATISTICS

cdef enum:
    COLUMN_BLOCK = 12
    ROW_BLOCK = 2048

cdef dict statistic_numbers = {name: number for number, name in enumerate(STATISTICS)}


cdef inline int summary_key_bytes(const Summary* s) noexcept nogil:
    return 8 if s.statistic < MIN else exact_key_bytes(&s.job.source)


cdef inline void merge_partials(const Summary* s, Partials all, Partials more,
                                index_t n) noexcept nogil:
    if s.statistic < MIN:
        merge_moments(s, all, more, n)
    else:
        merge_extrema(all, more, n)


cdef inline void finish_partials(Summary* s, Span slices, Partials all) noexcept nogil:
    if s.statistic < MIN:
        finish_moments(s, slices, all)
    else:
        finish_extrema(s, slices, all)


cdef inline Partials of_part(const Summary* s, index_t part, Span slices) noexcept nogil:
    cdef index_t size = s.job.slices + MAX_WORDS
    return partials_at(s.of_parts + PARTIAL_ROWS * part * size + slices.start, size)


cdef void work_on_summary(void* work, Tasks* tasks) noexcept nogil:
    cdef Summary* s = <Summary*>work
    cdef const Operand* operand = &s.job.source.operands[VALUES]
    cdef index_t width = round_up(s.width, 2 * MAX_WORDS), key_bytes = summary_key_bytes(s)
    cdef index_t longest = 1 if s.is_bare else min(2 * s.rows, s.job.length), size, blocks, block
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef index_t partial_rows = PARTIAL_ROWS * (1 if s.job.length < 2 * s.rows else 2)
    cdef double* memory = <double*>allocate_zeros(&pool, partial_rows * width * sizeof(double))
    cdef TaskQueue todo = new_task_queue(tasks, ceil_div(s.job.slices, s.width) * s.parts,
                                         s.task_size, 1)
    cdef Partials all, more, kept
    cdef Reader r
    cdef Span now, part
    cdef bint is_finished = False
    r.ahead = idle_lookahead()
    r.pitch = odd_pitch((width if s.by_columns else longest) + 2 * MAX_WORDS, key_bytes)
    size = (longest if s.by_columns else 1) * r.pitch * key_bytes
    r.panel = allocate(&pool, operand_count(&s.job.source) * size)
    r.keys, r.values = allocate(&pool, size), <double*>allocate(&pool, size)
    while not pool.failed and advance(&todo, &now):
        all, more = partials_at(memory, width), partials_at(memory + PARTIAL_ROWS * width, width)
        r.slices = part_of(s.job.slices, s.width, now.start // s.parts)
        part = even_part(Span(0, s.job.length), s.part_rows, now.start % s.parts)
        blocks = max(1, part.count // s.rows)
        for block in range(blocks):
            r.positions = even_part(part, s.rows, block)
            if block + 1 < blocks and s.by_columns:
                prefetch_block(&r.ahead, operand, r.slices, even_part(part, s.rows, block + 1))
            elif s.by_columns and s.parts == 1 and upcoming(&todo).count:
                prefetch_block(&r.ahead, operand,
                               part_of(s.job.slices, s.width, upcoming(&todo).start),
                               even_part(part, s.rows, 0))
            if s.is_bare:
                is_finished = bare_extrema(s, &r, more if block else all)
            elif s.statistic < MIN:
                block_moments(s, &r, more if block else all)
            elif key_bytes == 4:
                block_extrema(s, &r, <int32_t*>r.keys, more if block else all,
                              <int64_t*>all.first if block else NULL)
            else:
                block_extrema(s, &r, <int64_t*>r.keys, more if block else all,
                              <int64_t*>all.first if block else NULL)
            if block:
                merge_partials(s, all, more, r.slices.count)
        if s.parts == 1 and not is_finished:
            finish_partials(s, r.slices, all)
        elif s.parts > 1:
            kept, size = of_part(s, now.start % s.parts, r.slices), r.slices.count * sizeof(double)
            memcpy(kept.count, all.count, size)
            memcpy(kept.first, all.first, size)
            memcpy(kept.second, all.second, size)
            memcpy(kept.drift, all.drift, size)
    release(&pool)


cdef int run_in_units(Summary* s, double unit) except -1:
    cdef Job* job = &s.job
    cdef const Source* source = &job.source
    cdef const Operand* operand = &source.operands[VALUES]
    cdef double seconds = 1e-11 * job.slices * (job.length + 4) * max(source.bits, 32) / 4
    cdef bytearray of_parts
    cdef Span everything = Span(0, job.slices)
    cdef index_t part, run, blocks
    s.overflowed, s.unit = False, unit
    s.result_is_float = job.result_infinity != 0
    s.has_missing = may_be_missing(source)
    s.is_bare = has_bare_extrema(s)
    s.by_columns = interleaved(operand) if s.is_bare else (
        job.length < 24 or (interleaved(operand) and job.slices > 2))
    if s.by_columns:
        run = operand.slices.shape[operand.slices.ndim - 1]
        s.width = MAX_COLUMNS if interleaved(operand) else 128
        if run < job.slices and 32 <= run < s.width:  # Then each block is evenly spaced.
            s.width = run
        s.rows = max(COLUMN_BLOCK, min(64, 2048 // job.slices))
    else:
        s.rows, s.width = ROW_BLOCK, clamp(ROW_BLOCK // job.length, 1, 64)
        if interleaved(operand):
            s.width = job.slices
    s.width = min(s.width, job.slices)
    # A part is long enough for its partial results to be a small share of the input.
    s.part_rows = s.rows * max(32, (1 << 16) // (s.width * s.rows))
    s.rows = s.part_rows if s.is_bare else s.rows
    s.parts = max(1, job.length // s.part_rows)
    s.task_size = max(1, (1 << 16) // (s.width * min(job.length, s.part_rows)))
    if s.parts > 1:
        of_parts = bytearray(PARTIAL_ROWS * s.parts * (job.slices + MAX_WORDS) * sizeof(double))
        s.of_parts = <double*><char*>of_parts
    begin_call(&job.call, seconds)
    blocks = ceil_div(job.slices, s.width) * s.parts
    run_tasks(&job.call, seconds, ceil_div(blocks, s.task_size), work_on_summary, s)
    if s.parts > 1:
        for part in range(1, s.parts):
            merge_partials(s, of_part(s, 0, everything), of_part(s, part, everything), job.slices)
        finish_partials(s, everything, of_part(s, 0, everything))
    return 0


cdef int run_summary(Summary* s) except -1:
    """`set_values`, the statistic and the result must be set."""
    cdef char* results = s.job.result
    cdef index_t size = s.job.result_bits >> 3, i
    cdef uint64_t bits = 0
    run_in_units(s, 1)
    if s.overflowed:  # Results that are not finite get a second try, with smaller numbers.
        rescaled = bytearray(s.job.slices * size)
        s.job.result = rescaled
        run_in_units(s, power_of_two(-600))
        for i in range(s.job.slices):
            memcpy(&bits, results + i * size, size)
            if bits & s.job.result_infinity == s.job.result_infinity:
                memcpy(results + i * size, s.job.result + i * size, size)
    return 0


def summarise(cnp.ndarray values, request, nodata_bits):
    """Run a `Summary`. Returns the result, whether any slice was empty, and perhaps which."""
    cdef Summary s
    cdef AxisOrder kept
    cdef cnp.ndarray result, is_empty = None
    s.statistic, s.ddof = statistic_numbers[request.statistic], request.ddof
    cdef uint64_t axes = set_slices(&s.job, &kept, values, request, nodata_bits,
                                    s.statistic >= ARGMIN)
    result = new_result(request.dtype, -1, values, &kept, axes)
    set_result(&s.job, request.dtype, cnp.PyArray_BYTES(result))
    if request.mask is not None:
        is_empty = watch_empty_slices(&s.job, values, &kept, axes)
    run_summary(&s)
    return result, s.job.any_empty, is_empty
