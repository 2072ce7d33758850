# The states of products, for rows of floats. Plain partial products come first, so that few
# factors are left for the accumulator, which watches each one's size.

cdef enum:
    PARTIAL_VECTORS = 4


cdef inline Vec[double] size_of(Vec[double] x) noexcept nogil:
    return bit_cast[double](bit_cast[int64_t](x) & Vec[int64_t].splat(Vec[int64_t].top()))


cdef inline index_t multiply_out(const cython.floating* values, index_t n,
                                 double* partial) noexcept nogil:
    """Returns the count, or -1 if a product on the way came near the limits of doubles.

    The row is at least a vector long.
    """
    cdef index_t whole = n // (PARTIAL_VECTORS * LANES), left = n // LANES % PARTIAL_VECTORS, i, k
    cdef Vec[double] one = Vec[double].splat(1), tiny = Vec[double].splat(2.0 ** -700), x
    cdef Mask[double] is_far = Mask[double].none()
    cdef Vec[int64_t] counted = Vec[int64_t].splat(0)
    cdef Vec[double] products[PARTIAL_VECTORS]
    # What is left after whole rounds comes first: some vectors, and then part of one.
    for k in range(PARTIAL_VECTORS):
        x = Vec[double].splat(NAN)
        if k < left:
            x = Vec[double].load(values + (whole * PARTIAL_VECTORS + k) * LANES)
        elif k == PARTIAL_VECTORS - 1:
            x = Vec[double].load(values + n - LANES).replace(
                Vec[int64_t].splat(LANES - n % LANES).greater(Vec[int64_t].iota()), x)
        counted, products[k] = counted.count(x.is_number()), one.replace(x.is_number(), x)
    for i in range(whole):
        prefetch(<const char*>values + 4096)
        if cython.floating is double:
            prefetch(<const char*>values + 4096 + CACHE_LINE)
        for k in range(PARTIAL_VECTORS):
            x = Vec[double].load(values + k * LANES)
            counted = counted.count(x.is_number())
            products[k] = products[k] * one.replace(x.is_number(), x)
        if cython.floating is double or i & 1:  # Two floats cannot take `tiny` to a subnormal.
            for k in range(PARTIAL_VECTORS):
                is_far = is_far | tiny.greater(size_of(products[k]))
        values += PARTIAL_VECTORS * LANES
    for k in range(PARTIAL_VECTORS):
        products[k].store(partial + k * LANES)
        x = size_of(products[k])
        is_far = is_far | tiny.greater(x) | ~Vec[double].splat(INFINITY).greater(x)
    return -1 if is_far.any() else counted.sum()


cdef inline double product_of_modest(const double* partial) noexcept nogil:
    """0 unless they are so near to 1 that no order of multiplying can leave the normal doubles."""
    cdef Vec[double] product = Vec[double].splat(1), x
    cdef Mask[double] is_far = Mask[double].none()
    cdef double[MAX_WORDS] lanes
    cdef double result = 1
    cdef index_t i
    for i in range(PARTIAL_VECTORS):
        x = Vec[double].load(partial + i * LANES)
        is_far = (is_far | size_of(x).greater(Vec[double].splat(2.0 ** 30))
                  | Vec[double].splat(2.0 ** -30).greater(size_of(x)))
        product = product * x
    product.store(&lanes[0])
    for i in range(LANES):
        result *= lanes[i]
    return 0 if is_far.any() else result


cdef bint take_factors(const Accumulation* a, Reader* r, index_t which, States to) noexcept nogil:
    """False if the row needs the accumulator for each value."""
    cdef const Operand* operand = &a.source.operands[VALUES]
    cdef const char* line = operand.data + offset_of(&operand.slices, r.slices.start + which)
    cdef index_t n = r.positions.count, count
    cdef double[(PARTIAL_VECTORS + 1) * MAX_WORDS] partial
    if not are_bare_floats(a):
        read_block(a, r, which)
        count = multiply_out(<const double*>r.samples.bits, n, &partial[0])
    elif operand.itemsize == 4:
        count = multiply_out(<const float*>line + r.positions.start, n, &partial[0])
    else:
        count = multiply_out(<const double*>line + r.positions.start, n, &partial[0])
    if count < 0:
        return False
    cdef double whole = product_of_modest(&partial[0]) if n == a.length else 0
    if whole:  # The state is still empty.
        reals_at(to, 0)[0], reals_at(to, 1)[0] = count, whole
        return True
    Vec[double].splat(NAN).store(&partial[PARTIAL_VECTORS * LANES])
    a.loops.take_row(NULL, to, Samples(<int64_t*>&partial[0], <int64_t*>&partial[0], 0),
                     Span(0, PARTIAL_VECTORS * LANES))
    reals_at(to, 0)[0] += count - PARTIAL_VECTORS * LANES
    return True
