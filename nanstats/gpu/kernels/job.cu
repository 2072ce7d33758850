// What a kernel that reduces slices is given.
// Each kernel is compiled for one ITEM_BYTES, and for the number of KEYS that a thread holds.

// A key is an unsigned integer that sorts as its value does. Missing values become the top key.
// A valid value may be the top key too, so they are counted, and ranks never reach past the count.
#if ITEM_BYTES == 8
typedef long long Item, SignedKey;
typedef unsigned long long Key;
constexpr int MAX_THREADS = 512;
#else
#if ITEM_BYTES == 4
typedef int Item;
#elif ITEM_BYTES == 2
typedef short Item;
#else
typedef signed char Item;
#endif
typedef int SignedKey;
typedef unsigned Key;
constexpr int MAX_THREADS = 1024;
#endif

constexpr Key TOP = ~Key(0);
constexpr int KEY_BITS = 8 * sizeof(Key), MAX_QUANTILES = 128;

enum Plane { VALUES, WHERE };

struct Source {
    const char* planes[2];
    Walk slices, positions;
    // A key is the item, with `flips` applied if it is negative, less `least`. Past `span` is NaN.
    Bits flips, least, span;
    // Left out are this many keys down from that of `nodata`: none, one, or both zeros.
    Bits nodata;
    int nodata_keys, format, skips_nan;
};

struct Job {
    Source source;
    Method method;
    char *result, *is_empty, *scratch;
    Bits fill_value;
    // If not 0, the lower neighbours are the result, and the upper ones are this many items on.
    Index upper_offset;
    Finish finish;
    // A float result is computed in `precision` and rounded to `stored`. Any other is an item.
    int precision, stored;
    int accumulator, gives_state, median, quantiles;
    // Ascending, each with its row of the result.
    double q[MAX_QUANTILES];
    int rows[MAX_QUANTILES];
};

// The state of long slices between kernels: offsets into the scratch memory, and its dimensions.
struct Sieve {
    Index progress, intervals, targets, histograms, kept_counts, kept;
    double margin;
    int bins, capacity;
};

struct Launch {
    Index first_slice, slices;
    // A team of 2^size_bits threads works on a slice. Adjacent threads take 2^spread_bits slices.
    int size_bits, spread_bits;
    int staged;
    // A long slice is split among `parts` blocks, and takes several rounds of launches.
    int parts, round;
    Sieve sieve;
};

// The bounds limit the registers, so that a multiprocessor holds that many blocks of that size.
#define KERNEL(name, most_threads, blocks)                             \
    extern "C" __global__ void __launch_bounds__(most_threads, blocks) \
        name(const __grid_constant__ Job job, const __grid_constant__ Launch launch)

extern __shared__ Bits shared_memory[];

// Hands out the block's shared memory. The planner adds up the same sizes, widest type first.
struct SharedMemory {
    char* next = (char*)shared_memory;

    template <class T>
    RULE T* take(int count) {
        T* taken = (T*)next;
        next += count * sizeof(T);
        return taken;
    }
};
