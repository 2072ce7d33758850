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
    cdef int ddof_at = names.index("ddof") if "ddof" in names else 0
    cdef bint keeps_mask = statistic.empty is not Empty.COUNTED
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
        result = run_plainly(run_slices, &a, values, recipe.dtype, -1, keeps_mask)
        if a.any_empty:
            complain_of_empty(statistic)
        return result

    return shortcut


def moving_shortcut(tuple names, part_for):
    cdef int ddof_at = names.index("ddof") if "ddof" in names else 0
    cdef list recipes = [None] * len(result_dtypes)

    def shortcut(tuple arguments, /):
        cdef Moving m
        cdef cnp.ndarray values = plain_array(arguments[0]), result
        cdef Recipe recipe = recipe_for(values, recipes, part_for)
        cdef index_t ddof = plain_integer(arguments[ddof_at]) if ddof_at else 0
        if recipe is None or ddof < 0 or not set_plain_windows(&m, &m.sliding, values, arguments):
            return None
        set_accumulator(&m, recipe.accumulator, &recipe.finish)
        m.ending.finish.ddof = ddof
        m.ending.finish.min_count = max(m.sliding.min_count, ddof + 1.0)
        result = new_like(values, recipe.dtype)
        run_moving(&m, result)
        return result

    return shortcut
