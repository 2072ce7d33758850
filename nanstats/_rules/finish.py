"""How an accumulator becomes a result: the struct that accumulators.hpp is given."""

from ctypes import Structure, c_double, c_int, c_int64

import numpy as np

from nanstats._rules import dtypes
from nanstats._rules.dtypes import DType
from nanstats._rules.over import Decay, Reduce, Scan
from nanstats._rules.plan import Plan
from nanstats._rules.space import Array
from nanstats._rules.statistics import Accumulator, Output


class Finish(Structure):
    _fields_ = [
        ("ddof", c_double),
        ("min_count", c_double),
        ("min_weight", c_double),
        ("limit", c_double),
        # A key is an integer less 2**63 if it is a uint64, which is an XOR with `zero`; or the
        # bits of a float, with `if_negative` flipped if it is. For a maximum, `turn` flips all.
        ("turn", c_int64),
        ("if_negative", c_int64),
        ("zero", c_int64),
        ("initial", c_int64),  # In the form of a result.
        ("output", c_int),
        ("gives_real", c_int),  # Whether a result is a double to be rounded, or an item's bits.
        ("rounds_variance", c_int),  # NumPy takes the root of a variance that is a float32.
        ("floors", c_int),  # A mean of datetimes is rounded down, and of timedeltas towards 0.
        ("has_initial", c_int),
        ("fills_empty", c_int),
    ]


def finish_of(plan: Plan, values: DType, initial: Array | None = None) -> Finish:
    """`initial` must not be NaN."""
    output, is_float = plan.statistic.output, dtypes.kind(values) == "f"
    accumulator = plan.accumulator(values)
    has_keys = accumulator is not Accumulator.INTEGER_PRODUCT
    gives_item = is_float and output is Output.VALUE and accumulator is not Accumulator.LATEST_REAL
    finish = Finish(
        ddof=plan.ddof,
        min_count=plan.min_count_with(initial),
        min_weight=plan.over.min_weight if isinstance(plan.over, Decay) else 0,
        limit=plan.over.limit if isinstance(plan.over, Scan) else 0,
        has_initial=initial is not None,
        turn=-plan.statistic.is_greatest,
        if_negative=(1 << 8 * values.itemsize - 1) - 1 if is_float else 0,
        zero=1 << 63 if values.kind == "u" and values.itemsize == 8 and has_keys else 0,
        output=output,
        gives_real=dtypes.kind(plan.dtype) == "f" and not gives_item,
        rounds_variance=plan.dtype == np.float32 and isinstance(plan.over, Reduce),
        fills_empty=plan.fills_empty,
        floors=values.kind == "M",
    )
    if initial is not None:
        word = initial.astype(np.float64) if finish.gives_real else initial
        finish.initial = int(word.view(f"{'u' if word.dtype.kind == 'u' else 'i'}{word.itemsize}"))
    return finish
