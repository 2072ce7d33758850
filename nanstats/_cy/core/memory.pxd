# Scratch memory, which belongs to a call.

from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from libc.string cimport memset

from nanstats._cy.core.integers cimport ceil_div, index_t, round_up
from nanstats._cy.core.vectors cimport VEC_BYTES
from nanstats._cy.threads cimport NO_MEMORY, Call, atomic_set

cdef extern from "<sys/mman.h>":
    """
    #ifdef MADV_HUGEPAGE
    #define prefer_huge_pages(start, size) madvise(start, size, MADV_HUGEPAGE)
    #else
    #define prefer_huge_pages(start, size)
    #endif
    """
    void prefer_huge_pages(void* start, size_t size) noexcept nogil

# Each thread's reserve spares small calls a malloc. It is not on the stack, because a call must
# run in a thread that has only 64 KiB of that. Under AddressSanitizer it is empty, so that each
# allocation has its own bounds.
cdef extern from *:
    """
    #ifdef __SANITIZE_ADDRESS__
    struct Reserve { bool is_lent; char memory[1]; };
    #else
    struct Reserve { bool is_lent; char memory[36 << 10]; };
    #endif
    static thread_local Reserve thread_reserve;
    """
    ctypedef struct Reserve:
        bint is_lent
        char[1] memory
    Reserve thread_reserve

cdef enum:
    CACHE_LINE = 64
    HUGE_PAGE = 2 << 20
    # Bytes after an array of keys that a kernel may read or overwrite.
    SLACK = 16 * VEC_BYTES


cdef inline index_t odd_pitch(index_t columns, index_t key_size) noexcept nogil:
    """Keys per row such that the rows spread over all cache sets."""
    return (ceil_div(columns * key_size, CACHE_LINE) | 1) * (CACHE_LINE // key_size)


# Owns allocations, each of which begins with a link to the one before.
cdef struct Pool:
    Call* call
    void* newest
    bint failed
    Reserve* reserve  # Optional. It is used first.
    index_t free_bytes


cdef inline Pool new_pool(Call* call) noexcept nogil:
    return Pool(call, NULL, False, NULL, 0)


cdef inline Pool pool_with_reserve(Call* call) noexcept nogil:
    cdef Reserve* reserve = &thread_reserve
    if reserve.is_lent:  # A signal handler has called nanstats from within a call.
        return new_pool(call)
    reserve.is_lent = True
    return Pool(call, NULL, False, reserve, sizeof(reserve.memory))


cdef inline void* __fastcall allocate(Pool* pool, index_t size) noexcept nogil:
    """Aligned memory followed by `SLACK`. A failure marks the pool and stops the call."""
    cdef void** block
    size += CACHE_LINE + SLACK
    if size <= pool.free_bytes:
        pool.free_bytes -= size
        return <void*>round_up(<index_t>(pool.reserve.memory + pool.free_bytes), CACHE_LINE)
    block = <void**>PyMem_RawMalloc(sizeof(void*) + size)
    if block == NULL:
        pool.failed = True
        atomic_set(&pool.call.status, NO_MEMORY)
        return NULL
    if size >= 2 * HUGE_PAGE:  # Small pages are slow to fault in and to free.
        prefer_huge_pages(<void*>round_up(<index_t>block, HUGE_PAGE), (size - HUGE_PAGE) & -4096)
    block[0] = pool.newest
    pool.newest = block
    return <void*>round_up(<index_t>(block + 1), CACHE_LINE)


cdef inline void* allocate_zeros(Pool* pool, index_t size) noexcept nogil:
    cdef void* memory = allocate(pool, size)
    return memory if memory == NULL else memset(memory, 0, size)


cdef inline void release(Pool* pool) noexcept nogil:
    cdef void* block
    if pool.reserve != NULL:
        pool.reserve.is_lent = False
    while pool.newest != NULL:
        block = pool.newest
        pool.newest = (<void**>block)[0]
        PyMem_RawFree(block)
