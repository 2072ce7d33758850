# What windows and scans share. A job's slices are series, and each position has a result.
# A lane holds a stretch of a series: neighbouring series if they are interleaved, and otherwise
# one stretch after another. The stretches depend on the shape alone.

cdef cppclass Stretching(Accumulation):
    Operand results
    index_t steps, stretches  # The results in a stretch, and the stretches of a series.
    index_t origin  # Where the first stretch starts, which may be before the series does.

cdef struct Stretch:
    index_t series, number

# The stretches that a worker is at.
cdef struct Panel:
    Span columns  # Series, or else stretches.
    index_t number  # Of the stretch that those series share.
    Stretch each[2 * MAX_WORDS]  # If the columns are stretches.
    Samples lines  # Memory for a stretch in each row.


cdef inline bint suits_columns(const Stretching* s) noexcept nogil:
    return s.results.slices.shape[s.results.slices.ndim - 1] >= 8 and (
        interleaved(&s.source.operands[VALUES]) or s.length < 32)


cdef inline index_t count_panels(const Stretching* s) noexcept nogil:
    if s.by_columns:
        return ceil_div(s.slices, s.width) * s.stretches
    return ceil_div(s.slices * s.stretches, s.width)


cdef inline Panel new_panel(const Stretching* s, Pool* pool) noexcept nogil:
    cdef Panel panel
    panel.lines = new_samples(s, pool, 0 if s.by_columns else LANES + 1,
                              odd_pitch(round_up(s.rows, LANES) + LANES, 8))
    return panel


cdef void move_panel(const Stretching* s, Panel* panel, index_t which) noexcept nogil:
    """Neighbours in memory are neighbours in a panel."""
    cdef bint is_across = interleaved(&s.source.operands[VALUES])
    cdef index_t across = ceil_div(s.slices, s.width), fastest, slow, fast, i
    if s.by_columns:
        panel.columns, panel.number = part_of(s.slices, s.width, which % across), which // across
        return
    panel.columns, panel.number = part_of(s.slices * s.stretches, s.width, which), 0
    fastest = s.slices if is_across else s.stretches
    slow, fast = panel.columns.start // fastest, panel.columns.start % fastest
    for i in range(panel.columns.count):
        panel.each[i] = Stretch(fast, slow) if is_across else Stretch(slow, fast)
        fast += 1
        if fast == fastest:
            slow, fast = slow + 1, 0


cdef inline index_t start_of(const Stretching* s, index_t number) noexcept nogil:
    return s.origin + number * s.steps


cdef inline Span inside(const Stretching* s, index_t start, Span rows) noexcept nogil:
    """Those of the rows of a stretch that lie within its series."""
    cdef index_t end = rows.start + rows.count, first = clamp(-start, rows.start, end)
    return Span(first, clamp(s.length - start, first, end) - first)


cdef void transpose(const int64_t* given, index_t pitch, index_t rows, index_t columns,
                    int64_t* to, index_t to_pitch) noexcept nogil:
    """It goes on to whole vectors of rows, and whole pairs of columns."""
    cdef index_t row, column, vector
    for vector in range(ceil_div(rows, LANES)):
        row = vector * LANES
        for column in range(0, columns, 2):
            Vec[int64_t].transpose(<const uint64_t*>given + row * pitch + column, pitch * 8,
                                   to + column * to_pitch + row, to_pitch, 2)


cdef inline bint are_float_lines(const Source* source) noexcept nogil:
    return source.kind == FLOAT and source.bits >= 32 and is_bare(source)


cdef Span inside_all(const Stretching* s, const Stretch* each, index_t n, Span rows) noexcept nogil:
    """Empty, unless it is worth whole vectors."""
    cdef Span common = rows
    cdef index_t i
    for i in range(n):
        common = inside(s, start_of(s, each[i].number), common)
    return common if common.count >= LANES else Span(rows.start, 0)


cdef inline void find_lines(const Stretching* s, const Operand* operand, const Stretch* each,
                            index_t n, index_t row, char** lines) noexcept nogil:
    """Spare lanes repeat the last stretch."""
    cdef index_t lane
    cdef Stretch own
    for lane in range(LANES):
        own = each[min(lane, n - 1)]
        lines[lane] = (<char*>operand.data + offset_of(&operand.slices, own.series)
                       + (start_of(s, own.number) + row) * operand.positions.strides[0])


