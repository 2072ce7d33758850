// What all kernels share. structs.py mirrors their structs and fills them.

typedef long long Index;
typedef unsigned long long Bits;

constexpr int MAX_AXES = 8, MAX_PLANES = 4;
constexpr unsigned WHOLE_WARP = 0xffffffff;

enum Format { DOUBLE, FLOAT, HALF, BFLOAT, SIGNED, UNSIGNED, BOOL };

// A group of axes, fastest first, seen as one. Each axis divides the index by the length of the
// one before, by way of `magic` and `shift`, and adds the quotient times its step. A plane is
// one of the arrays that are walked together.
struct Walk {
    Index size;
    int ndim, shift[MAX_AXES];
    Bits magic[MAX_AXES];
    Index steps[MAX_PLANES][MAX_AXES];
};

RULE Index offset(const Walk& walk, int plane, Index index) {
    Index bytes = index * walk.steps[plane][0];
#pragma unroll 1
    for (int axis = 1; axis < walk.ndim; axis++) {
        index = __umul64hi(2 * Bits(index), walk.magic[axis]) >> walk.shift[axis];
        bytes += index * walk.steps[plane][axis];
    }
    return bytes;
}

// A precision that is known only at run time. All threads take the same branch.
template <bool MayBeShort = true>
struct AnyPrecision {
    int format;

    RULE double operator()(double x) const {
        if (format == FLOAT) return Precision<float>()(x);
        if (!MayBeShort || format == DOUBLE || format >= SIGNED) return x;
        return format == HALF ? Precision<Half>()(x) : Precision<BFloat>()(x);
    }
};

// `value` is already rounded to `format`.
RULE void put_as(int format, double value, char* array, Index at) {
    if (format == DOUBLE) put(value, (double*)array + at);
    else if (format == FLOAT) put(value, (float*)array + at);
    else if (format == HALF) put(value, (Half*)array + at);
    else put(value, (BFloat*)array + at);
}
