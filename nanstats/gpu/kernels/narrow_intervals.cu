// The second half of a round of the sieve: a block for each slice, a thread for each target.

// The keys that a bin of the histogram stands for. Past the last bin is the gap at the top.
RULE Interval keys_of_bin(const Job& job, const Interval* intervals, int count, int bins_each,
                          int bin) {
    int at = bin / bins_each, own = bin % bins_each;
    if (own == GAP_BEFORE) {
        return {at ? intervals[at - 1].high + 1 : 0,
                at < count ? intervals[at].low - 1 : Key(job.source.span)};
    }
    const Interval whole = intervals[at];
    if (own == LOW_END) return {whole.low, whole.low};
    if (own == bins_each - 1) return {whole.high, whole.high};
    int shift = inner_shift(whole, bins_each);
    Key low = whole.low + 1 + (Key(own - FIRST_INNER) << shift);
    return {low, low + min(whole.high - 1 - low, (Key(1) << shift) - 1)};
}

KERNEL(narrow_intervals, 2 * MAX_QUANTILES, 4) {
    const Sieve& sieve = launch.sieve;
    const SieveOf state(job, sieve, blockIdx.x);
    const int intervals = state.progress->intervals, me = threadIdx.x, targets = 2 * job.quantiles;
    if (!intervals) return;
    const Index valid = state.progress->valid;
    const int bins_each = sieve.bins / intervals, bins = bins_each * intervals;

    SharedMemory shared;
    Bits* before_chunk = shared.take<Bits>(blockDim.x);
    Bits* warp_totals = shared.take<Bits>(32);
    Bits* led_counts = shared.take<Bits>(targets);
    int* open_bins = shared.take<int>(targets);

    const int chunk = (bins + blockDim.x - 1) / blockDim.x, chunk_end = min(bins, (me + 1) * chunk);
    Bits sum = 0;
    for (int bin = me * chunk; bin < chunk_end; bin++) sum += state.histogram[bin];
    before_chunk[me] = sum_before(sum, blockDim.x, warp_totals);
    __syncthreads();

    Target target = {-1, 0};
    if (me < targets && launch.round) {
        target = state.targets[me];
    } else if (me < targets && valid > 0) {
        Ranks ranks = ranks_of(job, me / 2, valid);
        target.rank = me % 2 ? ranks.high : ranks.low;
    }
    Interval next = {0, 0};
    int bin = 0;
    Bits count = 0;
    if (target.rank >= 0) {
        int at = 0;
        for (int step = blockDim.x / 2; step; step /= 2)
            if (before_chunk[at + step] <= Bits(target.rank)) at += step;
        target.rank -= before_chunk[at];
        for (bin = min(at * chunk, bins); bin < bins; bin++) {
            count = state.histogram[bin];
            if (Bits(target.rank) < count) break;
            target.rank -= count;
        }
        if (bin == bins) count = 1;  // Nothing comes after the last gap, so any count will do.
        next = keys_of_bin(job, state.intervals, intervals, bins_each, bin);
        if (next.low == next.high) target = {-1, next.low};
    }
    const bool is_open = target.rank >= 0;
    if (me < targets) open_bins[me] = is_open ? bin : -1;
    const bool is_unkept = __syncthreads_or(is_open && bin % bins_each == GAP_BEFORE);
    for (int i = me; i < bins; i += blockDim.x) state.histogram[i] = 0;

    // Of the targets that share a bin, the first stands for it.
    bool leads = is_open;
    for (int other = 0; is_open && other < me; other++) leads &= open_bins[other] != bin;
    if (me < targets) led_counts[me] = leads ? count : 0;
    const int remaining = __syncthreads_count(leads);
    int place = 0;
    for (int other = 0; is_open && other < targets; other++)
        if (led_counts[other] && open_bins[other] < bin) place++, target.rank += led_counts[other];
    if (leads) state.intervals[place] = next;
    if (me < targets) state.targets[me] = target;
    if (me == 0) *state.progress = {valid, remaining, is_unkept};

    Key upper = __shfl_xor_sync(WHOLE_WARP, Key(target.key), 1);
    if (!remaining && me < targets && me % 2 == 0) {
        double fraction = ranks_of(job, me / 2, valid).fraction;
        finish(job, launch.first_slice + blockIdx.x, me / 2, valid, target.key, upper, fraction);
    }
}
