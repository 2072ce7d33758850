// Counts, sums, moments and extremes. If slices are few, each is split into parts: the first round
// leaves a partial result for each part in the scratch memory, and a second merges those.

constexpr int THREADS = 256, PARTIAL_BYTES = 40;

template <class Partial>
RULE void merge(const Job& job, Partial& own, const Partial& other) {
    if (other.count) own.merge(job, other);
    own.count += other.count;
}

template <class Partial>
RULE void summarise(const Job& job, const Launch& launch) {
    static_assert(sizeof(Partial) <= PARTIAL_BYTES);
    const unsigned parts = launch.round ? 1 : launch.parts;
    const unsigned tiles = gridDim.x / parts, part = blockIdx.x / tiles;
    const Team team(launch, blockIdx.x - part * tiles);
    const Index slice = team.first + team.column, turn = team.size * KEYS;
    const bool has_slice = team.has_slice(team.column);
    Partial own = {}, *of_parts = (Partial*)job.scratch;

    if (launch.round) {
#pragma unroll 1
        for (int i = team.member; has_slice && i < launch.parts; i += team.size)
            merge(job, own, of_parts[slice * launch.parts + i]);
    } else {
#pragma unroll 1
        for (Index start = turn * part; start < job.source.positions.size; start += turn * parts) {
            const Run run = team.run(job, launch, start);
            Key items[KEYS];
            const unsigned shown = shown_bits(job.source, run);
            fetch(job.source, run, items);
            const unsigned valid =
                number_bits(job.source, data_bits(job.source, shown, items), items);
            if (valid) own.take(job, run, items, valid);
            own.count += __popc(valid);
        }
    }

    Partial* passed = SharedMemory().take<Partial>(THREADS);
#pragma unroll 1
    for (int half = team.size / 2; half; half /= 2) {
        if (team.member >= half && team.member < 2 * half) passed[threadIdx.x] = own;
        __syncthreads();
        if (team.member < half) merge(job, own, passed[threadIdx.x + (half << team.spread_bits)]);
    }
    if (team.member || !has_slice) return;
    if (parts > 1) of_parts[slice * parts + part] = own;
    else own.write(job, slice);
}

KERNEL(summarise_slices, THREADS, 3) {
    if (job.statistic >= MIN) summarise<Extreme>(job, launch);
    else if (job.statistic >= VAR) summarise<Moments<true>>(job, launch);
    else if (job.stored < SIGNED) summarise<Moments<false>>(job, launch);
    else summarise<WholeSum>(job, launch);
}
