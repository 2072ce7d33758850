// Fixed-size comparator networks, unrolled in registers. A row is one vector.
#pragma once

#include "../../_rules/comparators.hpp"
#include "../core/vec.hpp"

namespace {

// Merges the sorted first `half` rows, a power of two, with the sorted rest: odd-even merge.
constexpr Comparators merger(int half, int rows) {
    Comparators network{rows};
    for (int d = half; d > 0; d /= 2)
        for (int start = d % half; start + d < 2 * half; start += 2 * d)
            for (int i = start; i < start + d; i++) network.add(i, i + d);
    return network;
}

// Sorts a bitonic input.
constexpr Comparators cleaner(int rows) {
    Comparators network{rows};
    for (int d = 8; d > 0; d /= 2)
        for (int i = 0; i < rows; i++)
            if (!(i & d)) network.add(i, i + d);
    return network;
}

template <int Rows> constexpr Comparators SORTER = sorter(Rows);
template <int Half, int Rows> constexpr Comparators MERGER = merger(Half, Rows);
template <int Rows> constexpr Comparators CLEANER = cleaner(Rows);

template <class T>
VEC_INLINE void order(Vec<T>& low, Vec<T>& high) {
    Vec<T> least = low.min(high);
    // 64-bit min and max run at half rate, while AVX-512 joins the two XORs into one step.
    high = VEC_BYTES == 64 && sizeof(T) == 8 ? low ^ high ^ least : low.max(high);
    low = least;
}

template <int N> constexpr int constant = N;

template <const Comparators& Network, class T, size_t... I>
VEC_INLINE void run([[maybe_unused]] Vec<T>* v, std::index_sequence<I...>) {
    (order(v[constant<Network.low[I]>], v[constant<Network.high[I]>]), ...);
}

template <const Comparators& Network, class T>
VEC_INLINE void run(Vec<T>* v) {
    run<Network>(v, std::make_index_sequence<Network.size>{});
}

// Runs a network on `Split` rows from `first` and the rest from `second`.
template <const Comparators& Network, int Split, class T>
void run_on_rows(T* first, T* second, ptrdiff_t pitch) {
    Vec<T> v[Network.rows];
    auto row = [&](int i) { return i < Split ? first + i * pitch : second + (i - Split) * pitch; };
#pragma GCC unroll 32
    for (int i = 0; i < Network.rows; i++) v[i] = Vec<T>::load(row(i));
    run<Network>(v);
#pragma GCC unroll 32
    for (int i = 0; i < Network.rows; i++) v[i].store(row(i));
}

template <int Rows, class T>
void sort_adjacent_rows(T* rows) {
    run_on_rows<SORTER<Rows>, Rows>(rows, rows, Vec<T>::LANES);
}

constexpr int floor_power_of_two(int n) { return n < 2 ? 1 : 2 * floor_power_of_two(n / 2); }

// Across lanes, key k of a block of `Rows` rows lives in row k % Rows and lane k / Rows.

template <int Lanes, int Bit>
struct TakeSecondAt {
    static constexpr int at(int i) { return i & Bit ? i + Lanes : i; }
};

template <int Bit, class T>
VEC_INLINE Vec<T> blend(Vec<T> clear, Vec<T> set) {
    return {shuffle<TakeSecondAt<Vec<T>::LANES, Bit>>(clear.raw, set.raw)};
}

template <int Bit, int Partner = Bit, class T>
VEC_INLINE Vec<T> order_lanes(Vec<T> v) {
    Vec<T> partner = v.template swap_lanes<Partner>();
    return blend<Bit>(v.min(partner), v.max(partner));
}

template <int Bit, class T>
VEC_INLINE Vec<T> clean_lanes(Vec<T> v) {
    if constexpr (Bit == 0) return v;
    else return clean_lanes<Bit / 2>(order_lanes<Bit>(v));
}

// Bitonic merges of sorted runs that are `Bit` lanes wide, until one run is left.
template <int Rows, int Bit, class T>
VEC_INLINE void merge_lanes(Vec<T>* v) {
    if constexpr (Bit < Vec<T>::LANES) {
        constexpr int mirror = 2 * Bit - 1;
        if constexpr (Rows == 1) v[0] = order_lanes<Bit, mirror>(v[0]);
#pragma GCC unroll 8
        for (int i = 0; i < Rows / 2; i++) {
            Vec<T> low = v[i], high = v[Rows - 1 - i].template swap_lanes<mirror>();
            order(low, high);
            v[i] = blend<Bit>(low, high);
            v[Rows - 1 - i] = blend<Bit>(high, low).template swap_lanes<mirror>();
        }
#pragma GCC unroll 16
        for (int i = 0; i < Rows; i++) v[i] = clean_lanes<Bit / 2>(v[i]);
        run<CLEANER<Rows>>(v);
        merge_lanes<Rows, 2 * Bit>(v);
    }
}

template <int Rows, class T>
void sort_block(const T* keys, ptrdiff_t n, T* sorted) {
    using V = Vec<T>;
    V v[Rows];
#pragma GCC unroll 16
    for (int i = 0; i < Rows; i++) {
        v[i] = V::load(keys + i * V::LANES);
        if (i >= Rows / 2)
            v[i] = v[i].replace(V::iota().greater(V::splat(n - 1 - i * V::LANES)),
                                V::splat(V::top()));
    }
    run<SORTER<Rows>>(v);
    merge_lanes<Rows, 1>(v);
#pragma GCC unroll 16
    for (int i = 0; i < Rows; i++) v[i].store(sorted + i * V::LANES);
}

// The networks by run-time size.
template <class T>
struct Network {
    template <size_t... I>
    static void sort(T* rows, ptrdiff_t n, std::index_sequence<I...>) {
        static constexpr void (*table[])(T*) = {sort_adjacent_rows<I + 1, T>...};
        table[n - 1](rows);
    }
    // Sorts each lane of 1 to 32 adjacent rows.
    static void sort(T* rows, ptrdiff_t n) { sort(rows, n, std::make_index_sequence<32>{}); }

