// Operands of one dtype, whose walk goes through aligned packs of 16 bytes.

#if ITEM_BYTES == 8
typedef long long Item;
#elif ITEM_BYTES == 4
typedef int Item;
#elif ITEM_BYTES == 2
typedef short Item;
#else
typedef signed char Item;
#endif

constexpr int ITEMS = 16 / sizeof(Item);

struct alignas(16) Pack {
    Item items[ITEMS];
};

RULE Pack read_pack(const Pairs& pairs, const Numbers& numbers, Plane plane, Index at) {
    if (numbers.data) return *(const Pack*)(numbers.data + offset(pairs.walk, plane, at));
    Pack pack;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) pack.items[i] = Item(numbers.value);
    return pack;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    compare_packs(const __grid_constant__ Pairs pairs) {
    const Index first = Index(blockIdx.x) * THREADS * PER_THREAD + threadIdx.x;
    Pack a[PER_THREAD], b[PER_THREAD];
#pragma unroll
    for (int n = 0; n < PER_THREAD; n++) {
        if (first + n * THREADS >= pairs.walk.size) break;
        a[n] = read_pack(pairs, pairs.x1, FIRST, first + n * THREADS);
        b[n] = read_pack(pairs, pairs.x2, SECOND, first + n * THREADS);
    }
#pragma unroll
    for (int n = 0; n < PER_THREAD; n++) {
        if (first + n * THREADS >= pairs.walk.size) break;
#pragma unroll
        for (int i = 0; i < ITEMS; i++) {
            a[n].items[i] = winner<Item>(a[n].items[i], b[n].items[i], pairs.infinity,
                                         pairs.compared.format > SIGNED, pairs.greater);
        }
        *(Pack*)(pairs.out.data + offset(pairs.walk, CHOSEN, first + n * THREADS)) = a[n];
    }
}
