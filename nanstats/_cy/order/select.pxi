# Introselect for any number of ranks, on keys that fit the cache.

# 2**32 over the golden ratio: its multiples spread evenly and follow no short period.
cdef uint32_t GOLDEN_STEP = 0x9e3779b9U

# The ranks `ranks[first:last]`, ascending, of keys whose least has the rank `base`.
# The key of `ranks[i]` goes to `found[i]`. Without `ranks`, rank i is i: a full sort.
cdef struct Wanted:
    const int64_t* ranks
    index_t first, last, base
    void* found

# The keys strictly between `low` and `high`, and how many lie around them. Keys equal to
# an edge are counted only on request; one of the ranks among them is then a miss.
cdef struct Bracket:
    int64_t low, high
    bint counts_ties
    index_t up_to_low, at_low, inside, at_high


cdef inline index_t rank_at(const Wanted* wanted, index_t i) noexcept nogil:
    return (i if wanted.ranks == NULL else wanted.ranks[i]) - wanted.base


cdef inline Wanted take_below(Wanted* wanted, index_t n) noexcept nogil:
    """Split off the ranks that lie among the `n` least keys."""
    cdef Wanted below = wanted[0]
    cdef index_t count = wanted.last - wanted.first, half
    if wanted.ranks == NULL:
        wanted.first += n
    elif count:
        while count > 1:
            half = count // 2
            wanted.first += half if rank_at(wanted, wanted.first + half) < n else 0
            count -= half
        wanted.first += rank_at(wanted, wanted.first) < n
    wanted.base += n
    below.last = wanted.first
    return below


cdef inline void settle_ties(Wanted* wanted, index_t n, wide_t key) noexcept nogil:
    """Answer the ranks among the `n` least keys, which all equal `key`."""
    while wanted.first < wanted.last and rank_at(wanted, wanted.first) < n:
        (<wide_t*>wanted.found)[wanted.first] = key
        wanted.first += 1
    wanted.base += n


cdef inline index_t pad(wide_t* keys, index_t n) noexcept nogil:
    """Fill the last vector with top keys and return the new length."""
    Vec[wide_t].splat(Vec[wide_t].top()).store(keys + n)
    return (n + Vec[wide_t].lanes() - 1) & -Vec[wide_t].lanes()


cdef void count_ties(const wide_t* keys, index_t padded, Bracket* bracket) noexcept nogil:
    cdef Vec[wide_t] low = Vec[wide_t].splat(<wide_t>bracket.low)
    cdef Vec[wide_t] high = Vec[wide_t].splat(<wide_t>bracket.high)
    cdef Vec[wide_t] at_low = Vec[wide_t].splat(0), at_high = at_low
    cdef index_t i = 0
    while i < padded:
        at_low = at_low.count(Vec[wide_t].load(keys + i).equals(low))
        at_high = at_high.count(Vec[wide_t].load(keys + i).equals(high))
        i += Vec[wide_t].lanes()
    bracket.at_low += at_low.sum()
    bracket.at_high += at_high.sum() if bracket.high > bracket.low else 0


cdef index_t keep_inside(wide_t* keys, index_t n, Bracket* bracket, wide_t* kept,
                         Lookahead* ahead) noexcept nogil:
    """Add `n` keys to the bracket's counts and copy out those inside. Returns how many."""
    cdef Vec[wide_t] low = Vec[wide_t].splat(<wide_t>bracket.low), v
    cdef Vec[wide_t] high = Vec[wide_t].splat(<wide_t>bracket.high)
    cdef Vec[wide_t] over_low = Vec[wide_t].splat(0)
    cdef Mask[wide_t] over
    cdef index_t lanes = Vec[wide_t].lanes(), padded = pad(keys, n), i = 0, inside = 0, stop
    while i < padded:
        prefetch_more(ahead, STINT)
        stop = min(i + STINT * lanes, padded)
        while i < stop:
            v = Vec[wide_t].load(keys + i)
            over = v.greater(low)
            over_low = over_low.count(over)
            inside += v.compress(over & high.greater(v), kept + inside)
            i += lanes
    # The padding counts as keys, which is harmless: like missing ones, they rank last.
    bracket.up_to_low += padded - over_low.sum()
    bracket.inside += inside
    if bracket.counts_ties:
        count_ties(keys, padded, bracket)
    return inside


