# The last step of sigma clipping: a copy of the values, with NaN for those that are not kept.

cdef enum:
    BLANKED, GIVEN, LEAST, MOST, GIVEN_WHERE, GIVEN_MASK, BLANKING_OPERANDS

cdef struct Blanking:
    Iteration iteration
    double nodata  # NaN if there is none.
    bint is_single
    int masks


cdef inline void blank_as(cython.floating nodata, char** at, const index_t* strides,
                          index_t count) noexcept nogil:
    cdef cython.floating* to = <cython.floating*>at[BLANKED]
    cdef const cython.floating* x = <const cython.floating*>at[GIVEN]
    cdef const cython.floating* least = <const cython.floating*>at[LEAST]
    cdef const cython.floating* most = <const cython.floating*>at[MOST]
    cdef cython.floating low = least[0], high = most[0], nan = NAN
    cdef index_t size = sizeof(cython.floating), i
    cdef bint is_dense = strides[BLANKED] == strides[GIVEN] == size
    if is_dense and strides[LEAST] == strides[MOST] == size:
        for i in range(count):
            to[i] = x[i] if (x[i] >= least[i]) & (x[i] <= most[i]) & (x[i] != nodata) else nan
    elif is_dense and strides[LEAST] == strides[MOST] == 0:
        for i in range(count):
            to[i] = x[i] if (x[i] >= low) & (x[i] <= high) & (x[i] != nodata) else nan
    else:
        for i in range(count):
            x = <const cython.floating*>(at[GIVEN] + i * strides[GIVEN])
            low = (<const cython.floating*>(at[LEAST] + i * strides[LEAST]))[0]
            high = (<const cython.floating*>(at[MOST] + i * strides[MOST]))[0]
            to = <cython.floating*>(at[BLANKED] + i * strides[BLANKED])
            to[0] = x[0] if (x[0] >= low) & (x[0] <= high) & (x[0] != nodata) else nan


cdef inline void blank_masked(cython.floating nan, char** at, const index_t* strides,
                              index_t count) noexcept nogil:
    cdef cython.floating* to
    cdef index_t i
    for i in range(count):
        to = <cython.floating*>(at[BLANKED] + i * strides[BLANKED])
        to[0] = to[0] if ((at[GIVEN_WHERE][i * strides[GIVEN_WHERE]] != 0)
                          & (at[GIVEN_MASK][i * strides[GIVEN_MASK]] == 0)) else nan


cdef void blank_some(const void* work, char** at, const index_t* strides,
                     index_t count) noexcept nogil:
    cdef const Blanking* b = <const Blanking*>work
    if b.is_single:
        blank_as[float](<float>b.nodata, at, strides, count)
    else:
        blank_as[double](b.nodata, at, strides, count)
    if b.masks and b.is_single:
        blank_masked[float](NAN, at, strides, count)
    elif b.masks:
        blank_masked[double](NAN, at, strides, count)


def blank(tuple operands, double nodata, /):
    """The operands are the result, the values, their bounds, and perhaps `where` and a mask."""
    cdef Blanking b
    cdef void* arrays[BLANKING_OPERANDS]
    cdef void* dtypes[BLANKING_OPERANDS]
    cdef uint32_t[BLANKING_OPERANDS] flags
    cdef int count = len(operands), i
    b.nodata, b.is_single, b.masks = nodata, operands[BLANKED].itemsize < 8, count - GIVEN_WHERE
    dtype = cnp.PyArray_DescrFromType(cnp.NPY_FLOAT if b.is_single else cnp.NPY_DOUBLE)
    for i in range(count):
        arrays[i], dtypes[i] = <void*>operands[i], <void*>dtype if i < GIVEN_WHERE else NULL
        flags[i] = (OUTPUT_FLAGS if i == BLANKED else INPUT_FLAGS) | ALIGNED_FLAG
    iterate(&b.iteration, new_iterator(count, arrays, flags, dtypes), blank_some, dtype.itemsize,
            MAX_ITERATORS, BLANKED, False)
