# The shortcuts. Each returns None for whatever is not plainly valid, before it does any work.

from nanstats._rules.messages import complain_of_empty
from nanstats._rules.statistics import Empty


# What a statistic does with the values of one dtype.
cdef class Recipe:
    cdef int accumulator
    cdef Finish finish
    cdef cnp.dtype dtype

    def __init__(self, part):
        cdef bytes finish = bytes(part.finish)
        self.accumulator, self.dtype = part.accumulator, part.dtype
        self.finish = (<const Finish*><const char*>finish)[0]


cdef inline Recipe recipe_for(cnp.ndarray values, list recipes, part_for):
    """None to decline. `recipes` are by type number, and are made when first needed."""
    if values is None or cnp.PyArray_TYPE(values) >= len(recipes):
        return None
    cdef int number = cnp.PyArray_TYPE(values)
    if recipes[number] is None and result_dtypes[number] is not None:
        recipes[number] = Recipe(part_for(result_dtypes[number][0]))
    return <Recipe>recipes[number]


def reduction_shortcut(statistic, tuple names, part_for):
    """`part_for` gives the `Part` of a call without options, for a dtype."""
    cdef Places at = places_in(names, ("ddof",))
    cdef int ddof_at = place_in(names, "ddof")
    cdef bint keeps_mask = statistic.empty is not Empty.COUNTED, has_twin = bool(statistic.parts)
    cdef list recipes = [None] * len(result_dtypes)

    def shortcut(tuple arguments, /):
        cdef Accumulation a
        cdef cnp.ndarray values = plain_or_masked(arguments[0])
        cdef Recipe recipe = recipe_for(values, recipes, part_for)
        cdef index_t ddof = plain_integer(arguments[ddof_at]) if ddof_at else 0
        if recipe is None or ddof < 0:
            return None
        cdef bint marks_empty = recipe.dtype.kind == b"f" or not recipe.finish.fills_empty
        if not set_plain_slices(&a, values, arguments, &at, marks_empty,
                                recipe.finish.output == POSITION):
            return None
        if (recipe.finish.output == COUNT and not may_be_missing(&a.source)
                and cnp.PyArray_SIZE(values) > 1 << 17):
            return None  # Nothing need be read.
        set_accumulator(&a, recipe.accumulator, &recipe.finish)
        a.ending.finish.ddof, a.ending.finish.min_count = ddof, ddof + 1.0
        if has_twin:
            both = run_plainly(run_both_extremes, &a, values, recipe.dtype, 2, keeps_mask)
            result = both[0], both[1]
        else:
            result = run_plainly(run_slices, &a, values, recipe.dtype, -1, keeps_mask)
        if a.any_empty:
            complain_of_empty(statistic)
        return result

    return shortcut


def search_shortcut(tuple names, bint finds_missing):
    cdef Places at = places_in(names, ())
    cdef cnp.dtype truth = cnp.PyArray_DescrFromType(cnp.NPY_BOOL)

    def shortcut(tuple arguments, /):
        cdef Search s
        cdef cnp.ndarray values = plain_or_masked(arguments[0])
        if dtypes_for(values) is None or not set_plain_slices(&s, values, arguments, &at, True,
                                                              False):
            return None
        if not may_be_missing(&s.source) and cnp.PyArray_SIZE(values) > 1 << 12:
            return None  # Nothing need be read.
        s.sought = A_MISSING_VALUE if finds_missing else ANY_VALUE
        return run_plainly(run_search, &s, values, truth, -1, False)

    return shortcut


cdef inline bint are_alike_floats(cnp.ndarray a, cnp.ndarray b) noexcept:
    return (b is not None and a.descr.kind == b"f" and cnp.PyArray_TYPE(a) == cnp.PyArray_TYPE(b)
            and cnp.PyArray_SAMESHAPE(a, b))