cdef inline Wanted narrow_to(Wanted* wanted, const Bracket* bracket, wide_t* tag) noexcept nogil:
    """Answer the ranks on the edges and split off those inside. None may lie below."""
    cdef Wanted inside
    settle_ties(wanted, bracket.up_to_low, <wide_t>bracket.low)
    inside = take_below(wanted, bracket.inside)
    settle_ties(wanted, bracket.at_high, <wide_t>bracket.high)
    return inside


cdef inline index_t split(wide_t* keys, index_t n, wide_t pivot, wide_t* lesser, wide_t* greater,
                          index_t* n_greater, Lookahead* ahead) noexcept nogil:
    """Copy out the keys below and above `pivot`; `greater` may be `keys`. Counts the lesser."""
    cdef Vec[wide_t] pivots = Vec[wide_t].splat(pivot), v
    cdef index_t lanes = Vec[wide_t].lanes(), i = 0, below = 0, above = 0
    cdef index_t whole = n & -lanes, stop
    while i < whole:
        prefetch_more(ahead, STINT)
        stop = min(i + STINT * lanes, whole)
        while i < stop:
            v = Vec[wide_t].load(keys + i)
            below += v.compress(pivots.greater(v), lesser + below)
            above += v.compress(v.greater(pivots), greater + above)
            i += lanes
    v = Vec[wide_t].load(keys + i)
    v = v.replace(Vec[wide_t].iota().greater(Vec[wide_t].splat(n - i - 1)), pivots)
    below += v.compress(pivots.greater(v), lesser + below)
    n_greater[0] = above + v.compress(v.greater(pivots), greater + above)
    return below


cdef inline void draw_sample(const wide_t* keys, index_t n, index_t size,
                             Sorted[wide_t]* sample) noexcept nogil:
    """Sort one key from each of `size` equal parts; uneven offsets defeat periodic data."""
    cdef wide_t* drawn = sample.keys
    cdef uint64_t step = <uint64_t>n >> (bit_length(size) - 1), start = 0
    cdef uint32_t jitter = <uint32_t>n
    cdef index_t i
    for i in range(size):
        jitter += GOLDEN_STEP
        drawn[i] = keys[(start >> (bit_length(size) - 1)) + (jitter * step >> 32)]
        start += n
    sample.sort(drawn, size)


cdef inline void key_range(const wide_t* keys, index_t n, wide_t* least,
                           wide_t* most) noexcept nogil:
    cdef wide_t low = least[0], high = most[0]
    cdef index_t i
    for i in range(n):
        low, high = min(low, keys[i]), max(high, keys[i])
    least[0], most[0] = low, high


cdef wide_t bisecting_pivot(const wide_t* keys, index_t n) noexcept nogil:
    """Halves the range of the keys, so that no input needs more splits than a key has bits."""
    cdef wide_t least = keys[0], most = keys[0]
    key_range(keys, n, &least, &most)
    return <wide_t>(least + <int64_t>((<uint64_t>most - <uint64_t>least) >> 1))


