# One matrix at a time, through LAPACK if it is large; and the entry for all determinants.

from threading import get_ident, main_thread

from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer

ctypedef void (*Getrf)(int* rows, int* columns, double* entries, int* pitch, int* pivots,
                       int* info) noexcept nogil

cdef enum:
    # From here on, LAPACK uses threads of its own.
    THREADED_ORDER = 100
    # Up to here, a call of LAPACK costs more than the work.
    LARGEST_SMALL_COMPLEX_ORDER = 16

ctypedef double complex complex_t
ctypedef fused entry_t:
    double
    complex_t

cdef Getrf[3] getrf_by_parts = [NULL, NULL, NULL]


cdef inline bint is_small(const Matrices* m) noexcept nogil:
    return m.order <= (<int>LARGEST_SMALL_ORDER if m.parts == 1 else LARGEST_SMALL_COMPLEX_ORDER)


cdef int find_lapack(int parts) except -1:
    if getrf_by_parts[parts] == NULL:
        from scipy import LowLevelCallable
        from scipy.linalg import cython_lapack
        found = LowLevelCallable.from_cython(cython_lapack, "dgetrf" if parts == 1 else "zgetrf")
        getrf_by_parts[parts] = <Getrf>PyCapsule_GetPointer(
            found.function, PyCapsule_GetName(found.function))
    return 0


cdef inline double size_of(entry_t x) noexcept nogil:
    if entry_t is double:
        return fabs(x)
    else:
        return fabs(x.real) + fabs(x.imag)


cdef void factor_alone(entry_t* corner, index_t order, int* pivots) noexcept nogil:
    """Like `getrf`, with the bits of `factor_lanes`. It is for what cannot fill lanes."""
    cdef index_t left, best, i, j
    cdef entry_t factors[LARGEST_SMALL_ORDER]
    cdef entry_t* column
    cdef entry_t divisor, above
    cdef double largest, size
    for left in range(order, 0, -1):
        best, largest = 0, size_of(corner[0])
        for i in range(1, left):
            size = size_of(corner[i])
            best, largest = i if size > largest else best, max(largest, size)
        pivots[order - left] = order - left + best + 1
        for j in range(left):
            column = corner + j * order
            column[0], column[best] = column[best], column[0]
        divisor = corner[0] if largest else 1
        for i in range(1, left):
            factors[i] = corner[i] / divisor
        for j in range(1, left):
            column = corner + j * order
            above = column[0]
            for i in range(1, left):
                column[i] -= factors[i] * above
        corner += order + 1


cdef void load_columns(const Source* source, index_t which, index_t order,
                       int64_t* to) noexcept nogil:
    """In Fortran's order. `determinants` has left the two axes of a matrix unmerged."""
    cdef const Operand* all = &source.operands[VALUES]
    cdef Operand one
    one.data = all.data + offset_of(&all.slices, which)
    one.end, one.itemsize = all.end, all.itemsize
    one.slices.ndim = one.positions.ndim = 1
    one.slices.shape[0] = one.positions.shape[0] = order
    one.positions.strides[0] = all.positions.strides[0]
    one.slices.strides[0] = all.positions.strides[1]
    fetch_operand(&one, False, Span(0, order), Span(0, order), to, order, 0)
    make_native(source, to, order * order)
    make_doubles(source, to, order * order)


cdef void store_pivots(const Matrices* m, index_t which, const double* entries, const int* pivots,
                       int64_t exponent, double real) noexcept nogil:
    cdef double imaginary = 0, size
    cdef double[2] result
    cdef const double* pivot
    cdef int excess
    cdef index_t i
    for i in range(m.order):
        pivot = entries + i * (m.order + 1) * m.parts
        if pivots[i] != i + 1:
            real, imaginary = -real, -imaginary
        if m.parts == 1:
            real *= pivot[0]
        else:
            real, imaginary = (real * pivot[0] - imaginary * pivot[1],
                               real * pivot[1] + imaginary * pivot[0])
        excess = max(exponent_of(real), exponent_of(imaginary))
        if excess != NO_EXPONENT:
            real, imaginary = scaled(real, -excess), scaled(imaginary, -excess)
            exponent += excess
    if m.parts == 1:
        store_products(m, Span(which, 1), &real, &exponent)
        return
    if m.logarithms == NULL:
        result[:] = [scaled(real + 0.0, exponent), scaled(imaginary + 0.0, exponent)]
    else:
        size = hypot(real, imaginary)
        result[0] = logarithm(size, exponent)
        store_reals(m, m.logarithms, Span(which, 1), result)
        result[:] = [real / size if size else 0, imaginary / size if size else 0]
    store_reals(m, m.values, Span(2 * which, 2), result)


