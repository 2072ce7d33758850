# The start and end of a call from Python.

from nanstats._cy.core.integers cimport index_t
from nanstats._cy.core.objects cimport refusals
from nanstats._cy.threads cimport BAD_WEIGHTS, NO_MEMORY, RUNNING, Call, Worker, end_call, share_out

cdef extern from *:
    int raise_pending "-!!PyErr_Occurred"() except -1
    # In a shorter call, giving up the GIL would be a large part of the time.
    const double SECONDS_WITH_GIL "2e-6"


cdef inline int __fastcall conclude(Call* call) except -1:
    end_call(call)
    if call.status != RUNNING:
        raise_pending()  # What a signal handler raised.
        if call.status == NO_MEMORY:
            raise MemoryError("nanstats could not allocate scratch memory")
        raise ValueError(refusals[call.status - BAD_WEIGHTS])
    return 0


cdef inline int __fastcall run_tasks_on(int threads, Call* call, double seconds, index_t count,
                                        Worker worker, void* work) except -1:
    """Share out the tasks of a call that was begun for `seconds` of work, and conclude it."""
    if seconds < SECONDS_WITH_GIL:
        share_out(call, threads, count, worker, work)
    else:
        with nogil:
            share_out(call, threads, count, worker, work)
    return conclude(call)


cdef inline int run_tasks(Call* call, double seconds, index_t count, Worker worker,
                          void* work) except -1:
    return run_tasks_on(call.threads, call, seconds, count, worker, work)
