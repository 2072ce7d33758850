// Vectors of floats, doubles and signed integers, as wide as the compiler flags allow.
// Everything is a GCC/Clang vector extension unless an intrinsic gives better code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <type_traits>
#include <utility>

#if defined(__AVX512BW__)
#define VEC_BYTES 64
#elif defined(__AVX2__)
#define VEC_BYTES 32
#else
#define VEC_BYTES 16
#endif
#if defined(__SSE2__)
#pragma GCC diagnostic push
#if !defined(__clang__)  // GCC 12 warns about its own AVX-512 header.
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#define VEC_INLINE inline __attribute__((always_inline))

namespace {

template <class T, int Bytes>
struct Register {
    typedef T type __attribute__((vector_size(Bytes)));
};

// Lane i of the result is lane Pattern::at(i) of a and b laid end to end.
template <class Pattern, class R, size_t... I>
VEC_INLINE R shuffle(R a, R b, std::index_sequence<I...>) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, Pattern::at(I)...);
#else
    return __builtin_shuffle(a, b, R{Pattern::at(I)...});
#endif
}

template <class Pattern, class R>
VEC_INLINE R shuffle(R a, R b) {
    return shuffle<Pattern>(a, b, std::make_index_sequence<sizeof(R) / sizeof(a[0])>{});
}

template <int Bits>
struct XorLanes {
    static constexpr int at(int i) { return i ^ Bits; }
};

// Zips the low or high halves of each 16-byte piece.
template <int Lanes, int Piece, int High>
struct ZipPieces {
    static constexpr int at(int i) {
        return i / Piece * Piece + High * Piece / 2 + i % Piece / 2 + i % 2 * Lanes;
    }
};

// Of two rows of a square, swaps the blocks of `Width` lanes that lie off the diagonal.
template <int Lanes, int Width, int High>
struct SwapBlocks {
    static constexpr int at(int i) { return (i & Width ? Lanes + i - Width : i) + High * Width; }
};

#if VEC_BYTES == 32
// For each lane mask, the 32-bit permutation that moves the chosen lanes to the front.
template <int Lanes>
struct CompressTable {
    alignas(32) int32_t order[1 << Lanes][8] = {};
    constexpr CompressTable() {
        for (int mask = 0; mask < 1 << Lanes; mask++)
            for (int word = 0, next = 0; word < 8; word++)
                if (mask >> (word * Lanes / 8) & 1) order[mask][next++] = word;
    }
};
template <int Lanes>
constexpr CompressTable<Lanes> compress_table;
#endif

