# One quantile of as many slices as a vector has lanes. On its own, such a slice would mostly wait
# for its small sorts. Here each slice is narrowed to a bracket by itself, but the samples and the
# final few keys of all are sorted at once, in lanes.

cdef enum:
    LONGEST_LEAF = 160


cdef inline index_t sample_in_lanes(const wide_t* rows, index_t n, index_t pitch, wide_t* tile,
                                    Lookahead* ahead) noexcept nogil:
    """Sort a sample of each row in its lane of `tile`, and return the sample's size."""
    cdef index_t lanes = Vec[wide_t].lanes(), piece = Vec[wide_t].piece(), i
    cdef index_t size = 64 if n < 700 else 128
    cdef uint64_t step = n // (size // piece)
    cdef uint32_t jitter = <uint32_t>n
    for i in range(size // piece):
        jitter += GOLDEN_STEP
        Vec[wide_t].transpose(rows + i * step + (jitter * (step - piece + 1) >> 32),
                              pitch * sizeof(wide_t), tile + i * piece * lanes, lanes, piece)
    sort_rows(tile, size, 0, size, ahead)
    return size


cdef inline void pad_rows(wide_t* rows, index_t pitch, const index_t* lengths,
                          index_t shortest, index_t longest) noexcept nogil:
    cdef index_t lanes = Vec[wide_t].lanes(), lane, i
    for lane in range(lanes):
        # As many stores for each row, so that the loop is predicted.
        for i in range(ceil_div(longest - shortest, lanes)):
            pad(rows + lane * pitch, min(lengths[lane] + i * lanes, longest))


cdef inline void finish_in_lanes(const wide_t* rows, index_t n, index_t pitch, Wanted* wanted,
                                 wide_t* tile, Lookahead* ahead) noexcept nogil:
    cdef index_t lanes = Vec[wide_t].lanes(), piece = Vec[wide_t].piece()
    cdef index_t first = n, last = -1, lane, i
    for lane in range(lanes):
        if wanted[lane].first < wanted[lane].last:
            first = min(first, rank_at(&wanted[lane], wanted[lane].first))
            last = max(last, rank_at(&wanted[lane], wanted[lane].last - 1))
    if first > last:
        return
    for i in range(ceil_div(n, piece)):
        Vec[wide_t].transpose(rows + i * piece, pitch * sizeof(wide_t), tile + i * piece * lanes,
                              lanes, piece)
    sort_rows(tile, n, first, last, ahead)
    for lane in range(lanes):
        for i in range(wanted[lane].first, wanted[lane].last):
            (<wide_t*>wanted[lane].found)[i] = tile[rank_at(&wanted[lane], i) * lanes + lane]


cdef void select_together(wide_t* rows, index_t n, wide_t* spare, index_t pitch, Wanted* wanted,
                          wide_t* tile, Lookahead* ahead) noexcept nogil:
    """Like `select`, on one row of `rows` and of `spare` for each lane. Ranks must lie close.

    `tile` has room for `LONGEST_LEAF` vectors.
    """
    cdef index_t lanes = Vec[wide_t].lanes(), lane, size, longest, shortest
    cdef index_t[2 * MAX_WORDS] kept
    cdef wide_t* keys
    cdef double per_key
    cdef Bracket bracket
    cdef Span edges
    while n > LONGEST_LEAF:
        size = sample_in_lanes(rows, n, pitch, tile, ahead)
        per_key, longest, shortest = 1.0 / n, 0, n
        for lane in range(lanes):
            kept[lane], keys = 0, rows + lane * pitch
            if wanted[lane].first == wanted[lane].last:
                continue
            edges = likely_edges(&wanted[lane], per_key, size, 1.8)
            open_bracket(&bracket, edges, size,
                         tile[clamp(edges.start, 0, size - 1) * lanes + lane],
                         tile[clamp(edges.start + 1, 0, size - 1) * lanes + lane],
                         tile[clamp(edges.start + edges.count - 1, 0, size - 1) * lanes + lane],
                         tile[clamp(edges.start + edges.count, 0, size - 1) * lanes + lane])
            keep_inside(keys, n, &bracket, spare + lane * pitch, ahead)
            if side_missed(&wanted[lane], &bracket) or 3 * bracket.inside > 2 * n:
                select(keys, n, spare + lane * pitch, wanted[lane], tuning.patience, ahead)
                wanted[lane].first = wanted[lane].last
                continue
            wanted[lane] = narrow_to(&wanted[lane], &bracket, keys)
            if wanted[lane].first < wanted[lane].last:
                kept[lane] = bracket.inside
                longest, shortest = max(longest, kept[lane]), min(shortest, kept[lane])
        pad_rows(spare, pitch, kept, shortest, longest)
        rows, spare, n = spare, rows, longest
    finish_in_lanes(rows, n, pitch, wanted, tile, ahead)