def moving_shortcut(tuple names, part_for):
    cdef Places at = places_in(names, ("b", "ddof"))
    cdef int ddof_at = place_in(names, "ddof"), b_at = place_in(names, "b")
    cdef list recipes = [None] * len(result_dtypes)

    def shortcut(tuple arguments, /):
        cdef Moving m
        cdef Source second
        cdef cnp.ndarray values = plain_array(arguments[0]), result
        cdef cnp.ndarray b = plain_array(arguments[b_at]) if b_at else None
        cdef Recipe recipe = recipe_for(values, recipes, part_for)
        cdef index_t ddof = plain_integer(arguments[ddof_at]) if ddof_at else 0
        if recipe is None or ddof < 0 or (b_at and not are_alike_floats(values, b)):
            return None
        if not set_plain_windows(&m, &m.sliding, values, arguments, &at):
            return None
        set_accumulator(&m, recipe.accumulator, &recipe.finish)
        m.paired, m.ending.finish.ddof = set_second(&m, &second, b), ddof
        m.ending.finish.min_count = max(m.sliding.min_count, ddof + 1.0)
        result = new_like(values, recipe.dtype)
        run_series(&m, move_windows, result, m.sliding.window)
        return result

    return shortcut


def scan_shortcut(tuple names, part_for, bint is_backward):
    cdef Places at = places_in(names, ("limit", "alpha", "min_weight"))
    cdef int limit_at = place_in(names, "limit"), alpha_at = place_in(names, "alpha")
    cdef int min_weight_at = place_in(names, "min_weight")
    cdef bint may_flatten = not (limit_at or alpha_at)
    cdef list recipes = [None] * len(result_dtypes)

    def shortcut(tuple arguments, /):
        cdef Scanning s
        cdef cnp.ndarray values = plain_array(arguments[0]), result
        cdef Recipe recipe = recipe_for(values, recipes, part_for)
        if recipe is None or not set_plain_series(&s, values, arguments, &at, may_flatten):
            return None
        if recipe.accumulator in (LATEST_KEY, DECAYING_MOMENTS) and s.source.kind != FLOAT:
            return None
        set_accumulator(&s, recipe.accumulator, &recipe.finish)
        s.is_backward, s.alpha, s.carried = is_backward, 0, States(NULL, 0)
        if limit_at and arguments[limit_at] is not None:
            s.ending.finish.limit = plain_integer(arguments[limit_at])
        if alpha_at:
            s.alpha = plain_real(arguments[alpha_at])
            s.ending.finish.min_weight = plain_real(arguments[min_weight_at])
        if not (s.ending.finish.limit >= 0 and 0 <= s.alpha <= 1
                and s.ending.finish.min_weight >= 0):
            return None
        result = new_like(values, recipe.dtype)
        run_scan(&s, result)
        return result

    return shortcut


def group_shortcut(tuple names, part_for):
    cdef Places at = places_in(names, ("labels", "num_labels", "ddof"))
    cdef int count_at = names.index("num_labels"), ddof_at = place_in(names, "ddof")
    cdef list recipes = [None] * len(result_dtypes)

    def shortcut(tuple arguments, /):
        cdef Grouping g
        cdef cnp.ndarray values = plain_array(arguments[0]), result
        cdef Recipe recipe = recipe_for(values, recipes, part_for)
        cdef index_t ddof = plain_integer(arguments[ddof_at]) if ddof_at else 0, groups
        if recipe is None or ddof < 0 or not set_plain_series(&g, values, arguments, &at, True):
            return None
        groups = plain_group_count(&g, arguments[1], arguments[count_at])
        if not groups:
            return None
        set_accumulator(&g, recipe.accumulator, &recipe.finish)
        set_labels(&g, arguments[1], groups)
        g.ending.finish.ddof, g.ending.finish.min_count = ddof, ddof + 1.0
        result = new_result(&g, recipe.dtype, groups, values)
        set_result(&g, recipe.dtype, cnp.PyArray_BYTES(result))
        run_engine(&g, reduce_groups, least_loops(&g, g.length))
        if g.any_empty and recipe.finish.output == POSITION:
            return None  # It is an error, which the full path raises.
        return with_axis_moved(result, 0, trailing_zeros(g.axes))

    return shortcut
