# The shortcut for small, plain calls. It returns None for any other, before it does any work.

from nanstats._rules.dtypes import QUICK_SUMMARY_DTYPES
from nanstats._rules.messages import complain_of_empty

cdef list summary_dtypes = QUICK_SUMMARY_DTYPES


def quick_summary(a, str statistic, axis, keepdims, where, ddof, /):
    cdef Summary s
    cdef Reduced r
    cdef cnp.ndarray values = plain_or_masked(a)
    cdef tuple dtypes
    cdef bint is_float
    if values is None or cnp.PyArray_TYPE(values) >= len(summary_dtypes) or type(ddof) is not int:
        return None
    dtypes, is_float = <tuple>summary_dtypes[cnp.PyArray_TYPE(values)], values.descr.kind == b"f"
    s.statistic, s.ddof = statistic_numbers[statistic], ddof
    if dtypes is None or dtypes[s.statistic] is None or not set_plain_slices(
        &s.job, &r, values, axis, keepdims, where, None, is_float, s.statistic >= ARGMIN
    ):
        return None
    if not is_float and operand_count(&s.job.source) > 1 and s.job.source.bits == 64:
        return None  # No key is left for a missing value.
    if (s.statistic == TALLY and not may_be_missing(&s.job.source)
            and cnp.PyArray_SIZE(values) > 1 << 17):
        return None  # Nothing need be read.
    result = run_plainly(<Run>run_summary, &s.job, &r, values, <cnp.dtype>dtypes[s.statistic], -1,
                         s.statistic != TALLY)
    if s.job.any_empty:
        complain_of_empty(statistic)
    return result
