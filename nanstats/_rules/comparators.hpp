// Sorting networks as compile-time tables, for the CPU and GPU kernels.

namespace {

// Every network sends the smaller key to the lower row. Leaving out the comparators that touch
// rows from `rows` on is therefore the same as padding with the top key.
struct Comparators {
    int rows, size = 0, low[192] = {}, high[192] = {};
    constexpr void add(int i, int j) {
        if (j < rows) low[size] = i, high[size++] = j;
    }
};

// Sorts any input: Batcher's merge exchange.
constexpr Comparators sorter(int rows) {
    Comparators network{rows};
    for (int p = 16; p > 0; p /= 2)
        for (int q = 16, r = 0, d = p; d > 0; d = q - p, q /= 2, r = p)
            for (int i = 0; i < rows; i++)
                if ((i & p) == r) network.add(i, i + d);
    return network;
}

}  // namespace