cdef void work_on_large_matrices(void* work, Tasks* tasks) noexcept nogil:
    cdef Matrices* m = <Matrices*>work
    cdef index_t lanes = Vec[int64_t].lanes(), entries = m.order * m.order, i
    cdef Pool pool = pool_with_reserve(tasks.call)
    cdef int64_t* matrix = <int64_t*>allocate(&pool, entries * m.parts * sizeof(double))
    cdef int64_t* part = <int64_t*>allocate(&pool, entries * (m.parts - 1) * sizeof(double))
    cdef int* pivots = <int*>allocate(&pool, m.order * sizeof(int))
    cdef TaskQueue todo = new_task_queue(tasks, m.count, m.task_size, 1)
    cdef int order = m.order, info
    cdef int64_t health, exponent
    cdef Span now
    while not pool.failed and advance(&todo, &now):
        load_columns(&m.real, now.start, order, matrix)
        if m.parts == 2:
            load_columns(&m.imaginary, now.start, order, part)
            for i in range(entries - 1, -1, -1):
                matrix[2 * i], matrix[2 * i + 1] = matrix[i], part[i]
        Vec[int64_t].splat(0).store(matrix + entries * m.parts)
        health = health_of(matrix, ceil_div(entries * m.parts, lanes), lanes).greatest()
        exponent = 0
        if health == WILD:
            exponent = equilibrate(m, <double*>matrix, m.parts, order * m.parts, pivots)
        if is_small(m) and m.parts == 1:
            factor_alone(<double*>matrix, order, pivots)
        elif is_small(m):
            factor_alone(<complex_t*>matrix, order, pivots)
        else:
            getrf_by_parts[m.parts](&order, &order, <double*>matrix, &order, pivots, &info)
        store_pivots(m, now.start, <double*>matrix, pivots, exponent,
                     NAN if health == HAS_NAN else 1)
    release(&pool)


cdef void work_with_threaded_lapack(void* work, Tasks* tasks) noexcept nogil:
    """Its threaded code takes more of the stack than any thread but the main one need have."""
    run_on_large_stack(work_on_large_matrices, work, tasks)


cdef void set_matrices(Source* source, cnp.ndarray a, bint merges) noexcept:
    cdef Operand* operand = &source.operands[VALUES]
    cdef uint64_t last_two = 3ULL << (cnp.PyArray_NDIM(a) - 2)
    cdef AxisOrder batch, entries
    cdef int i
    describe(source, a)
    order_axes(&batch, a, ~last_two, False)
    order_axes(&entries, a, last_two, False)
    plan_operand(operand, a, &batch, &entries, NULL)
    for i in range(0 if merges else 2):
        operand.positions.strides[i] = cnp.PyArray_STRIDE(a, entries.axes[i])


def determinants(cnp.ndarray a, cnp.dtype dtype, bint as_logarithms, /):
    """Of square matrices that have entries. Returns a tuple of one or two arrays."""
    cdef Matrices m
    cdef int batch_axes = cnp.PyArray_NDIM(a) - 2
    cdef cnp.ndarray values, logarithms = None
    cdef Worker worker = work_on_large_matrices
    cdef double seconds
    m.order, m.parts = cnp.PyArray_DIM(a, batch_axes), 2 if dtype.kind == b"c" else 1
    m.count = cnp.PyArray_SIZE(a) // (m.order * m.order)
    cdef bint in_lanes = is_small(&m) and m.parts == 1 and (m.order < 16 or m.count > 1)
    m.is_single = dtype.itemsize == 4 * m.parts
    set_matrices(&m.real, a.real if m.parts == 2 else a, in_lanes)
    if m.parts == 2:
        set_matrices(&m.imaginary, a.imag, False)
    if not is_small(&m):
        find_lapack(m.parts)
    values = cnp.PyArray_EMPTY(batch_axes, cnp.PyArray_DIMS(a), dtype.type_num, 0)
    m.values, m.logarithms = cnp.PyArray_BYTES(values), <char*>NULL
    if as_logarithms:
        logarithms = cnp.PyArray_EMPTY(batch_axes, cnp.PyArray_DIMS(a),
                                       cnp.NPY_FLOAT if m.is_single else cnp.NPY_DOUBLE, 0)
        m.logarithms = cnp.PyArray_BYTES(logarithms)
    seconds = m.order * m.order * (m.order + 16.0) * m.parts * (2e-11 if in_lanes else 2e-10)
    m.task_size = round_up(<index_t>(2e-5 / seconds) + 1,
                           matrices_at_once(m.order) if in_lanes else 1)
    seconds *= m.count
    if in_lanes:
        worker = work_on_small_matrices
    elif m.order >= THREADED_ORDER and get_ident() != main_thread().ident:
        worker = work_with_threaded_lapack
    begin_call(&m.call, seconds if m.order < THREADED_ORDER else 0)
    run_tasks(&m.call, seconds, ceil_div(m.count, m.task_size), worker, &m)
    return (values, logarithms) if as_logarithms else (values,)
