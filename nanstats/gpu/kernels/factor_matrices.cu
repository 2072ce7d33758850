// Determinants of small real matrices: LU with partial pivoting, in doubles.
// Each of KEYS adjacent threads holds a row in its registers. Rows are marked, not exchanged.

struct Matrices {
    Walk batch;
    Numbers entries;
    Index row_step, column_step;
    char *values, *logarithms;  // Determinants; or signs, and the optional logarithms.
    int order, format;
};

constexpr int THREADS = 128;

template <class T>
RULE T greatest_in_team(T value) {
#pragma unroll
    for (int lanes = 1; lanes < KEYS; lanes *= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, lanes));
    return value;
}

RULE double from_row(double value, int row) {
    return same_bits<double>(__shfl_sync(WHOLE_WARP, same_bits<Bits>(value), row, KEYS));
}

// Scales rows and columns of a wild matrix by powers of two, to a largest entry near 1.
// Returns this thread's share of the exponents taken out.
RULE int equilibrate(double (&row)[KEYS], int member, bool is_wild) {
    int own = NO_EXPONENT;
#pragma unroll
    for (int j = 0; j < KEYS; j++) own = max(own, exponent_of(row[j]));
    own = own == NO_EXPONENT || !is_wild ? 0 : own;
    int share = own;
#pragma unroll
    for (int j = 0; j < KEYS; j++) {
        int column = greatest_in_team(exponent_of(row[j]) - own);
        column = column < NO_EXPONENT / 2 || !is_wild ? 0 : column;
        row[j] = scaled(row[j], -own - column);
        share += j == member ? column : 0;
    }
    return share;
}

extern "C" __global__ void __launch_bounds__(THREADS)
    factor_matrices(const __grid_constant__ Matrices job) {
    const int member = threadIdx.x % KEYS;
    const Index which = (Index(blockIdx.x) * THREADS + threadIdx.x) / KEYS;
    const bool has_row = which < job.batch.size && member < job.order;
    const Index start = has_row ? offset(job.batch, 0, which) + member * job.row_step : 0;
    double row[KEYS];
    int health = 0;  // 1 if elimination could overflow or underflow; 2 for a NaN.
#pragma unroll
    for (int j = 0; j < KEYS; j++) {
        Bits bits =
            has_row && j < job.order ? read_bits(job.entries, start + j * job.column_step) : 0;
        row[j] = same_bits<double>(bits);
    }
#pragma unroll
    for (int j = 0; j < KEYS; j++) {
        row[j] = as_double(job.entries, same_bits<Bits>(row[j]));
        double size = fabs(row[j]);
        bool is_wild =
            size > power_of_two(TAME_EXPONENT) || (size > 0 && size < power_of_two(-TAME_EXPONENT));
        health = max(health, size != size ? 2 : int(is_wild));
    }
    health = greatest_in_team(health);
    int exponent = 0;
    if (__any_sync(WHOLE_WARP, health == 1)) {
        exponent = equilibrate(row, member, health == 1);
#pragma unroll
        for (int lanes = 1; lanes < KEYS; lanes *= 2)
            exponent += __shfl_xor_sync(WHOLE_WARP, exponent, lanes);
    }

    double mantissa = health == 2 ? same_bits<double>(~0ULL >> 1) : 1;
    unsigned unused = (1ULL << job.order) - 1;
#pragma unroll
    for (int k = 0; k < KEYS; k++) {
        if (k >= job.order) break;
        // The last bits of the size make room for the row's number, which breaks ties.
        Index bid = (same_bits<Index>(fabs(row[k])) & ~63LL) | (row[k] != 0) << 5 | (31 - member);
        const int pivot_row = 31 - (greatest_in_team(unused >> member & 1 ? bid : -1) & 31);
        const double pivot = from_row(row[k], pivot_row), factor = pivot == 0 ? 0 : row[k] / pivot;
        // Each unused row above it is one exchange.
        mantissa *= __popc(unused & ((1u << pivot_row) - 1)) % 2 ? -pivot : pivot;
        unused &= ~(1u << pivot_row);
        int excess = exponent_of(mantissa);
        if (excess != NO_EXPONENT) mantissa = scaled(mantissa, -excess), exponent += excess;
#pragma unroll
        for (int j = k + 1; j < KEYS; j++) row[j] -= factor * from_row(row[j], pivot_row);
    }

    if (!has_row || member) return;
    const AnyPrecision<false> rounded{job.format};
    if (!job.logarithms)
        return put_as(job.format, rounded(scaled(mantissa + 0.0, exponent)), job.values, which);
    put_as(job.format, mantissa > 0 ? 1 : mantissa < 0 ? -1 : mantissa + 0.0, job.values, which);
    put_as(job.format, rounded(logarithm(fabs(mantissa), exponent)), job.logarithms, which);
}
