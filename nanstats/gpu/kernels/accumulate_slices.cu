// The mergeable statistics. If slices are few, each is split into parts: the first round
// leaves a state for each part in the scratch memory, and a second merges those.

constexpr int THREADS = 256, STATE_BYTES = 40;

template <class State>
RULE void write(const Job& job, Index slice, const State& state) {
    if (job.gives_state) {
#pragma unroll
        for (int i = 0; i < sizeof(State) / sizeof(Index); i++)
            ((Index*)job.result)[i * job.source.slices.size + slice] = word_of(state, i);
        return;
    }
    const bool is_empty = count_of(state) < job.finish.min_count;
    const bool is_filled = is_empty && job.finish.fills_empty;
    const Index word = is_filled ? job.fill_value : state.finish(job.finish);
    if (job.is_empty) job.is_empty[slice] = is_empty;
    if (job.finish.gives_real) {
        put_as(job.stored, AnyPrecision<>{job.stored}(same_bits<double>(word)), job.result, slice);
    } else if (job.finish.output == VALUE) {
        ((Item*)job.result)[slice] = Item(word);
    } else {
        ((Index*)job.result)[slice] = word;
    }
}

template <class State>
RULE void accumulate(const Job& job, const Launch& launch) {
    static_assert(sizeof(State) <= STATE_BYTES);
    const unsigned parts = launch.round ? 1 : launch.parts;
    const unsigned tiles = gridDim.x / parts, part = blockIdx.x / tiles;
    const Team team(launch, blockIdx.x - part * tiles);
    const Index slice = team.first + team.column, turn = team.size * KEYS;
    const bool has_slice = team.has_slice(team.column);
    State own = {}, *of_parts = (State*)job.scratch;

    if (launch.round) {
#pragma unroll 1
        for (int i = team.member; has_slice && i < launch.parts; i += team.size)
            own.merge(of_parts[slice * launch.parts + i]);
    } else {
#pragma unroll 1
        for (Index start = turn * part; start < job.source.positions.size; start += turn * parts) {
            const Run run = team.run(job, launch, start);
            Key items[KEYS];
            const unsigned shown = shown_bits(job.source, run);
            fetch(job.source, run, items);
            const unsigned valid =
                number_bits(job.source, data_bits(job.source, shown, items), items);
            if (valid) take(own, job, run, items, valid);
        }
    }

    State* passed = SharedMemory().take<State>(THREADS);
#pragma unroll 1
    for (int half = team.size / 2; half; half /= 2) {
        if (team.member >= half && team.member < 2 * half) passed[threadIdx.x] = own;
        __syncthreads();
        if (team.member < half) own.merge(passed[threadIdx.x + (half << team.spread_bits)]);
    }
    if (team.member || !has_slice) return;
    if (parts > 1) of_parts[slice * parts + part] = own;
    else write(job, slice, own);
}

KERNEL(accumulate_slices, THREADS, 3) {
    if (job.accumulator == EXTREME) accumulate<Extreme<OneLane>>(job, launch);
    else if (job.accumulator == MOMENTS) accumulate<Scaled<Moments<OneLane>>>(job, launch);
    else if (job.accumulator == SUM) accumulate<Scaled<Sum<OneLane>>>(job, launch);
    else if (job.accumulator == INTEGER_SUM) accumulate<IntegerSum<OneLane>>(job, launch);
    else if constexpr (KEYS > 4) return;  // The rarer ones would spill registers.
    else if (job.accumulator == PRODUCT) accumulate<Product<OneLane>>(job, launch);
    else if (job.accumulator == INTEGER_PRODUCT) accumulate<IntegerProduct<OneLane>>(job, launch);
    else if (ITEM_BYTES == 8) accumulate<IntegerMoments<OneLane>>(job, launch);
}
