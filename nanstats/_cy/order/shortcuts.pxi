# The shortcuts. Each returns None for whatever is not plainly valid, before it does any work.

from nanstats._rules.dtypes import WeakNumbers
from nanstats._rules.messages import complain_of_empty
from nanstats._rules.methods import METHODS
from nanstats._rules.plan import STD_PER_MAD

cdef enum:
    MAX_QUICK_QUANTILES = 128


cdef class QuickMethod:
    cdef Method method
    cdef bint interpolates

    def __init__(self, method):
        self.method, self.interpolates = as_method(tuple(method)), method.interpolates


cdef dict quick_methods = {name: QuickMethod(row) for name, row in METHODS.items()}


cdef bint read_number(item, double q_scale, double* q) noexcept:
    cdef int overflow
    if type(item) is float or type(item) is float64_type:
        q[0] = PyFloat_AS_DOUBLE(item)
        return True
    if type(item) is int and q_scale != 1:  # An integer quantile has its own dtype rule.
        q[0] = PyLong_AsLongAndOverflow(item, &overflow)
        return True
    return False


cdef index_t read_numbers(q, double q_scale, double* numbers) noexcept:
    """The length of a short list, tuple or float64 vector; 0 to decline."""
    cdef index_t n, i
    if cnp.PyArray_CheckExact(q):
        n = cnp.PyArray_SIZE(<cnp.ndarray>q)
        if (cnp.PyArray_NDIM(<cnp.ndarray>q) != 1 or not cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>q)
                or cnp.PyArray_TYPE(<cnp.ndarray>q) != cnp.NPY_DOUBLE
                or n > MAX_QUICK_QUANTILES):
            return 0
        memcpy(numbers, cnp.PyArray_DATA(<cnp.ndarray>q), n * sizeof(double))
        return n
    if type(q) is not list and type(q) is not tuple and type(q) is not WeakNumbers:
        return 0
    i = 0
    for item in q:
        if i == MAX_QUICK_QUANTILES or not read_number(item, q_scale, numbers + i):
            return 0
        i += 1
    return i


cdef int run_as_job(Job* job) except -1:
    return run(<OrderJob*>job)


cdef reduce_plainly(OrderJob* job, cnp.ndarray values, tuple arguments, const Places* at,
                    cnp.dtype dtype, index_t rows, bint skips_nan):
    """Follows `clear_options`, and whatever sets the statistic."""
    a = arguments[0]
    cdef bint is_table = type(a) is table_type
    if is_table and not (skips_nan and arguments[at.where] is True and dtype.kind in b"fmM"):
        return None  # Its nulls would not act as masked entries do.
    if not set_plain_slices(job, values, arguments, at, dtype.kind == b"f", False):
        return None
    _kept_alive = set_chunks(job, a.chunks) if is_table else None
    job.source.skips_nan = skips_nan
    result = run_plainly(run_as_job, job, values, dtype, rows, True)
    if job.any_empty:
        complain_of_empty(statistics.QUANTILE)
    return result


def median_shortcut(tuple names, bint skips_nan):
    cdef Places at = places_in(names, ("overwrite_input",))

    def shortcut(tuple arguments, /):
        cdef OrderJob job
        cdef cnp.ndarray values = plain_slices(arguments[0])
        cdef tuple dtypes = dtypes_for(values)
        if dtypes is None:
            return None
        clear_options(&job)
        set_median(&job)
        return reduce_plainly(&job, values, arguments, &at, <cnp.dtype>dtypes[1], -1, skips_nan)

    return shortcut


