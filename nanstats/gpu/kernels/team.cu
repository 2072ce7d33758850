// The threads that share a slice, and what they compute together.

// A block works on a tile of slices, which are its columns. Threads are dealt out so that
// adjacent ones read adjacent memory, whether that runs along the slices or across them.
struct Team {
    bool is_solo;
    int size_bits, spread_bits, size, columns, member, column;
    Index first, end;  // Of the tile's slices, counted from the launch's first.

    // Teams that are known to be single threads let the compiler drop most of this file.
    RULE Team(const Launch& launch, Index tile, bool is_solo = false) : is_solo(is_solo) {
        size_bits = is_solo ? 0 : launch.size_bits, spread_bits = is_solo ? 0 : launch.spread_bits;
        size = 1 << size_bits, columns = blockDim.x >> size_bits;
        member = threadIdx.x >> spread_bits & (size - 1);
        column = (threadIdx.x & spread_mask()) | (threadIdx.x >> size_bits & ~spread_mask());
        first = tile * columns, end = launch.slices;
    }

    RULE int spread_mask() const { return (1 << spread_bits) - 1; }
    RULE bool has_slice(int at) const { return first + at < end; }

    RULE int thread_of(int at, int its_member) const {
        return (at & spread_mask()) |
               ((at & ~spread_mask()) << size_bits | its_member << spread_bits);
    }

    // This thread's share of the size * KEYS positions from `start` on.
    RULE Run run(const Job& job, const Launch& launch, Index start) const {
        Index left = (job.source.positions.size - start - member + size - 1) >> size_bits;
        int count = !has_slice(column) || left < 0 ? 0 : left < KEYS ? int(left) : KEYS;
        return {launch.first_slice + (has_slice(column) ? first + column : 0), start + member, size,
                count};
    }

    // These two leave their result in shared memory, complete after the next barrier.
    template <class T>
    RULE void add_to(T* total, T value) const {
#pragma unroll 1
        for (int lanes = 1 << spread_bits; lanes < lanes_spanned(); lanes *= 2)
            value += __shfl_xor_sync(WHOLE_WARP, value, lanes);
        if (leads_in_warp()) atomicAdd(total, value);
    }

    RULE void lower_to(Key* least, Key value) const {
#pragma unroll 1
        for (int lanes = 1 << spread_bits; lanes < lanes_spanned(); lanes *= 2)
            value = min(value, __shfl_xor_sync(WHOLE_WARP, value, lanes));
        if (leads_in_warp()) atomicMin(least, value);
    }

    RULE int lanes_spanned() const { return min(32, size << spread_bits); }
    RULE bool leads_in_warp() const { return (member << spread_bits) % 32 == 0; }

    // Calls `visit(column, quantile)` once for each pair, with adjacent threads on adjacent slices.
    template <class Visit>
    RULE void for_each_result(const Job& job, Visit visit) const {
        int at = is_solo ? column : threadIdx.x & (columns - 1);
        int quantile = is_solo ? 0 : threadIdx.x >> (__ffs(columns) - 1);
#pragma unroll 1
        for (; quantile < job.quantiles; quantile += size) visit(at, quantile);
    }
};

// The sum of `value` over the earlier threads in a group of `size` adjacent ones.
template <class T>
RULE T sum_before(T value, int size, T* warp_totals) {
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    T through = value;
#pragma unroll 1
    for (int lanes = 1; lanes < min(size, 32); lanes *= 2) {
        T earlier = __shfl_up_sync(WHOLE_WARP, through, lanes);
        if ((lane & (size - 1)) >= lanes) through += earlier;
    }
    if (size > 32) {
        if (lane == 31) warp_totals[warp] = through;
        __syncthreads();
        T earlier = lane >= (warp & -(size / 32)) && lane < warp ? warp_totals[lane] : 0;
#pragma unroll
        for (int lanes = 1; lanes < 32; lanes *= 2)
            earlier += __shfl_xor_sync(WHOLE_WARP, earlier, lanes);
        through += earlier;
    }
    return through - value;
}

// The least shift that brings `width` below `bins`.
RULE int shift_for(Key width, int bins) {
    int leading_zeros = sizeof(Key) == 8 ? __clzll(width) : __clz(width);
    int shift = max(0, KEY_BITS - leading_zeros - (32 - __clz(bins - 1)));
    return shift + ((width >> shift) >= Key(bins));
}