cdef inline void lines_to_rows(cython.floating** lines, index_t stride, index_t n, double* to,
                               index_t pitch) noexcept nogil:
    cdef Vec[double] square[MAX_WORDS]
    cdef cython.floating value
    cdef index_t vector, at, i
    if stride != sizeof(value):
        for at in range(n):
            prefetch(<const char*>lines[0] + (at + 64) * stride)
            for i in range(LANES):
                memcpy(&value, <char*>lines[i] + at * stride, sizeof(value))
                to[at * pitch + i] = value
        return
    for vector in range(ceil_div(n, LANES)):
        at = min(vector * LANES, n - LANES)
        for i in range(LANES):
            prefetch(<const char*>(lines[i] + at) + 512)
            square[i] = Vec[double].load(lines[i] + at)
        Vec[double].transpose_square(square)
        for i in range(LANES):
            square[i].store(to + (at + i) * pitch)


cdef inline void rows_to_lines(const double* rows, index_t pitch, index_t n,
                               cython.floating** lines, index_t stride,
                               index_t used) noexcept nogil:
    cdef Vec[double] square[MAX_WORDS]
    cdef index_t vector, at, i
    if stride != sizeof(cython.floating):
        for at in range(n):
            for i in range(LANES):
                if i < used:
                    (<cython.floating*>(<char*>lines[i] + at * stride))[0] = rows[at * pitch + i]
        return
    for vector in range(ceil_div(n, LANES)):
        at = min(vector * LANES, n - LANES)
        for i in range(LANES):
            square[i] = Vec[double].load(rows + (at + i) * pitch)
        Vec[double].transpose_square(square)
        for i in range(LANES):
            if i >= used:
                break
            if cython.floating is float:
                square[i].store_floats(lines[i] + at)
            else:
                square[i].store(lines[i] + at)


cdef void read_floats(const Stretching* s, const Source* source, const Stretch* each, index_t n,
                      Span rows, int64_t* to, index_t pitch) noexcept nogil:
    cdef index_t stride = source.operands[VALUES].positions.strides[0]
    cdef char* lines[MAX_WORDS]
    find_lines(s, &source.operands[VALUES], each, n, rows.start, lines)
    if source.bits == 32:
        lines_to_rows(<float**>lines, stride, rows.count, <double*>to, pitch)
    else:
        lines_to_rows(<double**>lines, stride, rows.count, <double*>to, pitch)


cdef inline bint reads_in_place(const Stretching* s) noexcept nogil:
    return (s.loops.takes_nan and not s.other_part and are_float_lines(&s.source)
            and (s.paired == NULL or are_float_lines(s.paired)))


cdef inline void leave_out(const Stretching* s, Samples samples, index_t start,
                           index_t end) noexcept nogil:
    if end > start:
        memset((samples.bits if s.loops.takes_nan else samples.flags) + start, 0xff,
               (end - start) * sizeof(int64_t))


cdef void read_padded(const Stretching* s, Span series, index_t start, Span rows,
                      Samples to) noexcept nogil:
    """What lies beyond the series is missing."""
    cdef Span own = inside(s, start, rows), positions = Span(start + own.start, own.count)
    cdef index_t step = to.pitch if s.by_columns else 1, first = own.start - rows.start
    if own.count and s.by_columns:
        read_samples(s, True, positions, series, samples_from(to, first * step))
    elif own.count:
        read_samples(s, False, series, positions, samples_from(to, first))
    leave_out(s, to, 0, first * step)
    leave_out(s, to, (first + own.count) * step, rows.count * step)


cdef void read_by_lines(const Stretching* s, const Stretch* each, index_t n, Span rows,
                        Samples lines, Samples to) noexcept nogil:
    """It may fill one row more."""
    cdef index_t lane
    if not rows.count:
        return
    for lane in range(n):
        read_padded(s, Span(each[lane].series, 1), start_of(s, each[lane].number), rows,
                    samples_from(lines, lane * lines.pitch))
    for lane in range(n, LANES):
        leave_out(s, lines, lane * lines.pitch, lane * lines.pitch + rows.count)
    transpose(lines.bits, lines.pitch, LANES, rows.count, to.bits, to.pitch)
    if not s.loops.takes_nan or s.paired != NULL:
        transpose(lines.flags, lines.pitch, LANES, rows.count, to.flags, to.pitch)