    template <size_t... I>
    static void merge(T* a, T* b, ptrdiff_t n, ptrdiff_t pitch, std::index_sequence<I...>) {
        static constexpr void (*table[])(T*, T*, ptrdiff_t) = {
            run_on_rows<MERGER<floor_power_of_two(I + 1), I + 2>, floor_power_of_two(I + 1), T>...};
        table[n - 2](a, b, pitch);
    }
    // Merges `n` rows in all, 2 to 32; `a` holds the largest power of two below n.
    static void merge(T* a, T* b, ptrdiff_t n, ptrdiff_t pitch) {
        merge(a, b, n, pitch, std::make_index_sequence<31>{});
    }

    template <size_t... I>
    static void clean(T* rows, ptrdiff_t n, ptrdiff_t pitch, std::index_sequence<I...>) {
        static constexpr void (*table[])(T*, T*, ptrdiff_t) = {
            run_on_rows<CLEANER<I + 1>, I + 1, T>...};
        table[n - 1](rows, rows, pitch);
    }
    // Sorts 1 to 16 rows whose lanes are bitonic.
    static void clean(T* rows, ptrdiff_t n, ptrdiff_t pitch) {
        clean(rows, n, pitch, std::make_index_sequence<16>{});
    }
};

// Up to 16 vectors of keys, sorted as one sequence.
template <class T>
struct Sorted {
    static constexpr int LANES = Vec<T>::LANES;
    alignas(VEC_BYTES) T keys[16 * LANES];
    int row_bits;

    // Reads whole vectors, up to twice `n` keys. `from` may be `keys`.
    void sort(const T* from, ptrdiff_t n) {
        if (n <= LANES) row_bits = 0, sort_block<1>(from, n, keys);
        else if (n <= 2 * LANES) row_bits = 1, sort_block<2>(from, n, keys);
        else if (n <= 4 * LANES) row_bits = 2, sort_block<4>(from, n, keys);
        else if (n <= 8 * LANES) row_bits = 3, sort_block<8>(from, n, keys);
        else row_bits = 4, sort_block<16>(from, n, keys);
    }

    T at(ptrdiff_t rank) const {
        return keys[(rank & ((1 << row_bits) - 1)) * LANES + (rank >> row_bits)];
    }
};

}  // namespace
