cdef enum Status:
    RUNNING
    INTERRUPTED
    NO_MEMORY
    BAD_WEIGHTS
    UNFIT  # A result does not fit an integer dtype.
    UNMARKED  # It is NaN, and no integer stands for that.

# One call from Python.
cdef struct Call:
    int status
    int threads, reserved
    unsigned long caller
    double next_poll

# Numbered tasks that the workers of one parallel region share out.
cdef struct Tasks:
    Call* call
    bint is_shared
    Py_ssize_t count, next, done_by_caller

ctypedef void (*Worker)(void* work, Tasks* tasks) noexcept nogil

cdef extern from *:
    """
    #define atomic_add(target, amount) __atomic_fetch_add(target, amount, __ATOMIC_RELAXED)
    #define atomic_get(target) __atomic_load_n(target, __ATOMIC_RELAXED)
    #define atomic_set(target, value) __atomic_store_n(target, value, __ATOMIC_RELAXED)
    """
    Py_ssize_t atomic_add(Py_ssize_t* target, Py_ssize_t amount) noexcept nogil
    Py_ssize_t atomic_get(...) noexcept nogil
    void atomic_set(...) noexcept nogil

cdef void begin_call(Call* call, double seconds) noexcept nogil
cdef void defer_signals(Call* call) noexcept nogil
cdef void end_call(Call* call) noexcept nogil
cdef bint stopped(Call* call) noexcept nogil
cdef void share_out(Call* call, int threads, Py_ssize_t count, Worker worker,
                    void* work) noexcept nogil
cdef void run_on_large_stack(Worker worker, void* work, Tasks* tasks) noexcept nogil
cdef bint claim(Tasks* tasks, Py_ssize_t* task) noexcept nogil
