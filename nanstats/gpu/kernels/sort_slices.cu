// Short slices, a thread or a few for each; and longer ones that are asked for many quantiles.

constexpr int FEW_THREADS = 128;

// Like `fetch`, for short slices that run along memory. A thread reading its own would not
// coalesce, so adjacent threads read each run together and pass it on through shared memory.
// For that, each member of a team, of which there are four at most, gets adjacent positions.
RULE Run fetch_staged(const Source& source, const Team& team, Index slice, const char** starts,
                      Key* tile, Key (&keys)[KEYS]) {
    constexpr int READERS = KEYS > 16 ? 32 : KEYS > 8 ? 16 : KEYS, AT_ONCE = FEW_THREADS / READERS;
    auto count_of = [&](int member) {
        return min(max(int(source.positions.size) - member * KEYS, 0), KEYS);
    };
    starts[threadIdx.x] = slice_start(source, VALUES, slice);
    __syncthreads();
    const int owner = threadIdx.x / READERS, i = threadIdx.x % READERS;
    const int member = owner & (team.size - 1);
    if (i < count_of(member)) {
        const Index bytes = (member * KEYS + i) * source.positions.steps[VALUES][0];
        Key items[READERS];
#pragma unroll
        for (int n = 0; n < READERS; n++) items[n] = read_item(starts[owner + n * AT_ONCE] + bytes);
#pragma unroll
        for (int n = 0; n < READERS; n++) tile[(owner + n * AT_ONCE) * (KEYS + 1) + i] = items[n];
    }
    __syncthreads();
#pragma unroll
    for (int n = 0; n < KEYS; n++) keys[n] = tile[threadIdx.x * (KEYS + 1) + n];
    return {slice, team.member * KEYS, 1, count_of(team.member)};
}

// A thread with few keys has few loads in flight, so it takes more threads to keep memory busy.
#if KEYS * ITEM_BYTES <= 32 && KEYS <= 8 && __CUDA_ARCH__ >= 800
KERNEL(sort_slices, FEW_THREADS, 12) {
#else
KERNEL(sort_slices, MAX_THREADS, 1) {
#endif
    const Team team(launch, blockIdx.x, KEYS <= 16);
    SharedMemory shared;
    const char** starts = shared.take<const char*>(launch.staged ? FEW_THREADS : 0);
    SortedTile sorted(shared, team);

    Key keys[KEYS];
    Run run = team.run(job, launch, 0);
    if (launch.staged) run = fetch_staged(job.source, team, run.slice, starts, sorted.tile, keys);
    else fetch(job.source, run, keys);
    sorted.fill(team, keys, encode(job.source, shown_bits(job.source, run), keys));

    team.for_each_result(job, [&](int column, int quantile) {
        if (!team.has_slice(column)) return;
        int valid = sorted.valid[column];
        Ranks ranks = ranks_of(job, quantile, valid);
        finish(job, team.first + column, quantile, valid, sorted.at(team, column, ranks.low),
               sorted.at(team, column, ranks.high), ranks.fraction);
    });
}
