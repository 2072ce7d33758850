// The first half of a round of the sieve: each block counts one part of a tile of slices.

constexpr int THREADS = 256;

struct Cut {
    Interval interval;
    int shift;
};

struct Totals {
    unsigned valid, poisoned, kept;
};

// Counts a slice's keys into its histogram in shared memory.
struct Counter {
    const Cut* cuts;
    unsigned *histogram, *kept_count;
    Key* kept;
    int intervals, bins_each, longest_step;
    Key least, range;
    unsigned room;  // For keys to keep. Zero once this thread has seen it run out.
    bool counts_gaps;
    unsigned below;

    // Few keys are in range, but most warps have one. Queued first, they do not each hold it up.
    RULE void count_all(const Key (&keys)[KEYS], Key* queue) {
        int end = 0;
#pragma unroll
        for (int i = 0; i < KEYS; i++) {
            below += keys[i] < least;
            queue[end] = keys[i];
            if (keys[i] - least <= range) end += THREADS;
        }
#pragma unroll 1
        for (int at = 0; at < end; at += THREADS) count(queue[at]);
    }

    RULE void count(Key key) {
        int at = 0;
#pragma unroll 1
        for (int step = longest_step; step; step /= 2)
            if (at + step < intervals && cuts[at + step - 1].interval.high < key) at += step;
        const Cut cut = cuts[at];
        const Key low = cut.interval.low;
        if (key < low && !counts_gaps) return;
        bool is_inner = key > low && key < cut.interval.high;
        int end_bin = key < low ? GAP_BEFORE : key == low ? LOW_END : bins_each - 1;
        int bin = is_inner ? FIRST_INNER + int((key - low - 1) >> cut.shift) : end_bin;
        atomicAdd(histogram + at * bins_each + bin, 1u);
        if (is_inner && cut.shift && room) {
            unsigned slot = atomicAdd(kept_count, 1u);
            if (slot + 1 < room) kept[slot] = key;
            else room = 0;
        }
    }
};

KERNEL(count_intervals, THREADS, 3) {
    const Sieve& sieve = launch.sieve;
    const unsigned tiles = gridDim.x / launch.parts, part = blockIdx.x / tiles;
    const Team team(launch, blockIdx.x - part * tiles);
    const Index slice = team.has_slice(team.column) ? team.first + team.column : 0;
    const SieveOf state(job, sieve, slice);
    const int intervals = team.has_slice(team.column) ? state.progress->intervals : 0;
    if (!__syncthreads_or(intervals)) return;

    SharedMemory shared;
    Key* queue = shared.take<Key>(THREADS * KEYS) + threadIdx.x;
    Cut* cuts =
        shared.take<Cut>(team.columns * 2 * job.quantiles) + team.column * 2 * job.quantiles;
    Totals* totals = shared.take<Totals>(team.columns) + team.column;
    unsigned* histogram =
        shared.take<unsigned>(team.columns * (sieve.bins + 1)) + team.column * (sieve.bins + 1);
    const int bins_each = sieve.bins / max(intervals, 1);
    for (int i = team.member; i < intervals; i += team.size)
        cuts[i] = {state.intervals[i], inner_shift(state.intervals[i], bins_each)};
    for (int bin = team.member; bin < sieve.bins; bin += team.size) histogram[bin] = 0;
    if (team.member == 0) *totals = {0, 0, 0};
    unsigned* kept_count =
        (unsigned*)(job.scratch + sieve.kept_counts) + slice * launch.parts + part;
    const unsigned kept = !intervals ? 0 : state.progress->is_unkept ? ~0u : *kept_count;
    const bool reads_input = kept > unsigned(sieve.capacity);
    __syncthreads();

    Counter counter = {cuts, histogram, &totals->kept};
    unsigned valid = 0, poisoned = 0;
    if (intervals) {
        counter.kept =
            (Key*)(job.scratch + sieve.kept) + (slice * launch.parts + part) * sieve.capacity;
        counter.intervals = intervals, counter.bins_each = bins_each;
        counter.longest_step = (1 << (32 - __clz(intervals - 1))) / 2;
        counter.least = cuts[0].interval.low;
        counter.range = cuts[intervals - 1].interval.high - counter.least;
        counter.room = reads_input ? sieve.capacity + 1 : 0;
        counter.counts_gaps = launch.round == 0;

        // Parts take turns, so that even in sorted data each has its share of the keys to keep.
        const Index turn = team.size * KEYS, stride = reads_input ? turn * launch.parts : turn;
        const Index end = reads_input ? job.source.positions.size : kept;
#pragma unroll 1
        for (Index start = reads_input ? turn * part : 0; start < end; start += stride) {
            Key keys[KEYS];
            if (reads_input) {
                int count = load(job.source, team.run(job, launch, start), keys);
                valid += max(count, 0), poisoned |= count < 0;
            } else {
#pragma unroll
                for (unsigned i = 0, at = start + team.member; i < KEYS; i++, at += team.size)
                    keys[i] = at < kept ? counter.kept[at] : TOP;
            }
            counter.count_all(keys, queue);
        }
    }
    if (launch.round == 0) {
        team.add_to(&totals->valid, valid);
        team.add_to(&totals->poisoned, poisoned);
        team.add_to(histogram + GAP_BEFORE, counter.below);
    }
    __syncthreads();

    for (int bin = team.member; bin < intervals * bins_each; bin += team.size)
        if (histogram[bin]) atomicAdd(state.histogram + bin, Bits(histogram[bin]));
    if (team.member || !intervals) return;
    if (reads_input) *kept_count = totals->kept;
    // One poisoned part outweighs any length, and all parts together do not overflow.
    if (launch.round == 0)
        atomicAdd((Bits*)&state.progress->valid, totals->poisoned ? -(1ULL << 46) : totals->valid);
}
