// Operands of any strides and dtypes, with `where`. Floats are compared as doubles.

// An item as the compared dtype holds it: the bits of a double, or an integer.
RULE Index promoted(const Pairs& pairs, const Numbers& numbers, Bits bits) {
    if (!pairs.infinity) return as_integer(pairs.compared, as_integer(numbers, bits));
    double value = as_double(numbers, bits);
    if (numbers.format != pairs.compared.format)
        value = AnyPrecision<>{pairs.compared.format}(value);
    return same_bits<Index>(value);
}

RULE void store(const Pairs& pairs, char* at, Index chosen) {
    const Numbers& out = pairs.out;
    if (out.format < SIGNED) {
        double value =
            pairs.infinity ? same_bits<double>(chosen) : as_double(pairs.compared, chosen);
        if (out.format != pairs.compared.format) value = AnyPrecision<>{out.format}(value);
        put_as(out.format, value, at, 0);
    } else if (out.bytes == 8) *(Index*)at = chosen;
    else if (out.bytes == 4) *(int*)at = chosen;
    else if (out.bytes == 2) *(short*)at = chosen;
    else *at = chosen;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    compare_items(const __grid_constant__ Pairs pairs) {
    const Index first = pairs.first + Index(blockIdx.x) * THREADS * PER_THREAD + threadIdx.x;
    Bits a[PER_THREAD], b[PER_THREAD];
#pragma unroll
    for (int n = 0; n < PER_THREAD; n++) {
        if (first + n * THREADS >= pairs.walk.size) break;
        a[n] = read_bits(pairs.x1, offset(pairs.walk, FIRST, first + n * THREADS));
        b[n] = read_bits(pairs.x2, offset(pairs.walk, SECOND, first + n * THREADS));
    }
#pragma unroll
    for (int n = 0; n < PER_THREAD; n++) {
        const Index at = first + n * THREADS;
        if (at >= pairs.walk.size) break;
        if (pairs.where && !pairs.where[offset(pairs.walk, WHERE, at)]) continue;
        store(pairs, pairs.out.data + offset(pairs.walk, CHOSEN, at),
              winner<Index>(promoted(pairs, pairs.x1, a[n]), promoted(pairs, pairs.x2, b[n]),
                            pairs.infinity ? EXPONENT_BITS : 0, pairs.compared.format > SIGNED,
                            pairs.greater));
    }
}