// Picks the AVX-512 intrinsic for T: BY_WIDTH(_mm512_add_epi, , a, b).
#define BY_WIDTH(stem, suffix, ...)                                           \
    if constexpr (sizeof(T) == 1) return {(Result)stem##8##suffix(__VA_ARGS__)}; \
    else if constexpr (sizeof(T) == 2) return {(Result)stem##16##suffix(__VA_ARGS__)}; \
    else if constexpr (sizeof(T) == 4) return {(Result)stem##32##suffix(__VA_ARGS__)}; \
    else return {(Result)stem##64##suffix(__VA_ARGS__)}

// The integer that is as wide as T.
template <class T>
using Integer = std::conditional_t<std::is_integral_v<T>, T,
                                   std::conditional_t<sizeof(T) == 8, int64_t, int32_t>>;

template <class T>
struct LaneMask {
#if VEC_BYTES == 64
    using Bits = std::conditional_t<sizeof(T) <= 2,
                                    std::conditional_t<sizeof(T) == 1, __mmask64, __mmask32>,
                                    std::conditional_t<sizeof(T) == 4, __mmask16, __mmask8>>;
#else
    using Bits = typename Register<T, VEC_BYTES>::type;
#endif
    Bits bits;

    static VEC_INLINE LaneMask none() { return {Bits{}}; }
    VEC_INLINE LaneMask operator&(LaneMask other) const { return {Bits(bits & other.bits)}; }
    VEC_INLINE LaneMask operator|(LaneMask other) const { return {Bits(bits | other.bits)}; }
    VEC_INLINE LaneMask operator~() const { return {Bits(~bits)}; }
    VEC_INLINE int count() const {
#if VEC_BYTES == 64
        return __builtin_popcountll(bits);
#elif VEC_BYTES == 32
        return __builtin_popcount(_mm256_movemask_epi8((__m256i)bits)) / sizeof(T);
#else
        int total = 0;
        for (size_t i = 0; i < 16 / sizeof(T); i++) total -= bits[i];
        return total;
#endif
    }
    VEC_INLINE bool any() const {
#if VEC_BYTES == 64
        return bits != 0;
#elif VEC_BYTES == 32
        return _mm256_movemask_epi8((__m256i)bits) != 0;
#else
        auto halves = (Register<int64_t, 16>::type)bits;
        return (halves[0] | halves[1]) != 0;
#endif
    }
};

// Lanes of one width share a mask, so a comparison of floats can choose among integers.
template <class T>
using Mask = LaneMask<Integer<T>>;

// Integer lanes. Those of floats and doubles follow below.
template <class T, bool IsReal = std::is_floating_point_v<T>>
struct Vec {
    using Raw = typename Register<T, VEC_BYTES>::type;
    using Unsigned = typename Register<std::make_unsigned_t<T>, VEC_BYTES>::type;
    using Piece = typename Register<T, 16>::type;
    static constexpr int LANES = VEC_BYTES / sizeof(T), PIECE = 16 / sizeof(T);
    Raw raw;

    static constexpr ptrdiff_t lanes() { return LANES; }
    static constexpr ptrdiff_t piece() { return PIECE; }
    static constexpr T top() { return std::numeric_limits<T>::max(); }
    static constexpr T bottom() { return std::numeric_limits<T>::min(); }

    static VEC_INLINE Vec splat(T value) { return {Raw{} + value}; }
    template <size_t... I>
    static VEC_INLINE Vec iota(std::index_sequence<I...>) { return {Raw{I...}}; }
    static VEC_INLINE Vec iota() { return iota(std::make_index_sequence<LANES>{}); }

    typedef Raw Unaligned __attribute__((aligned(1), may_alias));
    static VEC_INLINE Vec load(const void* from) { return {*(const Unaligned*)from}; }
    VEC_INLINE void store(T* to) const { *(Unaligned*)to = raw; }

    // Arithmetic wraps.
    VEC_INLINE Vec operator+(Vec b) const { return {Raw((Unsigned)raw + (Unsigned)b.raw)}; }
    VEC_INLINE Vec operator-(Vec b) const { return {Raw((Unsigned)raw - (Unsigned)b.raw)}; }
    VEC_INLINE Vec operator&(Vec b) const { return {raw & b.raw}; }
    VEC_INLINE Vec operator|(Vec b) const { return {raw | b.raw}; }
    VEC_INLINE Vec operator^(Vec b) const { return {raw ^ b.raw}; }
    VEC_INLINE Vec operator<<(int bits) const { return {Raw((Unsigned)raw << bits)}; }
    VEC_INLINE Vec operator>>(int bits) const { return {raw >> bits}; }
    VEC_INLINE Vec unsigned_shift(int bits) const { return {Raw((Unsigned)raw >> bits)}; }
    VEC_INLINE Vec sign() const { return *this >> (8 * sizeof(T) - 1); }

    VEC_INLINE bool any_negative() const {
#if VEC_BYTES == 32
        if constexpr (sizeof(T) == 8) return _mm256_movemask_pd((__m256d)raw) != 0;
#endif
        return splat(0).greater(*this).any();
    }

    template <int Bits>
    VEC_INLINE Vec swap_lanes() const { return {shuffle<XorLanes<Bits>>(raw, raw)}; }

    VEC_INLINE Vec swap_bytes() const {
        auto bytes = (Register<int8_t, VEC_BYTES>::type)raw;
        return {(Raw)shuffle<XorLanes<sizeof(T) - 1>>(bytes, bytes)};
    }

#if VEC_BYTES == 64
    VEC_INLINE __m512i native() const { return (__m512i)raw; }
    VEC_INLINE Mask<T> greater(Vec b) const {
        using Result = typename Mask<T>::Bits;
        BY_WIDTH(_mm512_cmpgt_epi, _mask, native(), b.native());
    }
    VEC_INLINE Mask<T> equals(Vec b) const {
        using Result = typename Mask<T>::Bits;
        BY_WIDTH(_mm512_cmpeq_epi, _mask, native(), b.native());
    }
    VEC_INLINE Vec replace(Mask<T> where, Vec b) const {
        using Result = Raw;
        BY_WIDTH(_mm512_mask_mov_epi, , native(), where.bits, b.native());
    }
    VEC_INLINE Vec count(Mask<T> where) const {
        using Result = Raw;
        BY_WIDTH(_mm512_mask_sub_epi, , native(), where.bits, native(), splat(-1).native());
    }
    VEC_INLINE Vec min(Vec b) const {
        using Result = Raw;
        BY_WIDTH(_mm512_min_epi, , native(), b.native());
    }
    VEC_INLINE Vec max(Vec b) const {
        using Result = Raw;
        BY_WIDTH(_mm512_max_epi, , native(), b.native());
    }
#else
    VEC_INLINE Mask<T> greater(Vec b) const {
#if defined(__SSE2__) && !defined(__SSE4_2__)
        if constexpr (sizeof(T) == 8) {  // No 64-bit compare: the sign of b - a, less overflow.
            Vec difference = b - *this;
            return {(difference ^ ((b ^ *this) & (difference ^ b))).sign().raw};
        }
#endif
        return {Raw(raw > b.raw)};
    }
    VEC_INLINE Mask<T> equals(Vec b) const { return {Raw(raw == b.raw)}; }
    VEC_INLINE Vec replace(Mask<T> where, Vec b) const {
        return {raw ^ ((raw ^ b.raw) & where.bits)};
    }
    // Adds one in the chosen lanes.
    VEC_INLINE Vec count(Mask<T> where) const { return *this - Vec{where.bits}; }

    template <bool Max>
    VEC_INLINE Vec extreme(Vec b) const {
        // GCC turns a pair of ternaries into a compare and two blends, so name the instruction.
#if VEC_BYTES == 32
        __m256i x = (__m256i)raw, y = (__m256i)b.raw;
        if (sizeof(T) == 2) return {Raw(Max ? _mm256_max_epi16(x, y) : _mm256_min_epi16(x, y))};
        if (sizeof(T) == 4) return {Raw(Max ? _mm256_max_epi32(x, y) : _mm256_min_epi32(x, y))};
#elif defined(__SSE2__)
        __m128i x = (__m128i)raw, y = (__m128i)b.raw;
        if (sizeof(T) == 2) return {Raw(Max ? _mm_max_epi16(x, y) : _mm_min_epi16(x, y))};
#else
        if (sizeof(T) < 8)
            return {Max ? (raw > b.raw ? raw : b.raw) : (raw < b.raw ? raw : b.raw)};
#endif
        Raw exchange = (raw ^ b.raw) & greater(b).bits;
        return {(Max ? b.raw : raw) ^ exchange};
    }
    VEC_INLINE Vec min(Vec b) const { return extreme<false>(b); }
    VEC_INLINE Vec max(Vec b) const { return extreme<true>(b); }
#endif

    // Sets every bit of the chosen lanes, which makes a float NaN.
    VEC_INLINE Vec set_ones(Mask<T> where) const {
#if VEC_BYTES == 64
        return replace(where, splat(-1));
#else
        return {raw | where.bits};
#endif
    }

    template <int Bits = LANES / 2, class Combine>
    VEC_INLINE T fold(Combine combine) const {
        if constexpr (Bits == 0) return raw[0];
        else return combine(*this, swap_lanes<Bits>()).template fold<Bits / 2>(combine);
    }
    VEC_INLINE T sum() const { return fold([](Vec a, Vec b) { return a + b; }); }
    VEC_INLINE T least() const { return fold([](Vec a, Vec b) { return a.min(b); }); }
    VEC_INLINE T greatest() const { return fold([](Vec a, Vec b) { return a.max(b); }); }

    // Stores the chosen lanes side by side and returns their number. Clobbers a whole vector.
    VEC_INLINE ptrdiff_t compress(Mask<T> chosen, T* to) const {
        static_assert(sizeof(T) > 2);
#if VEC_BYTES == 64
        // Merging into the source avoids a false dependency on AMD; a compressing store is slow.
        Vec{sizeof(T) == 4 ? (Raw)_mm512_mask_compress_epi32(native(), chosen.bits, native())
                           : (Raw)_mm512_mask_compress_epi64(native(), chosen.bits, native())}
            .store(to);
        return __builtin_popcountll(chosen.bits);
#elif VEC_BYTES == 32
        unsigned bits = sizeof(T) == 4 ? _mm256_movemask_ps((__m256)chosen.bits)
                                       : _mm256_movemask_pd((__m256d)chosen.bits);
        __m256i order = (__m256i)load(compress_table<LANES>.order[bits]).raw;
        Vec{(Raw)_mm256_permutevar8x32_epi32((__m256i)raw, order)}.store(to);
        return __builtin_popcountll(bits);
#else
        ptrdiff_t kept = 0;
        for (int i = 0; i < LANES; i++) {
            to[kept] = raw[i];
            kept -= chosen.bits[i];
        }
        return kept;
#endif
    }

    // One register's worth of unsigned items, each zero-extended to T.
    template <class Item, class R>
    static VEC_INLINE R widen(const char* from) {
        constexpr int bytes = sizeof(R) / sizeof(T) * sizeof(Item);
#if VEC_BYTES > 16
#define WIDEN(prefix)                                                         \
    if constexpr (sizeof(Item) == 1 && sizeof(T) == 2) return (R)prefix##_cvtepu8_epi16(x);  \
    else if constexpr (sizeof(Item) == 1 && sizeof(T) == 4) return (R)prefix##_cvtepu8_epi32(x); \
    else if constexpr (sizeof(Item) == 1) return (R)prefix##_cvtepu8_epi64(x);               \
    else if constexpr (sizeof(Item) == 2 && sizeof(T) == 4) return (R)prefix##_cvtepu16_epi32(x); \
    else if constexpr (sizeof(Item) == 2) return (R)prefix##_cvtepu16_epi64(x);              \
    else return (R)prefix##_cvtepu32_epi64(x)
        if constexpr (sizeof(Item) < sizeof(T)) {
            typename Register<long long, (bytes > 16 ? 32 : 16)>::type x = {};
            if constexpr (bytes < 16) {
                long long low = 0;
                memcpy(&low, from, bytes);
                x[0] = low;
            } else {
                memcpy(&x, from, bytes);
            }
            if constexpr (sizeof(R) == 16) { WIDEN(_mm); }
            else if constexpr (sizeof(R) == 32) { WIDEN(_mm256); }
            else { WIDEN(_mm512); }
        }
#undef WIDEN
#endif
        typename Register<Item, bytes>::type items;
        memcpy(&items, from, bytes);
        return __builtin_convertvector(items, R);
    }

    template <class Item>
    static VEC_INLINE Vec load_items(const Item* from) {
        return {widen<Item, Raw>((const char*)from)};
    }

    // Reads PIECE items from each of LANES lines, `stride` bytes apart, and stores the first
    // `rows` rows of the transpose. Pieces are joined by the loads, so no shuffle crosses them.
    template <class Item>
    static VEC_INLINE void transpose(const Item* from, ptrdiff_t stride, T* to, ptrdiff_t pitch,
                                     ptrdiff_t rows) {
        Raw v[PIECE], zipped[PIECE];
#pragma GCC unroll 8
        for (int i = 0; i < PIECE; i++) {
            auto line = [&](int piece) {
                return widen<Item, Piece>((const char*)from + (piece * PIECE + i) * stride);
            };
#if VEC_BYTES == 64
            __m512i joined = _mm512_castsi128_si512((__m128i)line(0));
            joined = _mm512_inserti32x4(joined, (__m128i)line(1), 1);
            joined = _mm512_inserti32x4(joined, (__m128i)line(2), 2);
            v[i] = (Raw)_mm512_inserti32x4(joined, (__m128i)line(3), 3);
#elif VEC_BYTES == 32
            v[i] = (Raw)_mm256_set_m128i((__m128i)line(1), (__m128i)line(0));
#else
            v[i] = line(0);
#endif
        }
#pragma GCC unroll 3
        for (int round = 1; round < PIECE; round *= 2) {
#pragma GCC unroll 4
            for (int i = 0; i < PIECE / 2; i++) {
                zipped[2 * i] = shuffle<ZipPieces<LANES, PIECE, 0>>(v[i], v[i + PIECE / 2]);
                zipped[2 * i + 1] = shuffle<ZipPieces<LANES, PIECE, 1>>(v[i], v[i + PIECE / 2]);
            }
#pragma GCC unroll 8
            for (int i = 0; i < PIECE; i++) v[i] = zipped[i];
        }
#pragma GCC unroll 8
        for (int i = 0; i < PIECE; i++)
            if (i < rows) Vec{v[i]}.store(to + i * pitch);
    }
};

#undef BY_WIDTH

template <class To, class From>
VEC_INLINE Vec<To> bit_cast(Vec<From> from) {
    static_assert(sizeof(To) == sizeof(From));
    return {(typename Vec<To>::Raw)from.raw};
}

// Only Cython tells the masks of one width apart.
template <class To>
VEC_INLINE Mask<To> mask_cast(Mask<To> mask) { return mask; }

template <class T>
struct Vec<T, true> {
    using Raw = typename Register<T, VEC_BYTES>::type;
    static constexpr int LANES = VEC_BYTES / sizeof(T);
    Raw raw;

    static constexpr ptrdiff_t lanes() { return LANES; }
    // Adding to zeros instead would lose the sign of -0.
    static VEC_INLINE Vec splat(T value) { return {value - Raw{}}; }

    typedef Raw Unaligned __attribute__((aligned(1), may_alias));
    VEC_INLINE void store(T* to) const { *(Unaligned*)to = raw; }
    // Reads one item for each lane. Floats may be loaded as doubles.
    template <class Item>
    static VEC_INLINE Vec load(const Item* from) {
        static_assert(std::is_floating_point_v<Item> && sizeof(Item) <= sizeof(T));
        if constexpr (sizeof(Item) == sizeof(T)) {
            return {*(const Unaligned*)from};
        } else {
            typename Register<float, VEC_BYTES / 2>::type floats;
            memcpy(&floats, (const void*)from, sizeof floats);
#if VEC_BYTES == 64
            return {(Raw)_mm512_cvtps_pd((__m256)floats)};
#elif VEC_BYTES == 32
            return {(Raw)_mm256_cvtps_pd((__m128)floats)};
#else
            return {__builtin_convertvector(floats, Raw)};
#endif
        }
    }

    // Rounds doubles to floats.
    VEC_INLINE void store_floats(float* to) const {
        typename Register<float, LANES * 4>::type floats;
        floats = __builtin_convertvector(raw, decltype(floats));
        memcpy((void*)to, &floats, sizeof floats);
    }

    // In place, of as many rows as there are lanes.
    template <int Width = 1>
    static VEC_INLINE void transpose_square(Vec* rows) {
        if constexpr (Width < LANES) {
            using Ints = typename Vec<Integer<T>>::Raw;
#pragma GCC unroll 16
            for (int i = 0; i < LANES; i++) {
                if (i & Width) continue;
                const Ints a = (Ints)rows[i].raw, b = (Ints)rows[i + Width].raw;
                rows[i].raw = (Raw)shuffle<SwapBlocks<LANES, Width, 0>>(a, b);
                rows[i + Width].raw = (Raw)shuffle<SwapBlocks<LANES, Width, 1>>(a, b);
            }
            transpose_square<2 * Width>(rows);
        }
    }

    VEC_INLINE Vec root() const {
        static_assert(sizeof(T) == 8);
#if VEC_BYTES == 64
        return {(Raw)_mm512_sqrt_pd((__m512d)raw)};
#elif VEC_BYTES == 32
        return {(Raw)_mm256_sqrt_pd((__m256d)raw)};
#elif defined(__SSE2__)
        return {(Raw)_mm_sqrt_pd((__m128d)raw)};
#else
        return {Raw{__builtin_sqrt(raw[0]), __builtin_sqrt(raw[1])}};
#endif
    }

    VEC_INLINE Vec operator+(Vec b) const { return {raw + b.raw}; }
    VEC_INLINE Vec operator-(Vec b) const { return {raw - b.raw}; }
    VEC_INLINE Vec operator*(Vec b) const { return {raw * b.raw}; }
    VEC_INLINE Vec operator/(Vec b) const { return {raw / b.raw}; }

    // A comparison with NaN is false.
#if VEC_BYTES == 64
    template <int Predicate>
    VEC_INLINE Mask<T> compare(Vec b) const {
        if constexpr (sizeof(T) == 8) {
            return {_mm512_cmp_pd_mask((__m512d)raw, (__m512d)b.raw, Predicate)};
        } else {
            return {_mm512_cmp_ps_mask((__m512)raw, (__m512)b.raw, Predicate)};
        }
    }
    VEC_INLINE Mask<T> greater(Vec b) const { return compare<_CMP_GT_OQ>(b); }
    VEC_INLINE Mask<T> is_at_least(Vec b) const { return compare<_CMP_GE_OQ>(b); }
    VEC_INLINE Mask<T> equals(Vec b) const { return compare<_CMP_EQ_OQ>(b); }
#else
    using Bits = typename Mask<T>::Bits;
    VEC_INLINE Mask<T> greater(Vec b) const { return {Bits(raw > b.raw)}; }
    VEC_INLINE Mask<T> is_at_least(Vec b) const { return {Bits(raw >= b.raw)}; }
    VEC_INLINE Mask<T> equals(Vec b) const { return {Bits(raw == b.raw)}; }
#endif
    VEC_INLINE Mask<T> is_number() const { return equals(*this); }

    VEC_INLINE Vec replace(Mask<T> where, Vec b) const {
        return bit_cast<T>(bit_cast<Integer<T>>(*this).replace(where, bit_cast<Integer<T>>(b)));
    }

    // Adds the upper half of the lanes to the lower, until one is left.
    template <int Half = LANES / 2>
    VEC_INLINE T sum() const {
        if constexpr (Half == 0) {
            return raw[0];
        } else {
            Vec swapped = bit_cast<T>(bit_cast<Integer<T>>(*this).template swap_lanes<Half>());
            return (*this + swapped).template sum<Half / 2>();
        }
    }
};

// `bits` without its lowest `n` ones. It has more than that.
VEC_INLINE uint64_t without_lowest(uint64_t bits, int n) {
#if defined(__BMI2__)
    return _pdep_u64(~0ULL << n, bits);
#else
    uint64_t counts = bits - (bits >> 1 & 0x5555555555555555);
    counts = (counts & 0x3333333333333333) + (counts >> 2 & 0x3333333333333333);
    constexpr uint64_t EACH_BYTE = 0x0101010101010101;
    uint64_t through = ((counts + (counts >> 4)) & 0x0f * EACH_BYTE) * EACH_BYTE;
    int skipped = __builtin_ctzll((through + (127 - n) * EACH_BYTE) & 128 * EACH_BYTE) - 7;
    bits &= ~0ULL << skipped;
    for (n -= through << 8 >> skipped & 255; n; n--) bits &= bits - 1;
    return bits;
#endif
}

}  // namespace