cdef void read_rows(const Stretching* s, Panel* panel, Span rows, Samples to) noexcept nogil:
    """They are counted from the start of each stretch."""
    cdef index_t end = rows.start + rows.count, vector, n, after
    cdef const Stretch* each
    cdef Samples own
    cdef Span common
    if s.by_columns:
        read_padded(s, panel.columns, start_of(s, panel.number), rows, to)
        return
    for vector in range(ceil_div(panel.columns.count, LANES)):
        each, n = &panel.each[vector * LANES], min(LANES, panel.columns.count - vector * LANES)
        common = inside_all(s, each, n, rows) if reads_in_place(s) else Span(rows.start, 0)
        own, after = samples_from(to, vector * LANES), common.start + common.count
        read_by_lines(s, each, n, Span(rows.start, common.start - rows.start), panel.lines, own)
        own = samples_from(own, (common.start - rows.start) * to.pitch)
        if common.count:
            read_floats(s, &s.source, each, n, common, own.bits, to.pitch)
        if common.count and s.paired != NULL:
            read_floats(s, s.paired, each, n, common, own.flags, to.pitch)
        read_by_lines(s, each, n, Span(after, end - after), panel.lines,
                      samples_from(own, common.count * to.pitch))


cdef inline char* place_of(const Stretching* s, index_t series, index_t step) noexcept nogil:
    return (<char*>s.results.data + offset_of(&s.results.slices, series)
            + step * s.results.positions.strides[0])


cdef void put_columns(const Stretching* s, Span series, Span steps, const int64_t* results,
                      index_t pitch) noexcept nogil:
    cdef const Layout* across = &s.results.slices
    cdef index_t run = across.shape[across.ndim - 1], at = 0, n, row
    cdef char* to
    while at < series.count:
        n = min(series.count - at, run - (series.start + at) % run)
        to = place_of(s, series.start + at, steps.start)
        for row in range(steps.count):
            put_results(s, results + row * pitch + at, n,
                        to + row * s.results.positions.strides[0], last_stride(across))
        at += n


cdef void put_by_lines(const Stretching* s, const Stretch* each, index_t n, Span rows,
                       const int64_t* results, index_t pitch, Samples lines) noexcept nogil:
    cdef index_t lane, start
    cdef Span own
    if not rows.count:
        return
    transpose(results, pitch, rows.count, LANES, lines.bits, lines.pitch)
    for lane in range(n):
        start = start_of(s, each[lane].number)
        own = inside(s, start, rows)
        if own.count:
            put_results(s, lines.bits + lane * lines.pitch + own.start - rows.start, own.count,
                        place_of(s, each[lane].series, start + own.start),
                        s.results.positions.strides[0])


cdef void put_rows(const Stretching* s, Panel* panel, Span rows, Samples results) noexcept nogil:
    cdef index_t end = rows.start + rows.count, pitch = results.pitch, vector, n, after
    cdef index_t start = start_of(s, panel.number), stride = s.results.positions.strides[0]
    cdef bint in_place = s.ending.finish.gives_real and s.result_infinity and s.result_bits >= 32
    cdef char* lines[MAX_WORDS]
    cdef const Stretch* each
    cdef const int64_t* own
    cdef Span common
    if s.by_columns:
        common = inside(s, start, rows)
        put_columns(s, panel.columns, Span(start + common.start, common.count),
                    results.bits + (common.start - rows.start) * pitch, pitch)
        return
    for vector in range(ceil_div(panel.columns.count, LANES)):
        each, n = &panel.each[vector * LANES], min(LANES, panel.columns.count - vector * LANES)
        common = inside_all(s, each, n, rows) if in_place else Span(rows.start, 0)
        own, after = results.bits + vector * LANES, common.start + common.count
        put_by_lines(s, each, n, Span(rows.start, common.start - rows.start), own, pitch,
                     panel.lines)
        own += (common.start - rows.start) * pitch
        if common.count:
            find_lines(s, &s.results, each, n, common.start, lines)
            if s.result_bits == 32:
                rows_to_lines(<const double*>own, pitch, common.count, <float**>lines, stride, n)
            else:
                rows_to_lines(<const double*>own, pitch, common.count, <double**>lines, stride, n)
        put_by_lines(s, each, n, Span(after, end - after), own + common.count * pitch, pitch,
                     panel.lines)


cdef void count_back(Samples results, index_t rows, index_t columns, double own) noexcept nogil:
    """From negated positions to how far they lie before each result's. `own` is the first's."""
    cdef double* steps = <double*>results.bits
    cdef index_t row, i
    for row in range(rows):
        for i in range(columns):
            steps[row * results.pitch + i] += own + row