def quantile_shortcut(tuple names, bint skips_nan, double q_scale):
    cdef Places at = places_in(names, ("q", "method", "overwrite_input"))
    cdef int q_at = names.index("q"), method_at = names.index("method")

    def shortcut(tuple arguments, /):
        cdef OrderJob job
        cdef double[MAX_QUICK_QUANTILES] numbers
        cdef Quantile[MAX_QUICK_QUANTILES] ordered
        q, method = arguments[q_at], arguments[method_at]
        cdef cnp.ndarray values = plain_slices(arguments[0])
        cdef tuple dtypes = dtypes_for(values)
        cdef bint is_scalar = read_number(q, q_scale, numbers)
        cdef index_t n = 1 if is_scalar else read_numbers(q, q_scale, numbers), i
        cdef QuickMethod chosen = quick_methods.get(method) if type(method) is str else None
        if dtypes is None or chosen is None or n == 0:
            return None
        for i in range(n):
            numbers[i] /= q_scale
            if not 0 <= numbers[i] <= 1:
                return None
        clear_options(&job)
        set_quantiles(&job, ordered, numbers, n)
        job.method, job.interpolates, job.median = chosen.method, chosen.interpolates, False
        is_weak = is_scalar and type(q) is not float64_type
        dtype = dtypes[0 if not chosen.interpolates else 1 if is_weak else 2]
        result = reduce_plainly(&job, values, arguments, &at, <cnp.dtype>dtype,
                                -1 if is_scalar else n, skips_nan)
        if result is not None and not is_scalar and type(q) is WeakNumbers and chosen.interpolates:
            return result.astype(dtypes[1], copy=False)
        return result

    return shortcut


cdef describe_plainly(tuple arguments, const Places* at, const Robust* options):
    cdef OrderJob job
    cdef cnp.ndarray values = plain_or_masked(arguments[0])
    cdef tuple dtypes = dtypes_for(values)
    if dtypes is None or values.descr.kind in b"mM" or cnp.PyArray_SIZE(values) > 1 << 15:
        return None
    clear_options(&job)
    set_robust(&job, options)
    return reduce_plainly(&job, values, arguments, at, <cnp.dtype>dtypes[options.kind != MODE],
                          options.rows if options.rows > 1 else -1, True)


def mad_shortcut(tuple names):
    cdef Places at = places_in(names, ("scale",))
    cdef int scale_at = names.index("scale")

    def shortcut(tuple arguments, /):
        cdef Robust options = Robust(DEVIATION, 1, 0, 0, 0, 0, False)
        cdef double scale
        if not (read_number(arguments[scale_at], 0, &scale) and scale == 1):
            return None
        return describe_plainly(arguments, &at, &options)

    return shortcut


cdef bint read_sigma(sigma, double otherwise, double* to) noexcept:
    to[0] = otherwise
    return (sigma is None or read_number(sigma, 0, to)) and to[0] > 0


def clipped_stats_shortcut(tuple names):
    cdef tuple own = ("sigma", "sigma_lower", "sigma_upper", "maxiters", "stdfunc")
    cdef Places at = places_in(names, own)
    cdef int first = names.index("sigma")
    cdef dict mad_scales = {"std": 0, "mad_std": STD_PER_MAD}
    assert names[first:first + len(own)] == own

    def shortcut(tuple arguments, /):
        cdef Robust options = Robust(CLIPPED_STATISTICS, 3, 0, 0, 0, 0, False)
        cdef double both
        sigma, lower, upper = arguments[first], arguments[first + 1], arguments[first + 2]
        maxiters, stdfunc = arguments[first + 3], arguments[first + 4]
        options.maxiters = 1LL << 62 if maxiters is None else plain_integer(maxiters)
        if not (read_sigma(sigma, 0, &both) and read_sigma(lower, both, &options.sigma_lower)
                and read_sigma(upper, both, &options.sigma_upper) and options.maxiters > 0
                and type(stdfunc) is str and stdfunc in mad_scales):
            return None
        options.mad_scale, options.may_return = mad_scales[stdfunc], arguments[at.axis] is not None
        rows = describe_plainly(arguments, &at, &options)
        return None if rows is None else (rows[0], rows[1], rows[2])

    return shortcut


def mode_shortcut(tuple names):
    cdef Places at = places_in(names, ())

    def shortcut(tuple arguments, /):
        cdef Robust options = Robust(MODE, 1, 0, 0, 0, 0, False)
        return describe_plainly(arguments, &at, &options)

    return shortcut


