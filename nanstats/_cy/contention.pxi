# A parallel region ends only when all its threads have run, and OpenMP's threads spin meanwhile.
# If one must share a core, that costs milliseconds: far more than a short call could gain.
# Two things keep short calls from asking for cores that are taken. Races here are harmless.

from libc.stdio cimport sscanf
from posix.fcntl cimport O_RDONLY, open
from posix.unistd cimport close, read

cdef extern from "unistd.h":
    int _SC_NPROCESSORS_ONLN
    long sysconf(int name) noexcept nogil

# First, Linux tells how many threads are running. Ours are among them while they spin, which
# they surely do just after a region and surely do not long after it.
cdef double SURELY_SPINNING = 0.001, SURELY_ASLEEP = 0.015

# Second, for load that this count hides, the time that threads saved or lost is booked as credit.
# While that is negative, calls stay serial and a share of the passing time pays it back.
cdef double MOST_CREDIT = 0.01, MOST_DEBT = 0.02, REPAID_SHARE = 0.02

cdef long cores = sysconf(_SC_NPROCESSORS_ONLN)
cdef double region_ended = 0, credit_then = 0, counted_at = 0
cdef int last_team = 1, free_then = 1


cdef int running_threads() noexcept nogil:
    cdef char[128] text
    cdef int file = open("/proc/loadavg", O_RDONLY), running = 1
    if file >= 0:
        text[max(0, read(file, text, sizeof(text) - 1))] = 0
        close(file)
        sscanf(text, "%*s %*s %*s %d", &running)
    return running


cdef inline double credit(double now) noexcept nogil:
    return min(credit_then + REPAID_SHARE * (now - region_ended), MOST_CREDIT)


cdef int free_cores(double now) noexcept nogil:
    """Cores that a short call can count on, its own included."""
    global counted_at, free_then
    cdef bint spinning = now - region_ended < SURELY_SPINNING
    if credit(now) <= 0:
        return 1
    if (spinning or now - region_ended > SURELY_ASLEEP) and (
        now - counted_at > (0.02 if spinning else 0.001)
    ):
        counted_at = now
        free_then = cores - running_threads() + (last_team if spinning else 1)
    return max(1, free_then)


cdef void record_region(double now, int team, double saved) noexcept nogil:
    global credit_then, region_ended, last_team
    credit_then = max(credit(now) + saved, -MOST_DEBT)
    region_ended, last_team = now, team
