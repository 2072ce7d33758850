"""How many threads a call gets, how they share its tasks, and how it is stopped."""

from cython.parallel cimport parallel, threadid
from libc.limits cimport INT_MAX
from libc.math cimport INFINITY
from posix.time cimport CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID, clock_gettime, timespec

include "contention.pxi"

cdef extern from *:
    """
    #include <dlfcn.h>
    #include <pthread.h>
    static thread_local int sharers = 1;
    #ifdef _OPENMP
    #define OPENMP_VERSION _OPENMP
    #else
    #define OPENMP_VERSION 0
    #define omp_get_max_threads() 1
    #define omp_get_num_procs() 1
    #endif
    // A forked child would wait for ever on libgomp's threads. LLVM's runtime sees to itself.
    #if defined(_OPENMP) && !defined(KMP_VERSION_MAJOR)
    #define FORKS_SAFELY 0
    #else
    #define FORKS_SAFELY 1
    #endif
    #define find_pause() dlsym(RTLD_DEFAULT, "omp_pause_resource_all")
    """
    int OPENMP_VERSION, sharers
    int omp_get_max_threads() noexcept nogil
    int omp_get_num_procs() noexcept nogil
    bint FORKS_SAFELY
    void* find_pause()
    int pthread_atfork(void (*before)() noexcept nogil, void* parent,
                       void (*child)() noexcept nogil)
    ctypedef struct pthread_t:
        pass
    ctypedef struct pthread_attr_t:
        pass
    int pthread_attr_init(pthread_attr_t*) noexcept nogil
    int pthread_attr_setstacksize(pthread_attr_t*, size_t) noexcept nogil
    int pthread_attr_destroy(pthread_attr_t*) noexcept nogil
    int pthread_create(pthread_t*, pthread_attr_t*, void* (*start)(void*) noexcept nogil,
                       void* argument) noexcept nogil
    int pthread_join(pthread_t, void** result) noexcept nogil
    # Without `except`, a handler's exception stays pending until the kernel has unwound.
    int PyErr_CheckSignals() noexcept
    unsigned long thread_ident "PyThread_get_thread_ident"() noexcept nogil

# It is looked up, not linked: another library may have loaded a libgomp that is too old to have it.
ctypedef int (*Pause)(int kind) noexcept nogil
cdef Pause pause_threads = <Pause>find_pause()
cdef int PAUSE_SOFTLY = 1

cdef double SECONDS_PER_THREAD = 20e-6
cdef double POLL_SECONDS = 0.03

# Longer calls gain from threads even on a busy machine.
cdef double SHORT_CALL_SECONDS = 0.02

cdef Py_ssize_t threads_in_use = 0
cdef int ceiling = INT_MAX
cdef int forced = 0

openmp_version = OPENMP_VERSION