cdef inline bint set_median_or_mad(OrderJob* job, Robust* options, cnp.ndarray values, scale,
                                   bint is_mad) noexcept:
    """False to decline."""
    clear_options(job)
    set_median(job)
    if is_mad:
        options[0] = Robust(DEVIATION, 1, 0, 0, 0, 0, False)
        set_robust(job, options)
    return not is_mad or (plain_real(scale) == 1 and values.descr.kind not in b"mM")


def moving_shortcut(statistic, tuple names):
    """For the median, the MAD and the rank."""
    cdef Places at = places_in(names, ("scale",))
    cdef int scale_at = place_in(names, "scale")
    cdef bint gives_ranks = statistic is statistics.RANK

    def shortcut(tuple arguments, /):
        cdef Moving m
        cdef Sliding sliding
        cdef Robust options
        cdef cnp.ndarray values = plain_array(arguments[0]), result
        cdef tuple dtypes = dtypes_for(values)
        if dtypes is None or not set_plain_windows(&m.job, &sliding, values, arguments, &at):
            return None
        if not set_median_or_mad(&m.job, &options, values, arguments[scale_at], scale_at):
            return None
        if gives_ranks and (values.descr.kind in b"mM" or values.itemsize == 2):
            return None
        m.window, m.before, m.min_count = sliding.window, sliding.before, sliding.min_count
        m.row_bytes, m.gives_ranks, m.timing.times = 0, gives_ranks, NULL
        result = new_like(values, <cnp.dtype>dtypes[1])
        run_moving(&m, result)
        return result

    return shortcut


def group_shortcut(tuple names):
    """For the median and the MAD."""
    cdef Places at = places_in(names, ("labels", "num_labels", "scale"))
    cdef int count_at = names.index("num_labels"), scale_at = place_in(names, "scale")

    def shortcut(tuple arguments, /):
        cdef Grouping g
        cdef Robust options
        cdef cnp.npy_intp[MAX_AXES] shape
        cdef cnp.ndarray values = plain_array(arguments[0]), result
        cdef tuple dtypes = dtypes_for(values)
        if dtypes is None or not set_plain_series(&g.job, values, arguments, &at, True):
            return None
        if not (cnp.PyArray_IS_C_CONTIGUOUS(values) and values.descr.kind in b"biuf"
                and cnp.PyArray_SIZE(values) <= 1 << 12
                and set_median_or_mad(&g.job, &options, values, arguments[scale_at], scale_at)):
            return None
        cdef int axis = trailing_zeros(g.job.axes), last = cnp.PyArray_NDIM(values) - 1, i
        for i in range(last):
            shape[i] = cnp.PyArray_DIM(values, i + (i >= axis))
        shape[last] = plain_group_count(&g.job, arguments[1], arguments[count_at])
        if not shape[last]:
            return None
        result = cnp.PyArray_EMPTY(last + 1, shape, (<cnp.dtype>dtypes[1]).type_num, 0)
        fill_groups(&g, arguments[1], shape[last], result)
        return with_axis_moved(result, last, axis)

    return shortcut


def rank_shortcut(tuple names):
    cdef Places at = places_in(names, ("method", "pct"))
    cdef int method_at = names.index("method"), pct_at = names.index("pct")
    cdef cnp.dtype doubles = cnp.PyArray_DescrFromType(cnp.NPY_DOUBLE)

    def shortcut(tuple arguments, /):
        cdef Ranking r
        cdef cnp.ndarray values = plain_array(arguments[0]), result
        method, pct = arguments[method_at], arguments[pct_at]
        ties = tie_methods.get(method) if type(method) is str and type(pct) is bool else None
        if ties is None or dtypes_for(values) is None:
            return None
        if not set_plain_series(&r.job, values, arguments, &at, True):
            return None
        r.ties, r.is_share, result = ties, pct, new_like(values, doubles)
        run_ranking(&r, result)
        return result

    return shortcut
