# What the sums, moments and extrema share. Each block of a slice gives a partial result, and
# those are merged in order. Blocks depend on the shape alone, so the threads cannot change a sum.

cdef enum Statistic:
    TALLY, SUM, MEAN, VAR, STD, MIN, MAX, ARGMIN, ARGMAX

cdef enum:
    MAX_COLUMNS = 1024
    PARTIAL_ROWS = 4

# For some slices: the count of values, and two numbers whose meaning depends on the statistic.
# A sum and its rounding error; a mean and the sum of squares about it; or a key and its position.
cdef struct Partials:
    double* count
    double* first
    double* second
    double* drift  # What a mean is off by. Kept apart, so that a large mean costs no digits.

cdef struct Summary:
    Job job
    Statistic statistic
    double ddof
    double unit  # A power of two that the values are multiplied by.
    bint result_is_float, has_missing, overflowed
    bint is_bare  # Whether bare_extrema.pxi does the work.
    bint by_columns  # Whether a lane holds a slice, or a vector is part of one.
    index_t width, task_size  # Slices in a block, and parts in a task.
    index_t rows, part_rows, parts  # Positions in a block and in a task, and tasks along a slice.
    double* of_parts  # Partials of all slices, for each part, if there are several.

# A worker's memory, and the block that it is at.
cdef struct Reader:
    Span slices, positions
    index_t pitch
    void* panel
    void* keys
    double* values
    Lookahead ahead


cdef inline Span even_part(Span whole, index_t size, index_t which) noexcept nogil:
    """The last part takes the rest too, so that none is shorter than a vector."""
    cdef index_t start = which * size
    cdef index_t left = whole.count - start
    return Span(whole.start + start, size if left >= 2 * size else left)


cdef inline Partials partials_at(double* memory, index_t size) noexcept nogil:
    return Partials(memory, memory + size, memory + 2 * size, memory + 3 * size)
