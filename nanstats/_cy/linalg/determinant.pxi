# What small and large matrices share: loading as doubles, scaling, and storing the result.

cdef enum Health:
    TAME
    WILD  # An entry is so large or small that elimination could overflow or underflow.
    HAS_NAN

cdef enum:
    MATRIX_BATCH = 256

cdef struct Matrices:
    Call call
    Source real, imaginary  # The positions are a matrix's entries.
    index_t count, order, task_size
    int parts  # 2 for complex.
    bint is_single  # The result's precision.
    char* values  # Determinants, or signs.
    char* logarithms  # Optional.


cdef inline Vec[int64_t] health_of(const int64_t* entries, index_t count,
                                   index_t step) noexcept nogil:
    """Of each lane of `count` vectors."""
    cdef Vec[int64_t] top = Vec[int64_t].splat(Vec[int64_t].top()), one = Vec[int64_t].splat(1)
    cdef Vec[int64_t] health = Vec[int64_t].splat(TAME), most = health, least = top, size
    cdef index_t i
    for i in range(count):
        size = Vec[int64_t].load(entries + i * step) & top
        most, least = most.max(size), least.min((size - one) & top)  # Zero becomes the greatest.
    health = health.replace(
        most.greater(Vec[int64_t].splat(<int64_t>(1023 + TAME_EXPONENT) << 52))
        | Vec[int64_t].splat(<int64_t>(1023 - TAME_EXPONENT) << 52).greater(least),
        Vec[int64_t].splat(WILD))
    return health.replace(most.greater(Vec[int64_t].splat(<int64_t>0x7ff << 52)),
                          Vec[int64_t].splat(HAS_NAN))


cdef inline int entry_exponent(const Matrices* m, const double* entry) noexcept nogil:
    return max(exponent_of(entry[0]), exponent_of(entry[m.parts - 1]))


cdef int equilibrate(const Matrices* m, double* entries, index_t row_step, index_t column_step,
                     int* row_exponents) noexcept nogil:
    """Scale rows and columns by powers of two, to a largest entry near 1. Returns their sum.

    Both are applied at once, because a row's alone could lose an entry that its column needs.
    """
    cdef index_t i, j
    cdef int largest, part, total = 0
    cdef double* entry
    for i in range(m.order):
        largest = NO_EXPONENT
        for j in range(m.order):
            largest = max(largest, entry_exponent(m, entries + i * row_step + j * column_step))
        row_exponents[i] = largest if largest != NO_EXPONENT else 0
        total += row_exponents[i]
    for j in range(m.order):
        largest = NO_EXPONENT
        for i in range(m.order):
            entry = entries + i * row_step + j * column_step
            largest = max(largest, entry_exponent(m, entry) - row_exponents[i])
        largest = largest if 2 * largest > NO_EXPONENT else 0
        total += largest
        for i in range(m.order):
            entry = entries + i * row_step + j * column_step
            for part in range(m.parts):
                entry[part] = scaled(entry[part], -row_exponents[i] - largest)
    return total


cdef inline void store_reals(const Matrices* m, char* to, Span where,
                             const double* values) noexcept nogil:
    cdef index_t i
    if m.is_single:
        for i in range(where.count):
            (<float*>to)[where.start + i] = <float>values[i]
    else:
        for i in range(where.count):
            (<double*>to)[where.start + i] = values[i]


cdef void store_products(const Matrices* m, Span which, const double* mantissas,
                         const int64_t* exponents) noexcept nogil:
    """Of up to `MATRIX_BATCH` real matrices."""
    cdef double[MATRIX_BATCH] results
    cdef index_t i
    if m.logarithms == NULL:
        for i in range(which.count):
            results[i] = scaled(mantissas[i] + 0.0, exponents[i])
    else:
        for i in range(which.count):
            results[i] = logarithm(fabs(mantissas[i]), exponents[i])
        store_reals(m, m.logarithms, which, results)
        for i in range(which.count):
            results[i] = 1 if mantissas[i] > 0 else -1 if mantissas[i] < 0 else mantissas[i] + 0.0
    store_reals(m, m.values, which, results)