cdef inline int patience_left(int patience, index_t before, index_t after) noexcept nogil:
    return patience - (after > before - before // 8)


cdef inline Span likely_edges(const Wanted* wanted, double per_key, index_t size,
                              double deviations) noexcept nogil:
    """Ranks in a sample, possibly beyond its ends, whose keys should enclose the wanted ones."""
    cdef double start = (rank_at(wanted, wanted.first) + 0.5) * per_key
    cdef double stop = (rank_at(wanted, wanted.last - 1) + 0.5) * per_key
    cdef double margin = 0.5 + deviations * sqrt(size * start * (1 - start))
    cdef index_t low = <index_t>(start * size - margin + size) - size
    return Span(low, <index_t>(stop * size + margin) - low)


cdef inline void open_bracket(Bracket* bracket, Span edges, index_t size, wide_t low,
                              wide_t after_low, wide_t before_high, wide_t high) noexcept nogil:
    """From the sampled keys at and just within the edges."""
    low = low if edges.start >= 0 else Vec[wide_t].bottom()
    high = high if edges.start + edges.count < size else Vec[wide_t].top()
    bracket[0] = Bracket(low, high, low == after_low or high == before_high, 0, 0, 0, 0)


cdef inline int side_missed(const Wanted* wanted, const Bracket* bracket) noexcept nogil:
    """-1 if a wanted rank lies below a counted bracket, 1 if above, else 0."""
    cdef index_t base = bracket.up_to_low
    if rank_at(wanted, wanted.first) < base - bracket.at_low:
        return -1
    return rank_at(wanted, wanted.last - 1) >= base + bracket.inside + bracket.at_high


cdef inline bint never_falls(const key_t* keys, const key_t* following, index_t n) noexcept nogil:
    """Whether none of `n` keys, at least a vector, is above its counterpart. Gives up early."""
    cdef index_t lanes = Vec[key_t].lanes(), i = 0
    while i < n - lanes:
        if Vec[key_t].load(keys + i).greater(Vec[key_t].load(following + i)).any():
            return False
        i += lanes
    return not Vec[key_t].load(keys + n - lanes).greater(
        Vec[key_t].load(following + n - lanes)).any()


cdef inline bint select_if_ordered(const wide_t* keys, index_t n, Wanted wanted) noexcept nogil:
    cdef bint rising
    cdef index_t i
    if n <= 16 * Vec[wide_t].lanes():
        return False
    rising = never_falls(keys, keys + 1, n - 1)
    if not (rising or never_falls(keys + 1, keys, n - 1)):
        return False
    for i in range(wanted.first, wanted.last):
        (<wide_t*>wanted.found)[i] = keys[
            rank_at(&wanted, i) if rising else n - 1 - rank_at(&wanted, i)]
    return True


cdef void select_with(Sorted[wide_t]* block, wide_t* keys, index_t n, wide_t* spare, Wanted wanted,
                      int patience, Lookahead* ahead) noexcept nogil:
    """All levels of the recursion share `block`, so that they need little of the stack."""
    cdef index_t block_size = 16 * Vec[wide_t].lanes(), size, below, above, i
    cdef double per_key, start, stop
    cdef Bracket bracket
    cdef Wanted lesser
    cdef Span edges
    cdef int side
    cdef wide_t pivot
    while wanted.first < wanted.last:
        prefetch_more(ahead, 48)  # For sorting a sample or a block.
        if n <= block_size:
            block.sort(keys, n)
            for i in range(wanted.first, wanted.last):
                (<wide_t*>wanted.found)[i] = block.at(rank_at(&wanted, i))
            return
        per_key = 1.0 / n
        start = (rank_at(&wanted, wanted.first) + 0.5) * per_key
        stop = (rank_at(&wanted, wanted.last - 1) + 0.5) * per_key
        if patience <= 0:
            pivot = bisecting_pivot(keys, n)
        elif stop - start > 0.4 or n < 3 * block_size // 2:
            size = 8 if n < 8 * block_size else 32
            draw_sample(keys, n, size, block)
            pivot = block.at(<index_t>(0.5 * (start + stop) * size))
        else:
            size = min(block_size, 16 if n < 4 * block_size else 32 if n < 12 * block_size else
                       64 if n < 64 * block_size else 128)
            draw_sample(keys, n, size, block)
            edges = likely_edges(&wanted, per_key, size, 1.6)
            open_bracket(&bracket, edges, size, block.at(clamp(edges.start, 0, size - 1)),
                         block.at(clamp(edges.start + 1, 0, size - 1)),
                         block.at(clamp(edges.start + edges.count - 1, 0, size - 1)),
                         block.at(clamp(edges.start + edges.count, 0, size - 1)))
            keep_inside(keys, n, &bracket, spare, ahead)
            side = side_missed(&wanted, &bracket)
            if side:
                pivot = <wide_t>(bracket.low if side < 0 else bracket.high)
            else:
                wanted = narrow_to(&wanted, &bracket, keys)
                patience = patience_left(patience, n, bracket.inside)
                keys, spare, n = spare, keys, bracket.inside
                continue
        below = split(keys, n, pivot, spare, keys, &above, ahead)
        lesser = take_below(&wanted, below)
        settle_ties(&wanted, n - below - above, pivot)
        # The greater keys go first: that frees `keys` as the spare room of the lesser.
        if wanted.first < wanted.last:
            select_with(block, keys, above, spare + below, wanted,
                        patience_left(patience, n, above), ahead)
        patience = patience_left(patience, n, below)
        keys, spare, n, wanted = spare, keys, below, lesser


cdef inline void select(wide_t* keys, index_t n, wide_t* spare, Wanted wanted, int patience,
                        Lookahead* ahead) noexcept nogil:
    """Find the wanted keys. Destroys `keys` and `spare`, each of `n` keys and `SLACK`."""
    cdef Sorted[wide_t] block
    select_with(&block, keys, n, spare, wanted, patience, ahead)
