// Medium slices, from part of a warp to a block for each: radix select on keys in registers.
//
// A round makes a histogram of the keys in a range and narrows it to the bin with the lower rank.
// Once that rank is the last of its bin, the bin's end is a threshold with the two keys beside it.

constexpr int BINS_PER_THREAD = 8;
enum Closed { LAST_OF_BIN = -1, TIED = -2 };

struct Search {
    Key low, width;  // When closed, `low` is the threshold.
    Key below, above;  // The distances from the threshold to the keys on either side.
    int rank;  // Within the range, or `Closed`.
};

struct Extremes {
    Key least, below_top;  // The latter is TOP - 1 less the greatest key that is not TOP.
};

// Spare slots keep threads that scan their bins, and slices that tie, on different banks.
RULE int slot_of(int bin) { return bin + bin / unsigned(BINS_PER_THREAD); }
RULE int histogram_size(const Team& team) { return team.size * (BINS_PER_THREAD + 1) + 1; }

// For the scan, a slice's threads are adjacent. Returns whether this thread left its search open.
RULE bool narrow_search(const Team& team, Search search, Search* stored, int* histogram,
                        int* warp_totals) {
    int member = threadIdx.x & (team.size - 1), bin = member * BINS_PER_THREAD, sum = 0;
    int* counts = histogram + slot_of(bin);
#pragma unroll
    for (int i = 0; i < BINS_PER_THREAD; i++) sum += counts[i];
    int rank = search.rank - sum_before(sum, team.size, warp_totals);
    bool is_open = false;
    if (rank >= 0 && rank < sum) {
        int i = 0, shift = shift_for(search.width, team.size * BINS_PER_THREAD);
        for (; rank >= counts[i]; i++) rank -= counts[i];
        Key skipped = Key(bin + i) << shift;
        Key width = min(search.width - skipped, (Key(1) << shift) - 1);
        rank = rank == counts[i] - 1 ? LAST_OF_BIN : width == 0 ? TIED : rank;
        is_open = rank >= 0;
        stored->low = search.low + skipped + (is_open ? 0 : width);
        stored->width = width, stored->rank = rank;
    } else if (rank >= sum && member == team.size - 1) {  // Only valid top keys lie beyond.
        stored->low = TOP, stored->rank = TIED;
    }
#pragma unroll
    for (int i = 0; i < BINS_PER_THREAD; i++) counts[i] = 0;
    return is_open;
}

KERNEL(select_slices, MAX_THREADS, 1) {
    const Team team(launch, blockIdx.x);
    SharedMemory shared;
    Search* searches = shared.take<Search>(team.columns * job.quantiles);
    Extremes* extremes = shared.take<Extremes>(team.columns);
    int* valid = shared.take<int>(team.columns);
    int* histograms = shared.take<int>(team.columns * histogram_size(team));
    int* warp_totals = shared.take<int>(32);

    for (int i = threadIdx.x; i < team.columns * histogram_size(team); i += blockDim.x)
        histograms[i] = 0;
    if (team.member == 0) valid[team.column] = 0, extremes[team.column] = {TOP, TOP};
    __syncthreads();
    Key keys[KEYS];
    team.add_to(valid + team.column, load(job.source, team.run(job, launch, 0), keys));
    Extremes own = {TOP, TOP};
#pragma unroll
    for (int i = 0; i < KEYS; i++)
        own = {min(own.least, keys[i]), min(own.below_top, TOP - 1 - keys[i])};
    team.lower_to(&extremes[team.column].least, own.least);
    team.lower_to(&extremes[team.column].below_top, own.below_top);
    __syncthreads();
    team.for_each_result(job, [&](int column, int quantile) {
        Extremes all = extremes[column];
        int rank = valid[column] > 0 ? int(ranks_of(job, quantile, valid[column]).low) : TIED;
        searches[quantile * team.columns + column] = {
            all.least, TOP - 1 - all.below_top - all.least, TOP, TOP, rank};
    });
    __syncthreads();

#pragma unroll 1
    for (int quantile = 0; quantile < job.quantiles; quantile++) {
        Search* counted = searches + quantile * team.columns + team.column;
        int scanned_column = threadIdx.x >> team.size_bits;
        Search* scanned = searches + quantile * team.columns + scanned_column;
        for (bool any_open = true; any_open;) {
            if (counted->rank >= 0) {
                const Key low = counted->low, width = counted->width;
                const int shift = shift_for(width, team.size * BINS_PER_THREAD);
                int* histogram = histograms + team.column * histogram_size(team);
#pragma unroll
                for (int i = 0; i < KEYS; i++)
                    if (keys[i] - low <= width)
                        atomicAdd(histogram + slot_of((keys[i] - low) >> shift), 1);
            }
            Search before = {scanned->low, scanned->width, 0, 0, scanned->rank};
            __syncthreads();
            int* histogram = histograms + scanned_column * histogram_size(team);
            any_open =
                __syncthreads_or(narrow_search(team, before, scanned, histogram, warp_totals));
        }
        // Both differences wrap around for keys on the other side, which puts those last.
        const Key threshold = counted->low;
        Key below = TOP, above = TOP;
#pragma unroll
        for (int i = 0; i < KEYS; i++) {
            below = min(below, threshold - keys[i]);
            above = min(above, ~(threshold - keys[i]));
        }
        team.lower_to(&counted->below, below);
        team.lower_to(&counted->above, above);
    }
    __syncthreads();

    team.for_each_result(job, [&](int column, int quantile) {
        if (!team.has_slice(column)) return;
        Search found = searches[quantile * team.columns + column];
        Ranks ranks = ranks_of(job, quantile, valid[column]);
        Key low = found.low - found.below;
        Key high =
            ranks.high == ranks.low || found.rank == TIED ? low : found.low + 1 + found.above;
        finish(job, team.first + column, quantile, valid[column], low, high, ranks.fraction);
    });
}
