// Starts the sieve with an interval for each quantile, from a sorted sample.

RULE Bits scrambled(Bits x) {
    x = (x + 1) * 0x9e3779b97f4a7c15ULL;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9ULL;
    return x ^ x >> 32;
}

// Evenly spread positions. Starts and steps vary between threads, in case the data is periodic.
RULE Run sample_run(const Job& job, const Launch& launch, const Team& team) {
    Run run = team.run(job, launch, 0);
    Index length = job.source.positions.size, step = length < KEYS ? 1 : length / KEYS;
    Bits random = scrambled(team.member);
    run.first = (team.member * step + __umul64hi(random, step)) >> team.size_bits;
    run.step = step - __umul64hi(scrambled(random), step / 512);
    run.count = length < KEYS ? length : KEYS;
    return run;
}

KERNEL(guess_intervals, 256, 1) {
    const Team team(launch, blockIdx.x);
    SharedMemory shared;
    SortedTile sample(shared, team);
    Key keys[KEYS];
    sample.fill(team, keys, load(job.source, sample_run(job, launch, team), keys));

    team.for_each_result(job, [&](int column, int quantile) {
        if (!team.has_slice(column)) return;
        double q = job.q[quantile], last = max(sample.valid[column] - 1, 0);
        double reach = launch.sieve.margin * (sqrt(last * q * (1 - q)) + 1);
        // Neighbours meet halfway, so that the intervals stay in order.
        double from = quantile ? (job.q[quantile - 1] + q) / 2 : 0;
        double to = quantile + 1 < job.quantiles ? (q + job.q[quantile + 1]) / 2 : 1;
        // The rounds suffice only for the dtype's own keys, and a sample may have none of those.
        auto key_at = [&](double rank) {
            return min(sample.at(team, column, unsigned(rank)), Key(job.source.span));
        };
        SieveOf(job, launch.sieve, team.first + column).intervals[quantile] = {
            key_at(fmax(last * q - reach, last * from)), key_at(fmin(last * q + reach, last * to))};
    });
    if (!team.has_slice(team.column)) return;
    SieveOf state(job, launch.sieve, team.first + team.column);
    if (team.member == 0) *state.progress = {0, job.quantiles, true};
    for (int bin = team.member; bin < launch.sieve.bins; bin += team.size) state.histogram[bin] = 0;
}
