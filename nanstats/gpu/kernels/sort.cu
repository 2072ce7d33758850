// A team sorts the keys in its registers: a network in each thread, then bitonic merges.

// Sorts a bitonic input, however it is rotated: halves it while it can, then sorts the parts.
constexpr Comparators untangler(int rows) {
    Comparators network{rows};
    int part = rows;
    for (; part % 2 == 0; part /= 2)
        for (int i = 0; i < rows; i++)
            if (i % part < part / 2) network.add(i, i + part / 2);
    Comparators odd = sorter(part);
    for (int start = 0; start < rows; start += part)
        for (int i = 0; i < odd.size; i++) network.add(start + odd.low[i], start + odd.high[i]);
    return network;
}

constexpr Comparators SORTER = sorter(KEYS), UNTANGLER = untangler(KEYS);

// Indices must be constants here, or the keys would move from registers to memory.
template <const Comparators& Network, int First = 0, int Count = Network.size>
RULE void run_network(Key (&keys)[KEYS]) {
    if constexpr (Count > 1) {
        run_network<Network, First, Count / 2>(keys);
        run_network<Network, First + Count / 2, Count - Count / 2>(keys);
    } else {
        constexpr int low = Network.low[First], high = Network.high[First];
        Key a = keys[low], b = keys[high];
        // For 64 bits, one comparison serves both.
        keys[low] = sizeof(Key) == 4 ? min(a, b) : a < b ? a : b;
        keys[high] = sizeof(Key) == 4 ? max(a, b) : a ^ b ^ keys[low];
    }
}

RULE void keep(Key& mine, Key other, bool greater) {
    mine = (other < mine) != greater ? other : mine;
}

// Compares each key with its counterpart in another thread, and keeps the lesser or the greater.
template <bool Mirrored>
RULE void exchange(Key (&keys)[KEYS], int threads_apart, bool greater, Key* tile) {
    if (threads_apart < 32) {
#pragma unroll
        for (int i = 0; i < KEYS / 2; i++) {
            const int j = KEYS - 1 - i;
            Key front = __shfl_xor_sync(WHOLE_WARP, keys[i], threads_apart);
            Key back = __shfl_xor_sync(WHOLE_WARP, keys[j], threads_apart);
            keep(keys[i], Mirrored ? back : front, greater);
            keep(keys[j], Mirrored ? front : back, greater);
        }
        return;
    }
    Key* mine = tile + threadIdx.x * (KEYS + 1);
    const Key* theirs = tile + (threadIdx.x ^ threads_apart) * (KEYS + 1);
#pragma unroll
    for (int i = 0; i < KEYS; i++) mine[i] = keys[i];
    __syncthreads();
#pragma unroll
    for (int i = 0; i < KEYS; i++) keep(keys[i], theirs[Mirrored ? KEYS - 1 - i : i], greater);
    __syncthreads();
}

// The tile's slices in shared memory. A row of KEYS + 1 for each thread avoids bank conflicts.
struct SortedTile {
    Key* tile;
    int* valid;

    RULE SortedTile(SharedMemory& shared, const Team& team) {
        tile = shared.take<Key>(blockDim.x * (KEYS + 1));
        valid = shared.take<int>(team.columns);
    }

    // The whole block must call it. A thread's row of the tile may be in its own use until then.
    RULE void fill(const Team& team, Key (&keys)[KEYS], int count) {
        if (team.member == 0) valid[team.column] = team.is_solo ? count : 0;
        if (!team.is_solo) {
            __syncthreads();
            team.add_to(valid + team.column, count);
        }
        run_network<SORTER>(keys);
#pragma unroll 1
        for (int sorted = 1; sorted < team.size; sorted *= 2) {
            exchange<true>(keys, (2 * sorted - 1) << team.spread_bits, team.member & sorted, tile);
#pragma unroll 1
            for (int apart = sorted / 2; apart; apart /= 2)
                exchange<false>(keys, apart << team.spread_bits, team.member & apart, tile);
            run_network<UNTANGLER>(keys);
        }
#pragma unroll
        for (int i = 0; i < KEYS; i++) tile[threadIdx.x * (KEYS + 1) + i] = keys[i];
        if (!team.is_solo) __syncthreads();
    }

    RULE Key at(const Team& team, int column, unsigned rank) const {
        unsigned member = team.is_solo ? 0 : rank / KEYS;
        return tile[team.thread_of(column, member) * (KEYS + 1) + rank - member * KEYS];
    }
};