cdef inline double clock(int which) noexcept nogil:
    cdef timespec now
    clock_gettime(which, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef int allowed_threads() noexcept nogil:
    return max(1, min(omp_get_max_threads(), omp_get_num_procs(), ceiling) // sharers)


cdef void begin_call(Call* call, double seconds) noexcept nogil:
    """Reserve threads for work that would take one thread about `seconds`."""
    cdef int allowed, wanted
    cdef Py_ssize_t others
    call[0] = Call(status=RUNNING, threads=1, reserved=0, caller=thread_ident(), next_poll=0)
    if forced:
        call.threads = forced
    elif seconds >= 2 * SECONDS_PER_THREAD:
        allowed = allowed_threads()
        wanted = <int>min(<double>allowed, seconds / SECONDS_PER_THREAD)
        if wanted > 1 and seconds < SHORT_CALL_SECONDS:
            wanted = min(wanted, free_cores(clock(CLOCK_MONOTONIC)))
        others = atomic_add(&threads_in_use, wanted)
        call.threads = max(1, min(wanted, allowed - others))
        atomic_add(&threads_in_use, call.threads - wanted)
        call.reserved = call.threads


cdef void defer_signals(Call* call) noexcept nogil:
    """Let a call that was begun run to its end, so that it leaves no array half written."""
    call.next_poll = INFINITY


cdef void end_call(Call* call) noexcept nogil:
    if call.reserved:
        atomic_add(&threads_in_use, -call.reserved)


cdef bint stopped(Call* call) noexcept nogil:
    """Whether the call has failed. On the caller's thread, also runs signal handlers."""
    cdef double now
    if atomic_get(&call.status) == RUNNING and thread_ident() == call.caller:
        now = clock(CLOCK_MONOTONIC)
        if now > call.next_poll:
            if call.next_poll:
                with gil:
                    if PyErr_CheckSignals():
                        atomic_set(&call.status, INTERRUPTED)
            call.next_poll = now + POLL_SECONDS
    return atomic_get(&call.status) != RUNNING


cdef bint claim(Tasks* tasks, Py_ssize_t* task) noexcept nogil:
    """Take the next task, unless there is none or the call has failed."""
    if tasks.is_shared:
        task[0] = atomic_add(&tasks.next, 1)
    else:
        task[0], tasks.next = tasks.next, tasks.next + 1
    if task[0] >= tasks.count or (task[0] and stopped(tasks.call)):
        return False
    if tasks.is_shared and thread_ident() == tasks.call.caller:
        tasks.done_by_caller += 1
    return True


cdef void share_out(Call* call, int threads, Py_ssize_t count, Worker worker,
                    void* work) noexcept nogil:
    """Run `worker` on up to `threads` threads, which claim the `count` tasks between them."""
    cdef Tasks tasks = Tasks(call, threads > 1 and count > 1, count, 0, 0)
    cdef double started, now, alone
    cdef double[1] busy  # An array is shared with the region; a scalar would be private.
    if atomic_get(&call.status) != RUNNING:
        return
    if not tasks.is_shared:
        worker(work, &tasks)
        return
    started = clock(CLOCK_MONOTONIC)
    # Even for few tasks the team keeps its size: libgomp ends the threads that a region omits.
    with parallel(num_threads=threads):
        if threadid() == 0:
            busy[0] = clock(CLOCK_THREAD_CPUTIME_ID)
        if threadid() < count:
            worker(work, &tasks)
        if threadid() == 0:
            busy[0] = clock(CLOCK_THREAD_CPUTIME_ID) - busy[0]
    now = clock(CLOCK_MONOTONIC)
    alone = busy[0] * count / max(1, tasks.done_by_caller)
    record_region(now, threads, alone - (now - started))


cdef struct Errand:
    Worker worker
    void* work
    Tasks* tasks


cdef void* run_errand(void* argument) noexcept nogil:
    cdef Errand* errand = <Errand*>argument
    errand.worker(errand.work, errand.tasks)
    return NULL


cdef void run_on_large_stack(Worker worker, void* work, Tasks* tasks) noexcept nogil:
    """Run `worker` in a new thread with a stack of 8 MiB, and wait for it."""
    cdef Errand errand = Errand(worker, work, tasks)
    cdef pthread_attr_t attributes
    cdef pthread_t thread
    pthread_attr_init(&attributes)
    pthread_attr_setstacksize(&attributes, 8 << 20)
    if pthread_create(&thread, &attributes, run_errand, &errand):
        atomic_set(&tasks.call.status, NO_MEMORY)
    else:
        pthread_join(thread, NULL)
    pthread_attr_destroy(&attributes)


cdef void before_fork() noexcept nogil:
    if not FORKS_SAFELY and pause_threads != NULL and ceiling > 1:
        pause_threads(PAUSE_SOFTLY)


cdef void after_fork() noexcept nogil:
    global ceiling, threads_in_use
    threads_in_use = 0
    if not FORKS_SAFELY and pause_threads == NULL:
        ceiling = 1


def configure(int most_threads):
    """Cap the threads of every call and prepare for forks. Called once, at import."""
    global ceiling
    ceiling = most_threads
    if pthread_atfork(before_fork, NULL, after_fork):
        raise MemoryError("no memory to register nanstats' fork handlers")


def max_threads():
    """The most threads that a call from this thread would use now."""
    return allowed_threads()


def share_with(int tasks):
    """Calls from this thread get one in `tasks` of the threads. Returns the number before."""
    global sharers
    before, sharers = sharers, tasks
    return before


def force(int threads):
    """For tests: use this many threads whatever the work and the machine; 0 undoes it."""
    global forced
    forced = threads
